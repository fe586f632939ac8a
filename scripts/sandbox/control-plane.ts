import type { ChildProcess } from "node:child_process";
import { generateKeyPairSync, randomUUID } from "node:crypto";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, join } from "node:path";
import { Connection } from "../../shared/kube/connection.ts";
import { localKubeconfig } from "../../shared/kube/local-kubeconfig.ts";
import { endProcess, freePort, hasEnded, spawnLogged, until } from "./processes.ts";
import type { Programs } from "./programs.ts";

/** A real etcd, API server and controller manager, on loopback, in a folder that goes with them. */
export class ControlPlane {
  readonly folder = mkdtempSync(join(tmpdir(), "sluice-"));
  readonly kubeconfig = join(this.folder, "kubeconfig");
  readonly #running = new Map<string, ChildProcess>();
  readonly #removeFolder = (): void => rmSync(this.folder, { recursive: true, force: true, maxRetries: 5 });

  private constructor(
    private readonly programs: Programs,
    readonly ports: { etcd: number; peer: number; api: number },
    private readonly apiServerFlags: string[],
  ) {
    process.once("exit", this.#removeFolder);
  }

  static async start(programs: Programs, apiServerFlags: string[] = []): Promise<ControlPlane> {
    const [etcd, peer, api] = await Promise.all([freePort(), freePort(), freePort()]);
    const plane = new ControlPlane(programs, { etcd, peer, api }, apiServerFlags);
    try {
      plane.#writeCredentials();
      plane.#startEtcd();
      await plane.startApiServer();
      return plane;
    } catch (error) {
      await plane.stop();
      throw error;
    }
  }

  /** A kubeconfig for this control plane with another identity. */
  writeKubeconfig(file: string, token: string): void {
    const server = `https://127.0.0.1:${this.ports.api}`;
    const cluster = { server, "certificate-authority": join(this.folder, "apiserver.crt") };
    const config = {
      apiVersion: "v1",
      kind: "Config",
      "current-context": "sandbox",
      clusters: [{ name: "sandbox", cluster }],
      users: [{ name: "sandbox", user: { token } }],
      contexts: [{ name: "sandbox", context: { cluster: "sandbox", user: "sandbox" } }],
    };
    writeFileSync(file, JSON.stringify(config));
  }

  async startApiServer(): Promise<void> {
    const key = join(this.folder, "service-accounts.key");
    this.#spawn(this.programs.apiServer, [
      `--etcd-servers=http://127.0.0.1:${this.ports.etcd}`,
      `--secure-port=${this.ports.api}`,
      "--bind-address=127.0.0.1",
      // A loopback address is allowed only if the server does not publish it.
      "--advertise-address=127.0.0.1",
      "--endpoint-reconciler-type=none",
      `--cert-dir=${this.folder}`,
      `--token-auth-file=${join(this.folder, "tokens.csv")}`,
      "--authorization-mode=RBAC",
      `--service-account-key-file=${key}`,
      `--service-account-signing-key-file=${key}`,
      "--service-account-issuer=https://kubernetes.default.svc",
      "--service-cluster-ip-range=10.96.0.0/16",
      // As on OpenShift, where an owner reference takes more rights.
      "--enable-admission-plugins=OwnerReferencesPermissionEnforcement",
      "--disable-admission-plugins=ServiceAccount",
      ...this.apiServerFlags,
    ]);
    const connection = new Connection(localKubeconfig(this.kubeconfig));
    const dead = (): string | undefined => [...this.#running].find(([, child]) => hasEnded(child))?.[0];
    await until("the API server", async () => dead() ?? (await connection.open({ path: "/readyz" })).resume());
    connection.close();
    const program = dead();
    if (program) throw new Error(`${program} stopped: ${readFileSync(this.#logOf(program), "utf8").slice(-600)}`);
  }

  async stopProgram(name: keyof Programs): Promise<void> {
    const child = this.#running.get(this.programs[name]);
    this.#running.delete(this.programs[name]);
    if (child) await endProcess(child);
  }

  /** Start it after the CRDs: its garbage collector looks for new kinds only twice a minute. */
  startControllers(): void {
    this.#spawn(this.programs.controllerManager, [
      `--kubeconfig=${this.kubeconfig}`,
      "--controllers=deployment,replicaset,statefulset,job,ttl-after-finished,garbagecollector,pvc-protection",
      "--leader-elect=false",
      "--secure-port=0",
      "--kube-api-qps=200",
    ]);
  }

  async stop(): Promise<void> {
    await Promise.all([...this.#running.values()].map((child) => endProcess(child)));
    process.off("exit", this.#removeFolder);
    this.#removeFolder();
  }

  #writeCredentials(): void {
    const token = randomUUID();
    const { privateKey } = generateKeyPairSync("rsa", { modulusLength: 2048 });
    writeFileSync(join(this.folder, "service-accounts.key"), privateKey.export({ type: "pkcs1", format: "pem" }));
    writeFileSync(join(this.folder, "tokens.csv"), `${token},admin,admin,system:masters\n`);
    this.writeKubeconfig(this.kubeconfig, token);
  }

  #startEtcd(): void {
    const [client, peer] = [this.ports.etcd, this.ports.peer].map((port) => `http://127.0.0.1:${port}`);
    this.#spawn(this.programs.etcd, [
      `--data-dir=${join(this.folder, "etcd")}`,
      `--listen-client-urls=${client}`,
      `--advertise-client-urls=${client}`,
      `--listen-peer-urls=${peer}`,
      `--initial-advertise-peer-urls=${peer}`,
      `--initial-cluster=default=${peer}`,
      "--unsafe-no-fsync",
    ]);
  }

  #spawn(program: string, args: string[]): void {
    this.#running.set(program, spawnLogged(program, args, this.#logOf(program)));
  }

  #logOf(program: string): string {
    return join(this.folder, `${basename(program)}.log`);
  }
}
