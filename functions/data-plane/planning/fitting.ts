// All the routes of a gateway share one wasm object. If they outgrow it, the routes that grew most keep what they had,
// and the others are updated. So one tenant cannot block an object that all share.
import { formatRef } from "../../../shared/api/object.ts";
import type { Problem } from "../../../shared/api/problem.ts";
import type { Gateway } from "../../../shared/gateway-api/graph.ts";
import type { Path } from "../../../shared/gateway-api/paths.ts";
import { indexBy, sumOf } from "../../../shared/util/collections.ts";
import { authActionIn } from "../auth/actions.ts";
import type { PlacedSet } from "../wasm/action-sets.ts";
import type { ActionSet } from "../wasm/config.ts";
import { isInexact } from "../wasm/stored-sets.ts";
import { limitedRouteOf } from "./history.ts";
import { type MergeInputs, mergePaths } from "./merging.ts";
import { type PathPlan, planPath, planWithoutActions } from "./path-plan.ts";
import type { HeldRoutes, RouteBytes } from "./sizes.ts";
import {
  bytesOfSet,
  encodedBytes,
  estimateMatches,
  LARGEST_ESTIMATE_BYTES,
  LARGEST_SETS_BYTES,
  overgrownRoutes,
  oversizedRoute,
  tooLarge,
} from "./sizes.ts";

export interface FittingInputs extends Omit<MergeInputs, "storedBytes"> {
  /** The routes that get no new limits for another reason. */
  alreadyHeld: HeldRoutes;
  /** The route of a stored AuthConfig. */
  routeOfScope(scope: string): string | undefined;
  /** Undefined if Sluice does not write the gateway's wasm object. */
  writer: { isText: boolean; setsFor(paths: PathPlan[]): PlacedSet[] } | undefined;
}

export interface Fitted {
  paths: PathPlan[];
  sets: PlacedSet[];
  /** The routes whose matches do not fit even with their last good actions. They keep their stored sets. */
  pinned: HeldRoutes;
  /** The route of a stored set. It is empty for a set without actions, and where it cannot be told. */
  routeOf(set: ActionSet): string;
}

/** The routes that get no new limits, those that get no new `when` for auth, and those that get nothing new. */
type Held = Record<"limits" | "auth" | "pinned", HeldRoutes>;

export function fitPaths(gateway: Gateway, all: Path[], inputs: FittingInputs): Fitted {
  const { history, alreadyHeld, writer, cache } = inputs;
  const { object } = gateway;
  const isText = writer?.isText ?? false;
  const bytesOf = (set: ActionSet): number => cache.memo(bytesOfSet, set, isText, cache);
  let routesByScope = new Map<string | undefined, string>();
  const routeOf = (set: ActionSet): string => {
    const scope = authActionIn(set)?.scope;
    return limitedRouteOf(set) ?? (scope && (routesByScope.get(scope) ?? inputs.routeOfScope(scope))) ?? "";
  };
  /** An empty set does not name its route, so `wanted` is asked. */
  const storedBytes = (measure = bytesOf, wanted: PlacedSet[] = []): RouteBytes[] => {
    const byName = indexBy(wanted, ({ set }) => set.name);
    return Array.from(history.setsByName.values(), (set) => [
      routeOf(set) || (byName.get(set.name)?.path?.route.name ?? ""),
      measure(set),
    ]);
  };

  // 1. Estimates, so that nothing too large is ever written out.
  const { paths: merged, unmerged } = mergePaths(gateway, all, { ...inputs, storedBytes });
  const protectedPaths = merged.filter(({ authScope }) => authScope);
  routesByScope = new Map(protectedPaths.map(({ authScope, path }) => [authScope, path.route.name]));
  const refused = refusedRoutes(gateway, all, storedBytes, inputs);

  const facts = { history, gatewayHasAuth: protectedPaths.length > 0, cache };
  const plan = (held: Held): Fitted => {
    const paths = merged.map((one) => {
      const { name } = one.path.route;
      const limits = refused.get(name) ?? unmerged.limits.get(name) ?? held.pinned.get(name) ?? held.limits.get(name);
      if (!writer || held.pinned.has(name)) return planWithoutActions(one, limits);
      return planPath(one, { limits, auth: unmerged.auth.get(name) ?? held.auth.get(name) }, facts);
    });
    const sets = writer?.setsFor(paths.filter(({ path }) => !held.pinned.has(path.route.name))) ?? [];
    return { paths, sets, pinned: held.pinned, routeOf };
  };
  const allSetsOf = ({ sets, pinned }: Fitted): PlacedSet[] => {
    const kept = pinned.size === 0 ? [] : [...history.setsByName.values()].filter((set) => pinned.has(routeOf(set)));
    return [...sets, ...kept.map((set) => ({ set }))];
  };

  // 2. All as it is wanted. If that does not fit, new limits give way, then new exemptions from auth, and then whole routes.
  const measures = {
    limits(set: ActionSet): number {
      const auth = authActionIn(set);
      return auth
        ? encodedBytes(
            set.actions.filter((action) => action !== auth),
            isText,
          )
        : bytesOf(set);
    },
    auth: (set: ActionSet): number => encodedBytes(authActionIn(set)?.predicates ?? [], isText) - "[]".length,
    pinned: bytesOf,
  };
  let held: Held = { limits: alreadyHeld, auth: new Map(), pinned: refused };
  let fitted = plan(held);
  for (const part of ["limits", "auth", "pinned"] as const) {
    const sets = allSetsOf(fitted);
    const excess = sumOf(sets, ({ set }) => bytesOf(set)) - LARGEST_SETS_BYTES;
    if (excess <= 0) break;
    const bytes = sets.map(({ path, set }): RouteBytes => [path?.route.name ?? routeOf(set), measures[part](set)]);
    const room = sumOf(bytes, ([, count]) => count) - excess;
    const spared = new Set(part === "pinned" ? routesByScope.values() : []);
    const routes = overgrownRoutes(bytes, room, () => storedBytes(measures[part], fitted.sets), spared);
    if (routes.size === 0) continue;
    const unfit = tooLarge(routes, object, `the action sets of ${formatRef(object)}`, LARGEST_SETS_BYTES);
    const inexact = part === "pinned" ? history.sets.filter(isInexact).map(routeOf) : [];
    held = { ...held, [part]: new Map([...withAllInexact(unfit, inexact, spared), ...held[part]]) };
    fitted = plan(held);
  }
  return fitted;
}

/** The routes whose matches are too large to be compiled. */
function refusedRoutes(
  { object }: Gateway,
  all: Path[],
  storedBytes: () => RouteBytes[],
  { cache }: FittingInputs,
): HeldRoutes {
  const oversized = new Map<string, Problem>();
  const bytes = all.flatMap((path): RouteBytes[] => {
    const problem = cache.memo(oversizedRoute, path.route, cache);
    if (problem) oversized.set(path.route.name, problem);
    return problem ? [] : [[path.route.name, estimateMatches(path, cache)]];
  });
  const matches = `the matches on ${formatRef(object)}, written out for each listener and hostname,`;
  const overgrown = overgrownRoutes(bytes, LARGEST_ESTIMATE_BYTES, storedBytes);
  return new Map([...oversized, ...tooLarge(overgrown, object, matches, LARGEST_ESTIMATE_BYTES)]);
}

/**
 * Exact predicates are longer. If an upgrade to them does not fit, it is put off for all routes, and the stored sets stay
 * whole. The routes that are `spared` go ahead if they can, since an inexact set lets some requests past auth.
 */
function withAllInexact(unfit: HeldRoutes, inexact: string[], spared: Set<string>): HeldRoutes {
  const problem = inexact.map((route) => unfit.get(route)).find(Boolean);
  const waiting = inexact.filter((route) => !spared.has(route));
  return problem ? new Map([...waiting.map((route) => [route, problem] as const), ...unfit]) : unfit;
}
