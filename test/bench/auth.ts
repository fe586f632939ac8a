// Gateways of 250 routes, each route with one rule and an AuthPolicy of its own.
import pMap from "p-map";
import { groupOf, routeAuth } from "../support/data-plane/auth.ts";
import { object } from "../support/objects.ts";
import { inArena, timeUntil } from "./arena.ts";
import { addGateways, holding, isEnforced } from "./graph.ts";
import { KUADRANT } from "./peers.ts";
import { race } from "./races.ts";
import { median, report } from "./report.ts";

const AT_ONCE = 8;

/** Stands in for Authorino and its operator: each new object becomes ready. Returns the AuthConfigs by name. */
async function startAuthorino(arena) {
  const lanes = Array(AT_ONCE).fill(Promise.resolve());
  const markReady = (found) => {
    const mark = () => arena.patch(found, { status: { conditions: holding("Ready") } }, "/status").catch(() => {});
    lanes.push(lanes.shift().then(mark));
  };
  await arena.mirror("Authorino", "kuadrant-system", markReady);
  return arena.mirror("AuthConfig", "kuadrant-system", markReady);
}

async function buildAuthGraph(arena, routes) {
  await addGateways(arena, routes, { paths: ["/a"], policyOf: (name) => routeAuth(name) });
  const [policies, configs] = [await arena.mirror("AuthPolicy"), await startAuthorino(arena)];
  return { configs, allEnforced: () => policies.size === routes && [...policies.values()].every(isEnforced) };
}

const onAuthGraph = (routes, edits) => async (arena) => {
  const { configs, allEnforced } = await buildAuthGraph(arena, routes);
  const [start] = await timeUntil(() => arena.start(KUADRANT), allEnforced);
  await arena.writes();
  const [times, writes] = [[], []];
  for (let index = 0; index < edits; index++) {
    const edited = routeAuth(`r${index}`, `new${index}`);
    const hasArrived = () => [...configs.values()].some((config) => groupOf(config) === `new${index}`);
    times.push(...(await timeUntil(() => arena.patch(edited, { spec: edited.spec }), hasArrived)));
    writes.push(await arena.writes());
  }
  return {
    "start to all enforced": start / 1000,
    "an edit to its AuthConfig": median(times),
    "cost of an edit": median(writes),
    "peak memory": arena.memoryMiB("VmHWM"),
  };
};

export async function auth100(setup) {
  const show = await race(setup, "100 AuthPolicies", onAuthGraph(100, 5));
  show("an edit to its AuthConfig", "ms", { ratio: 5 });
  show("cost of an edit", "writes", { most: 4 });
}

export async function auth1000(setup) {
  const show = await race(setup, "1,000 AuthPolicies", onAuthGraph(1000, 3));
  show("an edit to its AuthConfig", "ms", { ratio: 50 });
  show("cost of an edit", "writes", { most: 4 });
  show("start to all enforced", "s", { ratio: 10 });
  show("peak memory", "MiB", { ratio: 1 });
  report(
    "1,000 AuthPolicies: the writes of the start alone",
    await inArena(setup, (arena) => timeWrites(arena, 1000)),
    "s",
  );
}

/** The floor: what any controller must write, with nothing to start, read or plan. */
async function timeWrites(arena, routes) {
  const { configs, allEnforced } = await buildAuthGraph(arena, routes);
  const names = Array.from({ length: routes }, (_, index) => `r${index}`);
  const createConfig = (name) => {
    const desired = object(`AuthConfig kuadrant-system/${name}`, {
      spec: { hosts: [name], ...routeAuth(name).spec.rules },
    });
    return arena.sandbox.client.write({ action: "create", desired });
  };
  const status = { observedGeneration: 1, conditions: holding("Accepted", "Enforced") };
  const [ms] = await timeUntil(
    async () => {
      await pMap(names, createConfig, { concurrency: AT_ONCE });
      await pMap(names, (name) => arena.patch(routeAuth(name), { status }, "/status"), { concurrency: AT_ONCE });
    },
    () => allEnforced() && [...configs.values()].every((config) => config.status),
  );
  return ms / 1000;
}
