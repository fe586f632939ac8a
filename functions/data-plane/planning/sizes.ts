// The size limits of a gateway's action sets, and which routes must give way when one is passed.
import { formatRef, type KubeObject } from "../../../shared/api/object.ts";
import { newProblem, type Problem, TOO_LARGE } from "../../../shared/api/problem.ts";
import type { Route } from "../../../shared/gateway-api/graph.ts";
import { REGULAR } from "../../../shared/gateway-api/matches.ts";
import type { PolicyChain } from "../../../shared/gateway-api/merging.ts";
import { type Path, pathsOf } from "../../../shared/gateway-api/paths.ts";
import type { Cache } from "../../../shared/kube/cache.ts";
import { LARGEST_PROGRAM, programSize } from "../../../shared/regex/re2.ts";
import { sortBy, sumOf } from "../../../shared/util/collections.ts";
import { isRecord, storedBytes } from "../../../shared/util/json.ts";
import { isAuth } from "../auth/actions.ts";
import { policyKindOf } from "../policy-kinds.ts";
import type { ActionSet } from "../wasm/config.ts";

/** What one object can hold, less room for all that surrounds the action sets. */
export const LARGEST_SETS_BYTES = 1_490_000;
/** Several times that, since estimates are rough. It bounds the work that a gateway's routes and policies can cause. */
export const LARGEST_ESTIMATE_BYTES = 8_000_000;
/** For the AuthConfigs of one gateway. Every reconcile holds them in memory. */
export const LARGEST_AUTH_BYTES = 32_000_000;
/** A third of an object, so that the matches of one route cannot fill it. */
const LARGEST_ROUTE_BYTES = 500_000;

export type RouteBytes = [route: string, bytes: number];

/** The routes that must keep their last good actions because of a size limit, by `namespace/name`. */
export type HeldRoutes = ReadonlyMap<string, Problem>;

export function tooLarge(routes: Set<string>, gateway: KubeObject, what: string, limit: number): HeldRoutes {
  const problem = newProblem(gateway, TOO_LARGE, `${what} would be over the limit of ${limit} bytes`);
  return new Map([...routes].map((route) => [route, problem]));
}

/**
 * The routes that must stay as they are for the others to fit. `stored` is called only if something does not fit.
 * The `spared` routes are chosen last.
 */
export function overgrownRoutes(
  wanted: RouteBytes[],
  mostBytes: number,
  stored: () => RouteBytes[],
  spared = new Set<string>(),
): Set<string> {
  const overgrown = new Set<string>();
  let excess = sumOf(wanted, ([, bytes]) => bytes) - mostBytes;
  if (excess <= 0) return overgrown;

  const growths = new Map<string, number>();
  for (const [route, bytes] of wanted) growths.set(route, (growths.get(route) ?? 0) + bytes);
  for (const [route, bytes] of stored()) growths.set(route, (growths.get(route) ?? 0) - bytes);
  // The sets that belong to no route cannot be held.
  growths.delete("");
  const growing = [...growths].filter(([, growth]) => growth > 0).sort(([, left], [, right]) => right - left);
  for (const [route, growth] of sortBy(growing, ([route]) => String(spared.has(route)))) {
    if (excess <= 0) break;
    overgrown.add(route);
    excess -= growth;
  }
  return overgrown;
}

/** Set if a route is too large to be compiled at all. This looks only at its spec. */
export function oversizedRoute(route: Route, cache: Cache): Problem | undefined {
  const refuse = (what: string, limit: number): Problem => {
    const message = `the matches of ${formatRef(route.object)}${what} are over the limit of ${limit} bytes`;
    return newProblem(route.object, TOO_LARGE, message, { field: ["spec", "rules"] });
  };
  const ownBytes = sumOf(cache.memo(bytesByRule, route.spec), (bytes) => bytes);
  if (ownBytes > LARGEST_ROUTE_BYTES) return refuse("", LARGEST_ROUTE_BYTES);
  const spreadBytes = sumOf(cache.memo(pathsOf, route), (path) => estimateMatches(path, cache));
  const spread = ", written out for each listener and hostname,";
  return spreadBytes > LARGEST_ESTIMATE_BYTES ? refuse(spread, LARGEST_ESTIMATE_BYTES) : undefined;
}

export function estimateMatches({ route, ruleIndex, hostnames }: Path, cache: Cache): number {
  return hostnames.length * (cache.memo(bytesByRule, route.spec)[ruleIndex] ?? 0);
}

/** A short pattern can take long to compile, so each of its instructions counts as a byte. */
function bytesByRule({ rules }: Route["spec"]): number[] {
  let bytesSoFar = 0;
  return rules.map(({ matches }) => {
    const patterns: string[] = [];
    const text = JSON.stringify(matches, (_, value: unknown) => {
      if (isRecord(value) && value.type === REGULAR) patterns.push([value.value, value.service, value.method].join(""));
      return value;
    });
    bytesSoFar += text.length;
    // A pattern past its own limit is never compiled.
    const sizes = bytesSoFar > LARGEST_ROUTE_BYTES ? [] : patterns.map(programSize);
    return text.length + sumOf(sizes, (size) => (size > LARGEST_PROGRAM ? 0 : size));
  });
}

export function estimateActions(
  { route, ruleIndex, hostnames }: Path,
  chains: PolicyChain[],
  cache: Cache,
): Record<"limits" | "auth", RouteBytes> {
  const copies = hostnames.length * (route.spec.rules[ruleIndex]?.matches.length || 1);
  const bytesOf = (some: PolicyChain[]): RouteBytes => [
    route.name,
    sumOf(some, (chain) =>
      policyKindOf(chain).estimateBytes(chain.shadow ? [chain.shadow] : chain.contenders, copies, cache),
    ),
  ];
  return { limits: bytesOf(chains.filter((chain) => !isAuth(chain))), auth: bytesOf(chains.filter(isAuth)) };
}

/** Many sets share their actions, so those are measured once. */
export function bytesOfSet(set: ActionSet, isText: boolean, cache: Cache): number {
  return encodedBytes({ ...set, actions: 0 }, isText) + cache.memo(encodedBytes, set.actions, isText);
}

export function encodedBytes(value: object, isText: boolean): number {
  const json = JSON.stringify(value);
  return storedBytes(isText ? JSON.stringify(json).slice(1, -1) : json);
}
