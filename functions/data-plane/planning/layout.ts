// From a gateway's paths and their actions to its action sets, by way of its provider's route tables.
import type { KubeObject } from "../../../shared/api/object.ts";
import type { Gateway } from "../../../shared/gateway-api/graph.ts";
import type { Path } from "../../../shared/gateway-api/paths.ts";
import { routeTables } from "../../../shared/gateway-api/routing.ts";
import type { Cache } from "../../../shared/kube/cache.ts";
import { sumOf } from "../../../shared/util/collections.ts";
import { authActionIn } from "../auth/actions.ts";
import type { Provider } from "../providers/provider.ts";
import { actionSetsFor, type Layout, type PlacedSet } from "../wasm/action-sets.ts";
import { forHostsInAnyCase, refusingCapitals, refusingOddHosts } from "../wasm/any-case.ts";
import type { Action } from "../wasm/config.ts";
import { matchesOn } from "../wasm/matches.ts";
import type { PathPlan } from "./path-plan.ts";
import { bytesOfSet, LARGEST_SETS_BYTES } from "./sizes.ts";

/** `services` are those in the gateway's addresses. */
type Proxy = { provider: Provider; services: KubeObject[]; hasHostFilter: boolean };

export function layOut(gateway: Gateway, plans: PathPlan[], proxy: Proxy, cache: Cache): PlacedSet[] {
  if (plans.every(({ actions }) => actions.length === 0)) return [];
  const paths = plans.map(({ path }) => path);
  // Most edits change a count, and so no action.
  const actions = plans.map((plan) => cache.unlessEqual(plan.path, plan.actions));
  return cache.memo(setsOf, gateway, paths, actions, proxy.provider, proxy.services, proxy.hasHostFilter, cache);
}

/** `actions` has one item for each path. */
function setsOf(
  gateway: Gateway,
  paths: Path[],
  actions: Action[][],
  { router, proxyPorts }: Provider,
  services: KubeObject[],
  hasHostFilter: boolean,
  cache: Cache,
): PlacedSet[] {
  const actionsByPath = new Map(paths.map((path, index) => [path, actions[index]]));
  const matches = paths.flatMap((path) => matchesOn(path, router, cache));
  const layout: Layout = {
    tables: routeTables(gateway, matches, router),
    matches,
    actionsOf: (path) => actionsByPath.get(path) ?? [],
    proxyPorts: (port) => proxyPorts(port, services),
    hasHostFilter,
  };
  const sets = actionSetsFor(layout, cache);
  if (hasHostFilter) return sets;
  const withCopies = forHostsInAnyCase(sets);
  if (withCopies === sets) return sets;
  const guarded = (some: PlacedSet[]): PlacedSet[] =>
    some.some(({ set }) => authActionIn(set)) ? refusingOddHosts(some) : some;
  const whole = guarded(withCopies);
  const fits = sumOf(whole, ({ set }) => cache.memo(bytesOfSet, set, false, cache)) <= LARGEST_SETS_BYTES;
  return fits ? whole : guarded(refusingCapitals(sets));
}
