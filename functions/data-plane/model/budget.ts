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

export interface Overflow {
  /** How many bytes must go. Nothing must if this is not positive. */
  excess: number;
  wanted: RouteBytes[];
  /** It is called only if something does not fit. */
  stored(): RouteBytes[];
  problem: Problem;
  /** These routes are chosen last. */
  spared?: Set<RouteId>;
}

/** The routes that must stay as they are for the others to fit. */
export function overgrownRoutes({ excess, wanted, stored, problem, spared }: Overflow): BlockedRoutes {
  if (excess <= 0) return NONE_BLOCKED;
  const growths = new Map<RouteId, number>();
  for (const [route, bytes] of wanted) if (route) growths.set(route, (growths.get(route) ?? 0) + bytes);
  for (const [route, bytes] of stored()) if (route) growths.set(route, (growths.get(route) ?? 0) - bytes);

  const growing = [...growths].filter(([, growth]) => growth > 0).sort(([, left], [, right]) => right - left);
  const overgrown = new Map<RouteId, Problem>();
  let remaining = excess;
  for (const [route, growth] of sortBy(growing, ([route]) => String(spared?.has(route)))) {
    if (remaining <= 0) break;
    overgrown.set(route, problem);
    remaining -= growth;
  }
  return overgrown;
}
