// Many tenants share one object. If they outgrow it, the routes that grew most keep what they had and the others are
// updated, so that one tenant cannot block the rest.
import type { Ref } from "../../../shared/api/object.ts";
import { newProblem, type Problem, TOO_LARGE } from "../../../shared/api/problem.ts";
import { sortBy, sumOf } from "../../../shared/util/collections.ts";
import type { RouteId } from "./identity.ts";

/** The route is undefined for bytes that belong to none. */
export type RouteBytes = [route: RouteId | undefined, bytes: number];

/** The routes that cannot get what their policies ask for, each with the reason. */
export type BlockedRoutes = ReadonlyMap<RouteId, Problem>;

export const NONE_BLOCKED: BlockedRoutes = new Map();

export function tooLarge(object: Ref, what: string, limit: number): Problem {
  return newProblem(object, TOO_LARGE, `${what} would be over the limit of ${limit} bytes`);
}

export function totalOf(bytes: RouteBytes[]): number {
  return sumOf(bytes, ([, count]) => count);
}

/** How full a namespace that has most of a shared object may make it. The rest is left for the others to grow. */
export const LARGEST_SHARE = 0.9;

export interface Overflow {
  /** The bytes that are wanted, over those that fit. */
  fullness: number;
  wanted: RouteBytes[];
  /** It is called only if something does not fit. */
  stored(): RouteBytes[];
  problem: Problem;
  /** These routes are chosen last. */
  spared?: Set<RouteId>;
  /** The bytes of all that is wanted, if `wanted` has only the part that can give way. */
  total?: RouteBytes[];
}

/** The routes that must stay as they are for the others to fit. */
export function overgrownRoutes({
  fullness,
  wanted,
  stored,
  problem,
  spared,
  total = wanted,
}: Overflow): BlockedRoutes {
  if (fullness <= LARGEST_SHARE) return NONE_BLOCKED;
  const growths = sumsBy(
    [...wanted, ...stored().map(([route, bytes]): RouteBytes => [route, -bytes])],
    (route) => route,
  );
  const growing = [...growths].filter(([, growth]) => growth > 0);
  const byNamespace = sumsBy(growing, namespaceOf);
  const growthAround = ([route]: [RouteId, number]): number => byNamespace.get(namespaceOf(route)) ?? 0;
  growing.sort((left, right) => growthAround(right) - growthAround(left) || right[1] - left[1]);

  const bytes = totalOf(total);
  const shares = sumsBy(total, namespaceOf);
  const [dominant] = [...shares].find(([, share]) => shares.size > 1 && share > bytes / 2) ?? [];
  const overShare = {
    ...problem,
    message: `${problem.message}, of which ${dominant} must leave a tenth to other namespaces`,
  };
  const overgrown = new Map<RouteId, Problem>();
  let remaining = bytes;
  const ranked = sortBy(growing, ([route]) => `${namespaceOf(route) !== dominant} ${spared?.has(route)}`);
  for (const [route, growth] of ranked) {
    const isDominant = namespaceOf(route) === dominant;
    if (remaining <= (bytes / fullness) * (isDominant ? LARGEST_SHARE : 1)) continue;
    overgrown.set(route, isDominant ? overShare : problem);
    remaining -= growth;
  }
  return overgrown;
}

function namespaceOf(route: RouteId): string {
  return route.slice(route.indexOf(" ") + 1, route.indexOf("/"));
}

function sumsBy(all: RouteBytes[], keyOf: (route: RouteId) => string): Map<string, number> {
  const sums = new Map<string, number>();
  for (const [route, bytes] of all) if (route) sums.set(keyOf(route), (sums.get(keyOf(route)) ?? 0) + bytes);
  return sums;
}
