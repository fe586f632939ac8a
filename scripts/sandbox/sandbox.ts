import type { ChildProcess } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { ADMISSION_PATH } from "../../functions/admission/inspect.ts";
import { createApp } from "../../functions/app.ts";
import { Watcher } from "../../infra/watcher/watcher.ts";
import { conditionsOf, isTrue } from "../../shared/api/conditions.ts";
import { customResourceDefinitions } from "../../shared/api/crds.ts";
import { kinds } from "../../shared/api/kinds.ts";
import type { KubeObject } from "../../shared/api/object.ts";
import type { Reconciler } from "../../shared/engine/reconciler.ts";
import { ApiClient } from "../../shared/kube/api-client.ts";
import { Cache } from "../../shared/kube/cache.ts";
import { Connection } from "../../shared/kube/connection.ts";
import { localKubeconfig } from "../../shared/kube/local-kubeconfig.ts";
import { deliverThrough } from "../../shared/queues/batch.ts";
import { MemoryQueue } from "../../shared/queues/memory-queue.ts";
import { createLog } from "../../shared/runtime/log.ts";
import { ControlPlane } from "./control-plane.ts";
import { freePort, hasEnded, spawnLogged, until } from "./processes.ts";
import type { Programs } from "./programs.ts";
import { clusterStandIns, standInCrds } from "./stand-ins.ts";

export const SLUICE_COMMAND = fileURLToPath(new URL("../../dist/sluice.js", import.meta.url));

type RunningSluice = { process: ChildProcess; url: string; logLines(): string[] };
type SandboxOptions = { standIns?: Reconciler[]; apiServerFlags?: string[] };

/** A throw-away cluster with the CRDs and stand-ins that Sluice needs. It never reads the user's kubeconfig. */
export class Sandbox {
  readonly connection: Connection;
  readonly client: ApiClient;
  #standIns?: { watcher: Watcher; queue: MemoryQueue };

  private constructor(readonly plane: ControlPlane) {
    this.connection = new Connection(localKubeconfig(plane.kubeconfig));
    this.client = new ApiClient(this.connection);
  }

  static async start(
    programs: Programs,
    crds = [...customResourceDefinitions(), ...standInCrds],
    { standIns = clusterStandIns, apiServerFlags }: SandboxOptions = {},
  ): Promise<Sandbox> {
    const sandbox = new Sandbox(await ControlPlane.start(programs, apiServerFlags));
    await sandbox.installCrds(crds);
    sandbox.plane.startControllers();
    sandbox.#startStandIns(standIns);
    return sandbox;
  }

  /** As `kubectl apply --server-side --force-conflicts` does. */
  apply(desired: KubeObject, manager = "user"): Promise<KubeObject | undefined> {
    return this.client.write({ action: "apply", observed: undefined, desired, manager });
  }

  async installCrds(crds: KubeObject[]): Promise<void> {
    for (const crd of crds) await this.apply(crd);
    const isEstablished = (crd?: KubeObject): boolean => isTrue(crd && conditionsOf(crd), "Established");
    for (const crd of crds) await until(crd.metadata.name, () => this.client.get(crd).then(isEstablished));
  }

  /** Sends every new pod to a webhook on loopback, and returns the flags that make Sluice serve it. */
  async registerWebhook(fixedPort?: number): Promise<string[]> {
    // The API server's own certificate is good for this address too.
    const cert = join(this.plane.folder, "apiserver.crt");
    const key = join(this.plane.folder, "apiserver.key");
    const port = fixedPort ?? (await freePort());
    const webhook = {
      name: "pods.sandbox.internal",
      admissionReviewVersions: ["v1"],
      sideEffects: "None",
      rules: [{ apiGroups: [""], apiVersions: ["v1"], resources: ["pods"], operations: ["CREATE"] }],
      clientConfig: { url: `https://127.0.0.1:${port}${ADMISSION_PATH}`, caBundle: readFileSync(cert, "base64") },
    };
    await this.apply({ ...kinds.MutatingWebhookConfiguration, metadata: { name: "sandbox" }, webhooks: [webhook] });
    return [`--webhook-port=${port}`, `--tls-cert=${cert}`, `--tls-key=${key}`];
  }

  /** Starts the built command with only the given settings, and waits until it is ready. */
  async startSluice(
    settings: Record<string, string> = {},
    command = ["run"],
    fixedPort?: number,
    program = SLUICE_COMMAND,
  ): Promise<RunningSluice> {
    const port = fixedPort ?? (await freePort());
    const logFile = join(this.plane.folder, `sluice-${port}.log`);
    const environment = { KUBECONFIG: this.plane.kubeconfig, ...settings };
    const child = spawnLogged(process.execPath, [program, ...command, `--port=${port}`], logFile, environment);
    const url = `http://127.0.0.1:${port}`;
    const logLines = (): string[] => readFileSync(logFile, "utf8").split("\n").slice(0, -1);
    await until("Sluice", async () => hasEnded(child) || (await fetch(`${url}/readyz`)).ok);
    if (!hasEnded(child)) return { process: child, url, logLines };
    const said = logLines().join("\n");
    // Another program can have chosen the same free port.
    if (!fixedPort && said.includes(`cannot listen on port ${port}:`))
      return this.startSluice(settings, command, undefined, program);
    throw new Error(`Sluice stopped: ${said}`);
  }

  async stop(): Promise<void> {
    this.#standIns?.watcher.stop();
    await this.#standIns?.queue.stop();
    this.connection.close();
    await this.plane.stop();
  }

  #startStandIns(reconcilers: Reconciler[]): void {
    const { connection, client } = this;
    const log = createLog("silent");
    const app = createApp({ batches: { own: { reconcilers, client, cache: new Cache() } }, log, token: undefined });
    const queue = new MemoryQueue(deliverThrough(app.request, undefined), log);
    this.#standIns = { queue, watcher: new Watcher({ connection, reconcilers, queue, log, resyncSeconds: 600 }) };
    queue.start();
  }
}
