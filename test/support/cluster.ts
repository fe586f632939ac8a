import { join } from "node:path";
import { afterAll, afterEach, beforeAll, describe, expect, inject } from "vitest";
import { endProcess } from "../../scripts/sandbox/processes.ts";
import { Sandbox } from "../../scripts/sandbox/sandbox.ts";
import { formatRef } from "../../shared/api/object.ts";
import { unlessNotFound } from "../../shared/kube/client.ts";
import { objectPath } from "../../shared/kube/requests.ts";
import { isRecord } from "../../shared/util/json.ts";
import { hasRigs, renderChart } from "../rigs/rigs.ts";
import { conditionOf, kindNamed, object } from "./objects.ts";

const NAMESPACES = ["kuadrant-system", "shop"];

// Owners first, so that nothing is made again while it is being cleared.
const CLEARED =
  `ValidatingAdmissionPolicyBinding Kuadrant Limitador RateLimitPolicy TokenRateLimitPolicy AuthPolicy HTTPRoute GRPCRoute Gateway EnvoyFilter
  WasmPlugin PeerAuthentication Deployment StatefulSet ReplicaSet KeptnWorkload KeptnAppCreationRequest KeptnApp KeptnAppContext
  KeptnTaskDefinition KeptnWorkloadVersion KeptnAppVersion KeptnTask KeptnEvaluation KeptnEvaluationDefinition KeptnMetric Job InProcessConfiguration Pod Service ConfigMap Secret PodDisruptionBudget PersistentVolumeClaim`.split(
    /\s+/,
  );

class TestCluster {
  sandbox;
  sluice;
  webhookFlags = [];
  asAdmin = !hasRigs;

  get = (reference) => this.sandbox.client.get(object(reference));
  list = async (kind, namespace = undefined) => (await this.sandbox.client.list(kindNamed(kind), { namespace })) ?? [];
  conditionOf = async (reference, type) => conditionOf(await this.get(reference), type);
  log = () => this.sluice.logLines().map((line) => JSON.parse(line));
  writes = () => this.log().flatMap(({ changes = [] }) => changes);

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
    const rbac = renderChart(values).filter(({ kind }) => /Role|ServiceAccount/.test(kind));
    for (const item of rbac) await this.sandbox.apply(item);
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

  /** Resolves once every key has had a pass that began after this call. Returns what was written meanwhile. */
  async resync() {
    const from = this.log().length;
    const began = Date.now();
    const { queued } = await (await fetch(`${this.sluice.url}/resync`, { method: "POST" })).json();
    const ran = ({ function: name, key }) =>
      this.log().some(
        (line) => line.function === name && line.key === key && Date.parse(line.time) - line.ms >= began - 2,
      );
    await expect.poll(() => queued.every(ran)).toBe(true);
    return this.log()
      .slice(from)
      .flatMap(({ changes = [] }) => changes);
  }

  /** A function that writes on every pass never gets through this. */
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
    await expect
      .poll(async () => {
        const left = [];
        for (const kind of CLEARED) {
          const found = (await this.list(kind)).filter(
            ({ metadata }) => NAMESPACES.includes(metadata.namespace ?? "shop") && metadata.name !== "topology",
          );
          for (const item of found) await this.delete(item);
          left.push(...found.map(() => kind));
        }
        return left;
      })
      .toEqual([]);
  }
}

/** A suite on a control plane of its own, which is emptied after each test. It is skipped where there is none. */
export function onCluster(
  name,
  suite,
  { crds = undefined, settings = {}, startsSluice = true, needsRigs = false, servesWebhook = false } = {},
) {
  const programs = inject("programs");
  describe.skipIf(!programs || (needsRigs && !hasRigs))(name, () => {
    const cluster = new TestCluster();
    beforeAll(async () => {
      cluster.sandbox = await Sandbox.start(programs, crds);
      await cluster.apply(...NAMESPACES.map((namespace) => object(`Namespace ${namespace}`)));
      if (servesWebhook) cluster.webhookFlags = await cluster.sandbox.registerWebhook();
      if (!startsSluice) return;
      await cluster.installRbac();
      await cluster.startSluice(settings);
    });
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
      await cluster.sandbox?.stop();
    });
    suite(cluster);
  });
}
