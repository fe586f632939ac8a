import { expect, test } from "vitest";
import { parse } from "yaml";
import { runReconcile } from "../../shared/engine/run.ts";
import { memoryCluster, NOW } from "../support/memory.ts";
import { conditionOf, object, rawLimit } from "../support/objects.ts";

const FILE = "ConfigMap shop/limitador-limits-config-a";
const server = (limits) => object("Limitador shop/a", { spec: { replicas: 2, limits } });

/** Two ready pods, which answer as the server does from the file that they last loaded. */
async function running(limits) {
  const cluster = memoryCluster([server(limits)], { settings: { SLUICE_VERIFY_LIMITS: "true" } });
  const loaded = {};
  const asked = [];
  cluster.client.askPod = async ({ metadata: { name } }, _port, path) => {
    asked.push(path);
    if (!loaded[name]) throw new Error("connection refused");
    return loaded[name]
      .filter(({ namespace }) => path === `/limits/${namespace}`)
      .map((item) => ({ id: null, name: null, ...item }));
  };
  await cluster.settle();
  const pods = await cluster.client.list(object("Pod shop/any"));
  for (const pod of pods) cluster.client.put({ ...pod, status: { conditions: [{ type: "Ready", status: "True" }] } });
  return {
    asked,
    cluster,
    async reload(...indexes) {
      const file = parse((await cluster.get(FILE)).data["limitador-config.yaml"]);
      for (const index of indexes) loaded[pods[index].metadata.name] = file;
    },
    async proof(...changed) {
      const reconciles = await cluster.settle(...changed);
      const stored = await cluster.get("Limitador shop/a");
      expect(conditionOf(stored, "Ready")).toMatch(/^True/);
      const polls = Boolean(reconciles.findLast(({ reconciler }) => reconciler.name === "limitador").wakeAt);
      return `${conditionOf(stored, "LimitsLoaded")}${polls ? ", polling" : ""}`;
    },
  };
}

test("every pod is asked until it has the limits, and Ready does not wait for that", async () => {
  const { reload, proof, cluster } = await running([rawLimit(1), rawLimit(9)]);
  expect(await proof()).toMatch(/^False Unreachable: limitador-a-0: connection refused.*, polling$/);
  await reload(0, 1);
  expect(await proof()).toBe("True Loaded: every ready pod reports these limits");
  await proof(server([rawLimit(2)]));
  await reload(0);
  expect(await proof()).toBe("False Loading: limitador-a-1 has other limits in the namespace toys, polling");
  await runReconcile(cluster.functions[1], "shop/a", cluster.client, { now: new Date(NOW.getTime() + 10_000) });
  expect(conditionOf(await cluster.get("Limitador shop/a"), "LimitsLoaded")).toMatch(/^False NotLoaded/);
  expect((await cluster.get(FILE)).data["limitador-config.yaml"]).not.toContain("sluice-proof");
});

test.each(["shop/r", "plain"])(
  "300 namespaces such as %s1 take few requests, and an edit to the last is not missed",
  async (prefix) => {
    const limits = (last) =>
      Array.from({ length: 300 }, (_, index) => rawLimit(index === 299 ? last : 1, { namespace: prefix + index }));
    const { reload, proof, asked } = await running(limits(1));
    await reload(0, 1);
    expect(await proof()).toBe("True Loaded: every ready pod has loaded this file");
    expect(new Set(asked).size).toBe(prefix === "plain" ? 11 : 1);
    expect(await proof(server(limits(2)))).toMatch(/^False Loading: limitador-a-0 has not loaded this file/);
  },
);
