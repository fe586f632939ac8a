// Gateways of 250 routes, each route with two rules and a policy of its own.
import pMap from "p-map";
import { conditionOf, gateway, istioClass, kuadrant, limit, route, routePolicy } from "../support/objects.ts";
import { timeUntil } from "./arena.ts";

const ROUTES_ON_A_GATEWAY = 250;
const FILE = "limitador-limits-config-limitador";

export const holding = (...types) =>
  types.map((type) => ({
    type,
    status: "True",
    reason: type,
    message: "",
    lastTransitionTime: "2026-01-01T00:00:00Z",
  }));

export const countedPolicy = (name, count) =>
  routePolicy(name, { l: limit(count, { counters: [{ expression: "source.address" }] }) });

/** With the status that the gateway's controller would write. */
export async function addRoute(
  arena,
  name,
  gatewayName = "gw0",
  { paths = ["/a", "/bb"], policyOf = (one) => countedPolicy(one, 5) } = {},
) {
  const parentRef = { group: "gateway.networking.k8s.io", kind: "Gateway", name: gatewayName };
  const rules = paths.map((value) => ({ matches: [{ path: { type: "PathPrefix", value } }] }));
  await arena.apply(route(name, { parentRefs: [parentRef], rules }), policyOf(name));
  const parents = [{ parentRef, controllerName: istioClass().spec.controllerName, conditions: holding("Accepted") }];
  await arena.patch(route(name), { status: { parents } }, "/status");
}

export async function addGateways(arena, routes, routeOptions = undefined) {
  await arena.apply(kuadrant(), istioClass());
  for (let index = 0; index * ROUTES_ON_A_GATEWAY < routes; index++) {
    const made = gateway(`gw${index}`, [{ name: "http", port: 80, protocol: "HTTP" }]);
    const conditions = holding("Accepted", "Programmed");
    await arena.apply(made);
    const listeners = [{ name: "http", attachedRoutes: 0, supportedKinds: [], conditions }];
    await arena.patch(made, { status: { conditions, listeners } }, "/status");
  }
  const add = (_, index) => addRoute(arena, `r${index}`, `gw${Math.floor(index / ROUTES_ON_A_GATEWAY)}`, routeOptions);
  await pMap(Array(routes), add, { concurrency: 8 });
}

export const isEnforced = (policy) => conditionOf(policy, "Enforced")?.startsWith("True");

/** The counts that edits set begin at `firstCount`. */
export async function buildGraph(arena, routes, firstCount = 700_000) {
  await addGateways(arena, routes);
  const versions = [];
  const policies = await arena.mirror("RateLimitPolicy");
  const files = await arena.mirror("ConfigMap", "kuadrant-system", undefined, ({ data }) =>
    versions.push(data?.["limitador-config.yaml"]),
  );
  let edits = 0;
  return {
    /** In any version of the limits file. */
    countsSeen: () => new Set(versions.flatMap((file) => file?.match(/(?<=max_value: )\d+/g) ?? []).map(Number)),
    allEnforced: () => policies.size === routes && [...policies.values()].every(isEnforced),
    /** Changes one policy's count. Returns the milliseconds to the limits file, and to `Enforced`. */
    timeEdit(meanwhile = undefined) {
      const [name, count] = [`r${edits % routes}`, firstCount + edits++];
      const edited = countedPolicy(name, count);
      return timeUntil(
        () => Promise.all([arena.patch(edited, { spec: edited.spec }), meanwhile?.()]),
        () => files.get(FILE).data["limitador-config.yaml"].includes(`max_value: ${count}`),
        () => policies.get(name).spec.limits.l.rates[0].limit === count && isEnforced(policies.get(name)),
      );
    },
  };
}
