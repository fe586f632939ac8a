// A fresh control plane for one measurement, and the programs that are measured on it.
import { mkdtempSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { endProcess, freePort } from "../../scripts/sandbox/processes.ts";
import { Sandbox } from "../../scripts/sandbox/sandbox.ts";
import { kubelet } from "../../scripts/sandbox/stand-ins.ts";
import { collectionPath, objectPath } from "../../shared/kube/requests.ts";
import { kindNamed, object } from "../support/objects.ts";
import { startPeer, WEBHOOK_PORT } from "./peers.ts";

const SUBJECT = "system:serviceaccount:kuadrant-system:subject";
const PATIENCE_MS = 1_500_000;
const WRITE_VERBS = ["create", "update", "patch", "delete"];

const auditPolicy = (verbs) => ({
  apiVersion: "audit.k8s.io/v1",
  kind: "Policy",
  omitStages: ["RequestReceived"],
  rules: [
    { level: "None", resources: [{ group: "coordination.k8s.io" }] },
    { level: "Metadata", users: [SUBJECT], verbs },
  ],
});

/** `setup` has the control plane's `programs`, the `crds`, and the folder of `peers` if those are to run in Sluice's place. */
export async function inArena(setup, measure) {
  const folder = mkdtempSync(join(tmpdir(), "sluice-bench-"));
  const [policy, auditLog] = ["audit.json", "audit.log"].map((name) => join(folder, name));
  writeFileSync(policy, JSON.stringify(auditPolicy(setup.countsReads ? [] : WRITE_VERBS)));
  const apiServerFlags = [`--audit-policy-file=${policy}`, `--audit-log-path=${auditLog}`];
  const sandbox = await Sandbox.start(setup.programs, setup.crds, { standIns: [kubelet], apiServerFlags });
  const arena = new Arena(sandbox, setup.peers, auditLog);
  try {
    await arena.prepare();
    return await measure(arena);
  } finally {
    arena.isOver = true;
    await Promise.all(arena.processes.map((child) => endProcess(child)));
    await sandbox.stop();
    rmSync(folder, { recursive: true });
  }
}

class Arena {
  processes = [];
  isOver = false;
  #audited = 0;

  constructor(sandbox, peers, auditLog) {
    Object.assign(this, { sandbox, peers, auditLog, kubeconfig: join(sandbox.plane.folder, "subject.kubeconfig") });
  }

  async prepare() {
    await this.apply(
      ...["kuadrant-system", "shop"].map((name) => object(`Namespace ${name}`)),
      { apiVersion: "v1", kind: "ServiceAccount", metadata: { namespace: "kuadrant-system", name: "subject" } },
      {
        apiVersion: "rbac.authorization.k8s.io/v1",
        kind: "ClusterRoleBinding",
        metadata: { name: "subject" },
        roleRef: { kind: "ClusterRole", name: "cluster-admin" },
        subjects: [{ kind: "User", name: SUBJECT }],
      },
    );
    const path = "/api/v1/namespaces/kuadrant-system/serviceaccounts/subject/token";
    const { status } = await this.sandbox.connection.json({ method: "POST", path, body: { spec: {} } });
    this.sandbox.plane.writeKubeconfig(this.kubeconfig, status.token);
  }

  /** Starts these Go operators, or `sluice run` with all of its functions. */
  async start(operators, { admitsPods = false, ownSettings = {} } = {}) {
    this.webhookPort = this.peers ? WEBHOOK_PORT : await freePort();
    const flags = await this.sandbox.registerWebhook(this.webhookPort);
    if (!admitsPods) await this.delete(object("MutatingWebhookConfiguration sandbox"));
    const settings = {
      KUBECONFIG: this.kubeconfig,
      OPERATOR_NAMESPACE: "kuadrant-system",
      POD_NAMESPACE: "kuadrant-system",
    };
    if (!this.peers) {
      this.sluice = await this.sandbox.startSluice({ ...settings, ...ownSettings }, ["run", ...flags]);
      this.processes.push(this.sluice.process);
      return;
    }
    for (const name of operators)
      this.processes.push(await startPeer(this.peers, name, this.sandbox.plane.folder, settings));
  }

  async apply(...objects) {
    for (const item of objects) await this.sandbox.apply(item);
  }

  patch(target, body, subresource = "") {
    const contentType = "application/merge-patch+json";
    return this.sandbox.connection.json({ method: "PATCH", path: objectPath(target) + subresource, contentType, body });
  }

  delete(target) {
    return this.sandbox.connection.json({ method: "DELETE", path: objectPath(target) });
  }

  /** A map by name that a watch keeps current. */
  async mirror(kind, namespace, onAdded = () => {}, onAny = () => {}) {
    const current = new Map();
    const path = collectionPath(kindNamed(kind), namespace);
    const query = { watch: "true", resourceVersion: "0" };
    const follow = async () => {
      createInterface({ input: await this.sandbox.connection.open({ path, query, silenceMs: PATIENCE_MS }) })
        .on("error", () => {})
        .on("line", (line) => {
          const { type, object: found } = JSON.parse(line);
          if (type === "ERROR") throw new Error(`the watch of ${kind} failed: ${found.message}`);
          query.resourceVersion = found.metadata.resourceVersion;
          if (type === "DELETED") current.delete(found.metadata.name);
          else current.set(found.metadata.name, found);
          if (type === "ADDED") onAdded(found);
          onAny(found);
        })
        // The server ends a watch that falls behind.
        .on("close", () => this.isOver || follow());
    };
    await follow();
    return current;
  }

  /** Waits for quiet, and returns how many writes the measured programs have tried since the last call. Events count, and so do reads under `countsReads`. */
  async writes(quietMs = 4000) {
    for (let size = -1; size !== statSync(this.auditLog).size; await sleep(quietMs))
      size = statSync(this.auditLog).size;
    const before = this.#audited;
    this.#audited = readFileSync(this.auditLog, "utf8").split("\n").length - 1;
    return this.#audited - before;
  }

  /** `VmRSS` is the resident set, and `VmHWM` its peak. */
  memoryMiB(field = "VmRSS") {
    return this.#sum("status", (text) => Number(new RegExp(`${field}:\\s+(\\d+)`).exec(text)[1]) / 1024);
  }

  cpuSeconds() {
    return this.#sum("stat", (text) => {
      const [user, system] = text.split(") ")[1].split(" ").slice(11);
      return (Number(user) + Number(system)) / 100;
    });
  }

  #sum(file, read) {
    return this.processes.reduce((sum, { pid }) => sum + read(readFileSync(`/proc/${pid}/${file}`, "utf8")), 0);
  }
}

/** The milliseconds from the start of `act` until each of `goals` holds, in turn. */
export async function timeUntil(act, ...goals) {
  const began = performance.now();
  await act();
  const times = [];
  for (const goal of goals) {
    while (!goal()) {
      const waited = performance.now() - began;
      if (waited > PATIENCE_MS) throw new Error(`no result: ${goal}`);
      await sleep(waited / 200);
    }
    times.push(performance.now() - began);
  }
  return times;
}
