import { createReconcilers } from "../../functions/index.ts";
import { memoryStandIns } from "../../infra/sandbox/stand-ins.ts";
import { runPass } from "../../shared/engine/pass.ts";
import { settle } from "../../shared/engine/settle.ts";
import { readSettings } from "../../shared/settings.ts";
import { MemoryStore } from "../../shared/stores/memory-store.ts";
import { gateway, istioClass, kuadrant, limit, object, route, routePolicy, verdict } from "./objects.ts";

export const NOW = new Date("2026-01-01T00:00:00Z");

/** The production functions and engine on the in-memory store. */
export function memoryCluster(objects = [], { settings = {}, missingKinds = [] } = {}) {
  const store = new MemoryStore({ now: () => NOW, missingKinds });
  const cluster = {
    store,
    functions: createReconcilers(readSettings(settings)),
    get: (reference) => store.get(object(reference)),
    /** Returns the passes of Sluice's functions. */
    async settle(...changed) {
      for (const item of changed) store.put(item);
      const passes = await settle([...memoryStandIns, ...cluster.functions], store, { now: NOW });
      return passes.filter(({ reconciler }) => cluster.functions.includes(reconciler));
    },
  };
  for (const item of objects) store.put(item);
  return cluster;
}

export const changesOf = (passes) => passes.flatMap(({ changes }) => changes);

/** A gateway with a route and an enforced policy for each name. */
export async function shop(names = ["a", "b"], settings = {}) {
  const objects = names.flatMap((name) => [route(name), routePolicy(name, { l: limit(1) })]);
  const cluster = memoryCluster([kuadrant(), istioClass(), gateway(), ...objects], { settings });
  await cluster.settle();
  const pass = (name, now = NOW) =>
    runPass(
      cluster.functions.find((item) => item.name === name),
      "cluster",
      cluster.store,
      { now },
    );
  const enforced = async (name) => verdict(await cluster.get(`RateLimitPolicy shop/${name}`), "Enforced");
  return { ...cluster, pass, enforced };
}
