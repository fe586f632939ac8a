import { execFile } from "node:child_process";
import { join } from "node:path";
import { afterAll, afterEach, beforeAll, describe, expect, inject } from "vitest";
import { endProcess } from "../../scripts/sandbox/processes.ts";
import { SLUICE_COMMAND } from "../../scripts/sandbox/sandbox.ts";
import { formatRef } from "../../shared/api/object.ts";
import { unlessNotFound } from "../../shared/kube/client.ts";
import { objectPath } from "../../shared/kube/requests.ts";
import { isRecord } from "../../shared/util/json.ts";
import { hasRigs, isLongRun, renderChart } from "../rigs/rigs.ts";
import { NAMESPACES, startControlPlane, withSharedControlPlane } from "./control-plane.ts";
import { conditionOf, kindNamed, object } from "./objects.ts";

/** What a suite sets up once for all its tests, and what Sluice keeps while it runs. */
const KEPT_BETWEEN_TESTS =
  /^\/registry\/(serviceaccounts|roles|rolebindings)\/|\/kuadrant-system\/topology$|\/leases\/kuadrant-system\//;

const isCleared = (key) =>
  key.startsWith("/registry/validatingadmissionpolicybindings/") ||
  (NAMESPACES.includes(key.split("/").at(-2)) && !KEPT_BETWEEN_TESTS.test(key));

/** Helm takes half a second, and most suites ask for the same values. */
const rbacByValues = new Map();

function rbacOf(values) {
  const id = JSON.stringify(values);
  if (!rbacByValues.has(id))
    rbacByValues.set(
      id,
      renderChart(values).filter(({ kind }) => /Role|ServiceAccount/.test(kind)),
    );
  return rbacByValues.get(id);
}

export class TestCluster {
  sandbox;
  etcd;
  sluice;
  webhookFlags = [];
  asAdmin = !hasRigs;

  get = (reference) => this.sandbox.client.get(object(reference));
  list = async (kind, namespace = undefined) => (await this.sandbox.client.list(kindNamed(kind), { namespace })) ?? [];
  conditionOf = async (reference, type) => conditionOf(await this.get(reference), type);
  log = () => this.sluice.logLines().map((line) => JSON.parse(line));
  writes = () => this.log().flatMap(({ changes = [] }) => changes);

  /** Runs the command on this cluster. It must not block, since this process may play the kubelet. */
  command = (args, input = "") =>
    new Promise((resolve) => {
      const env = { KUBECONFIG: this.sandbox.plane.kubeconfig };
      const done = (error, stdout, stderr) => resolve({ status: error?.code ?? 0, stdout, stderr });
      execFile(process.execPath, [SLUICE_COMMAND, ...args], { env }, done).stdin.end(input);
    });
  json = async (...args) => JSON.parse((await this.command([...args, "-o", "json"])).stdout);

  async apply(...objects) {
    for (const item of objects) {
      // An apply that empties a map of a custom resource is refused, so an edit replaces the spec.
      const edits = item.spec && (await this.sandbox.client.get(item));
      await (edits
        ? this.patch(formatRef(item), [{ op: "add", path: "/spec", value: item.spec }])
        : this.sandbox.apply(item));
    }
  }

  /** A merge patch, as `kubectl edit` would send, or a JSON patch if it is a list. */
  patch(reference, body, { manager = "editor", subresource = "" } = {}) {
    const contentType = `application/${isRecord(body) ? "merge" : "json"}-patch+json`;
    const path = objectPath(object(reference)) + subresource;
    return this.sandbox.connection.json({ method: "PATCH", path, query: { fieldManager: manager }, contentType, body });
  }

  delete(target) {
    const path = objectPath(typeof target === "string" ? object(target) : target);
    return unlessNotFound(this.sandbox.connection.json({ method: "DELETE", path }));
  }

  /** Gives the chart's ServiceAccounts the chart's rights, and nothing more. Without Helm, Sluice runs as admin. */
  async installRbac(values = {}) {
    if (this.asAdmin) return;
    for (const item of rbacOf(values)) await this.sandbox.apply(item);
  }

  async tokenOf(account) {
    const path = `/api/v1/namespaces/kuadrant-system/serviceaccounts/${account}/token`;
    return (await this.sandbox.connection.json({ method: "POST", path, body: { spec: {} } })).status.token;
  }

  /** The path of a kubeconfig for one of those ServiceAccounts. */
  async kubeconfigOf(account) {
    if (this.asAdmin) return this.sandbox.plane.kubeconfig;
    const file = join(this.sandbox.plane.folder, `${account}.kubeconfig`);
    this.sandbox.plane.writeKubeconfig(file, await this.tokenOf(account));
    return file;
  }

  async startSluice(settings = {}, command = ["run", ...this.webhookFlags]) {
    await this.stopSluice();
    this.sluice = await this.sandbox.startSluice(
      { KUBECONFIG: await this.kubeconfigOf("sluice"), ...settings },
      command,
    );
  }

  async stopSluice(signal = "SIGTERM") {
    if (this.sluice) await endProcess(this.sluice.process, signal);
  }

  /** Resolves once every key has had a reconcile that began after this call. Returns what was written meanwhile. */
  async resync() {
    const from = this.sluice.logLines().length;
    const began = Date.now();
    const { queued } = await (await fetch(`${this.sluice.url}/resync`, { method: "POST" })).json();
    const newLines = () =>
      this.sluice
        .logLines()
        .slice(from)
        .map((line) => JSON.parse(line));
    const waiting = () => {
      const fresh = newLines().filter(({ time, ms }) => Date.parse(time) - ms >= began - 2);
      return queued.filter(
        ({ function: name, key }) => !fresh.some((line) => line.function === name && line.key === key),
      );
    };
    await expect.poll(waiting, { interval: 20 }).toEqual([]);
    return newLines().flatMap(({ changes = [] }) => changes);
  }

  /** A function that writes on every reconcile never gets through this. */
  expectRest() {
    return expect.poll(() => this.resync()).toEqual([]);
  }

  /** Makes the API server refuse writes for which `allowed` is false, from the time that `probe` is refused. */
  async refuse(resource, allowed, probe) {
    const rule = { apiGroups: ["*"], apiVersions: ["*"], resources: [resource], operations: ["CREATE", "UPDATE"] };
    const binding = object("ValidatingAdmissionPolicyBinding refuse", {
      spec: { policyName: "refuse", validationActions: ["Deny"] },
    });
    const validations = [{ expression: allowed, message: "not today" }];
    await this.apply(
      object("ValidatingAdmissionPolicy refuse", {
        spec: { matchConstraints: { resourceRules: [rule] }, validations },
      }),
      binding,
    );
    await this.expectRefusal(probe, "not today");
    return () => this.delete(binding);
  }

  /** Admission rules take a moment to apply. */
  expectRefusal(probe, message) {
    const touch = () =>
      this.patch(probe, { metadata: { annotations: { probe: `${Date.now()}` } } }).then(() => "allowed", String);
    return expect.poll(touch).toContain(message);
  }

  async clear() {
    await this.patch("Namespace shop", { metadata: { annotations: null } });
    await this.etcd.remove(isCleared);
  }
}

/**
 * A suite on a control plane that holds nothing of an earlier suite, and whose namespaces are emptied after each test.
 * With `crds`, which replace the usual ones, the suite costs a control plane of its own. It is skipped where there is none.
 * With `isLong`, only `npm run test:long` runs it.
 */
export function onCluster(
  name,
  suite,
  {
    crds = undefined,
    settings = {},
    startsSluice = true,
    needsRigs = false,
    servesWebhook = false,
    isLong = false,
  } = {},
) {
  describe.skipIf(!inject("programs") || (needsRigs && !hasRigs) || (isLong && !isLongRun))(name, () => {
    const cluster = new TestCluster();
    async function setUp({ sandbox, etcd, reset }) {
      Object.assign(cluster, { sandbox, etcd });
      await reset();
      if (servesWebhook) cluster.webhookFlags = await sandbox.registerWebhook();
      if (!startsSluice) return;
      await cluster.installRbac();
      await cluster.startSluice(settings);
    }
    if (crds) beforeAll(async () => setUp(await startControlPlane(crds)));
    else withSharedControlPlane.beforeAll(({ shared }) => setUp(shared));
    afterEach(async () => {
      await cluster.clear();
      // A missing right to write can hide behind a test that does not look at that object.
      const errors = cluster.sluice
        ? cluster.log().flatMap(({ errors = [], warnings = [] }) => [...errors, ...warnings])
        : [];
      expect(errors.filter((error) => /^cannot (?!read).* is forbidden: (User|cannot set)/.test(error))).toEqual([]);
    });
    afterAll(async () => {
      await cluster.stopSluice();
      if (crds) await cluster.sandbox?.stop();
    });
    suite(cluster);
  });
}
