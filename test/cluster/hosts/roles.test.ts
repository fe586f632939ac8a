// `SLUICE_FUNCTIONS` can choose any function alone, so none may depend on the role of another, or on the watcher's.
import { expect, onTestFinished, test } from "vitest";
import { createReconcilers } from "../../../functions/index.ts";
import { allKeys } from "../../../shared/engine/reconciler.ts";
import { ApiClient } from "../../../shared/kube/api-client.ts";
import { Connection } from "../../../shared/kube/connection.ts";
import { localKubeconfig } from "../../../shared/kube/local-kubeconfig.ts";
import { readSettings } from "../../../shared/runtime/settings.ts";
import { onCluster } from "../../support/cluster.ts";
import { exampleObjects } from "../../support/manual.ts";
import { object } from "../../support/objects.ts";

const RBAC = "rbac.authorization.k8s.io";
const NAMES = createReconcilers(readSettings({})).map(({ name }) => name);

onCluster(
  "the chart's roles",
  (cluster) => {
    async function clientWithRoleOf(name) {
      const account = `only-${name}`;
      const binding = {
        apiVersion: `${RBAC}/v1`,
        kind: "ClusterRoleBinding",
        metadata: { name: account },
        roleRef: { apiGroup: RBAC, kind: "ClusterRole", name: `sluice-${name}` },
        subjects: [{ kind: "ServiceAccount", name: account, namespace: "kuadrant-system" }],
      };
      await cluster.apply({ ...object(`ServiceAccount kuadrant-system/${account}`), apiVersion: "v1" }, binding);
      const connection = new Connection(localKubeconfig(await cluster.kubeconfigOf(account)));
      onTestFinished(() => connection.close());
      return new ApiClient(connection);
    }

    test("each function can read the examples with its own role alone", async () => {
      await cluster.apply(
        ...exampleObjects(),
        object("KeptnMetric shop/m", { spec: { provider: { name: "p" }, query: "up", fetchIntervalSeconds: 60 } }),
      );
      await expect.poll(() => cluster.conditionOf("RateLimitPolicy shop/list-toys", "Enforced")).toMatch(/^True/);
      for (const name of NAMES) {
        const [reconciler] = createReconcilers(readSettings({ SLUICE_FUNCTIONS: name }));
        const client = await clientWithRoleOf(name);
        const keys = await allKeys(reconciler, cluster.sandbox.client);
        const readAll = () => Promise.all(keys.map((key) => reconciler.read(client, key, new Date())));
        expect(keys, name).not.toEqual([]);
        await expect.poll(() => readAll().then(() => "read", String), { message: name }).toBe("read");
      }
    });
  },
  { needsRigs: true },
);
