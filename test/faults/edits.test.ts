// Chains of edits, each made before the last has settled, end where making the last afresh does.
import { setTimeout as sleep } from "node:timers/promises";
import fc from "fast-check";
import { expect, test } from "vitest";
import { formatRef } from "../../shared/api/object.ts";
import { onCluster } from "../support/cluster.ts";
import { graphs } from "../support/data-plane/graphs.ts";
import { lacksTarget } from "../support/memory.ts";
import { object, rawLimit } from "../support/objects.ts";
import { randomFrom, SEEDS, stateOf } from "./scenario.ts";

const redis = { configSecretRef: { name: "redis" } };
const serverSpecs = fc
  .record(
    {
      storage: fc.constantFrom(
        { redis },
        { "redis-cached": { ...redis, options: { "max-cached": 5 } } },
        { disk: {} },
        { disk: { optimize: "disk" } },
      ),
      replicas: fc.constantFrom(1, 2),
      pdb: fc.constantFrom({ minAvailable: 1 }, { maxUnavailable: "50%" }),
      listener: fc.constantFrom({ http: { port: 8081 }, grpc: { port: 8080 } }, { grpc: { port: 9001 } }),
      resourceRequirements: fc.constantFrom({}, { limits: { cpu: "0.5" } }),
      imagePullSecrets: fc.constantFrom([{ name: "a" }], [{ name: "b" }, { name: "a" }]),
      verbosity: fc.constantFrom(1, 4),
      limits: fc.array(
        fc.integer({ min: 1, max: 9 }).map((count) => rawLimit(count, { seconds: count })),
        { maxLength: 2 },
      ),
    },
    { requiredKeys: [], noNullPrototype: true },
  )
  .filter(({ storage, replicas }) => !(storage?.disk && replicas > 1));

/** With one kind of route, objects come and go by their last names only, so the oldest is the first by name in any chain. */
const steadyGraphs = graphs.map((objects) =>
  objects.map(({ kind, metadata, ...rest }) => ({
    ...rest,
    kind: kind === "GRPCRoute" ? "HTTPRoute" : kind,
    metadata: { ...metadata, creationTimestamp: undefined },
  })),
);

onCluster("chains of edits", (cluster) => {
  async function serverIn(namespace) {
    const kinds = ["Deployment", "Service", "PodDisruptionBudget", "PersistentVolumeClaim", "ConfigMap"];
    const objects = (await Promise.all(kinds.map((kind) => cluster.list(kind, namespace)))).flat();
    return {
      ready: await cluster.conditionOf(`Limitador ${namespace}/a`, "Ready"),
      objects: objects
        .filter(({ metadata }) => metadata.labels?.app)
        .map(({ kind, spec, data }) => ({ kind, spec, data })),
    };
  }

  test.each(SEEDS)("of a Limitador (seed %i)", async (seed) => {
    const random = randomFrom(seed);
    await cluster.apply(
      ...["shop", "kuadrant-system"].map((namespace) =>
        object(`Secret ${namespace}/redis`, { stringData: { URL: "redis://r" } }),
      ),
    );
    const chain = fc.sample(serverSpecs, { seed, numRuns: 12, unbiased: true });
    for (const spec of chain) {
      await cluster.apply(object("Limitador shop/a", { spec }));
      await sleep(random() * 400);
    }
    await cluster.apply(object("Limitador kuadrant-system/a", { spec: chain.at(-1) }));
    await expect.poll(() => cluster.conditionOf("Limitador kuadrant-system/a", "Ready")).toContain("True");
    await expect.poll(() => serverIn("shop")).toEqual(await serverIn("kuadrant-system"));
    await cluster.expectRest();
  });

  async function restingState() {
    await expect
      .poll(async () => [
        await cluster.conditionOf("Kuadrant kuadrant-system/kuadrant", "Ready"),
        await cluster.resync(),
        JSON.stringify(await cluster.list("RateLimitPolicy")).includes("waiting for"),
      ])
      .toEqual([expect.stringContaining("True"), [], false]);
    return graphState();
  }

  async function graphState() {
    const { told, ...state } = await stateOf(cluster);
    return state;
  }

  /** Ages are whole seconds, and Istio orders routes of one second by their hostnames. So each route gets its own. */
  async function applyInOrder(objects) {
    for (const item of objects) {
      if (item.kind === "HTTPRoute" && !(await cluster.get(formatRef(item)))) await sleep(1050);
      await cluster.apply(item);
    }
  }

  test.each(SEEDS)("of gateways, routes and policies (seed %i)", async (seed) => {
    const random = randomFrom(seed);
    const chain = fc.sample(steadyGraphs, { seed, numRuns: 6, unbiased: true });
    await applyInOrder(chain.at(-1));
    await restingState();
    const stranded = (await cluster.list("RateLimitPolicy")).filter(lacksTarget);
    for (const item of stranded) await cluster.delete(item);
    const fresh = await restingState();
    await cluster.clear();
    for (const [index, objects] of chain.entries()) {
      const kept = objects.map(formatRef);
      for (const item of chain[index - 1] ?? []) if (!kept.includes(formatRef(item))) await cluster.delete(item);
      await applyInOrder(objects);
      await sleep(random() * 600);
    }
    for (const item of stranded) await cluster.delete(item);
    await expect.poll(graphState).toEqual(fresh);
    await cluster.expectRest();
  });
});
