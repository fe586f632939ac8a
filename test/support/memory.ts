import { createReconcilers } from "../../functions/index.ts";
import { memoryStandIns } from "../../scripts/sandbox/stand-ins.ts";
import { formatRef } from "../../shared/api/object.ts";
import { runReconcile } from "../../shared/engine/run.ts";
import { settle } from "../../shared/engine/settle.ts";
import { Cache } from "../../shared/kube/cache.ts";
import { MemoryClient } from "../../shared/kube/memory-client.ts";
import { readSettings } from "../../shared/runtime/settings.ts";
import { conditionOf, gateway, istioClass, kuadrant, limit, object, route, routePolicy } from "./objects.ts";

export const NOW = new Date("2026-01-01T00:00:00Z");

/** The production functions and engine on the in-memory client. */
export function memoryCluster(objects = [], { settings = {}, missingKinds = [] } = {}) {
  const client = new MemoryClient({ now: () => NOW, missingKinds });
  const cluster = {
    client,
    cache: new Cache(),
    functions: createReconcilers(readSettings(settings)),
    get: (reference) => client.get(object(reference)),
    /** Returns the reconciles of Sluice's functions. */
    async settle(...changed) {
      for (const item of changed) client.put(item);
      const reconciles = await settle([...memoryStandIns, ...cluster.functions], client, {
        now: NOW,
        cache: cluster.cache,
      });
      return reconciles.filter(({ reconciler }) => cluster.functions.includes(reconciler));
    },
  };
  for (const item of objects) client.put(item);
  return cluster;
}

export const tellsOfThePast = ({ kind, metadata }) => kind === "Event" || metadata.name === "sluice-history";

/** Such a policy goes on protecting what it did, so a cluster that has one is not like a fresh one until it is deleted. */
export const lacksTarget = (stored) => conditionOf(stored, "Accepted")?.startsWith("False TargetNotFound");

/** Deletes from both servers the policies that lack a target on the first. */
export function removeStranded(fresh, other) {
  const stranded = fresh.all().filter(lacksTarget).map(formatRef);
  for (const server of [fresh, other])
    for (const stored of server.all()) if (stranded.includes(formatRef(stored))) server.remove(stored);
}

export const changesOf = (reconciles) => reconciles.flatMap(({ changes }) => changes);

/** A gateway with a route and an enforced policy for each name. */
export async function shop(names = ["a", "b"], settings = {}) {
  const objects = names.flatMap((name) => [route(name), routePolicy(name, { l: limit(1) })]);
  const cluster = memoryCluster([kuadrant(), istioClass(), gateway(), ...objects], { settings });
  await cluster.settle();
  const reconcile = (name, now = NOW) =>
    runReconcile(
      cluster.functions.find((item) => item.name === name),
      "cluster",
      cluster.client,
      { now, cache: cluster.cache },
    );
  const enforced = async (name) => conditionOf(await cluster.get(`RateLimitPolicy shop/${name}`), "Enforced");
  return { ...cluster, reconcile, enforced };
}
