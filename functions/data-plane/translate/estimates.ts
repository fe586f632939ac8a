// Estimates of size, made before anything is compiled or merged. They bound the work that routes and policies can cause.
import { formatRef, type KubeObject } from "../../../shared/api/object.ts";
import { newProblem, type Problem, TOO_LARGE } from "../../../shared/api/problem.ts";
import type { Route } from "../../../shared/gateway-api/graph.ts";
import { REGULAR } from "../../../shared/gateway-api/matches.ts";
import type { Policy, PolicyChain } from "../../../shared/gateway-api/merging.ts";
import { type Path, pathsOf } from "../../../shared/gateway-api/paths.ts";
import { LARGEST_PROGRAM, programSize } from "../../../shared/regex/re2.ts";
import { sumOf } from "../../../shared/util/collections.ts";
import { isRecord, stringifyJson } from "../../../shared/util/json.ts";
import { type BlockedRoutes, overgrownRoutes, type RouteBytes, tooLarge, totalOf } from "../model/budget.ts";
import { authNamesOf, isAuth, locatorOf, type RouteId, routeIdOf } from "../model/identity.ts";
import type { StoredGateway } from "../output/stored-gateway.ts";
import { weightOfRule } from "../output/wasm/sizes.ts";
import { rulesAmong, whenAmong } from "../policies/auth/policy.ts";
import { guardAmong, limitsAmong } from "../policies/rate-limit/policy.ts";

/** Several times what a wasm object holds, since estimates are rough. */
const LARGEST_ESTIMATE_BYTES = 8_000_000;
/** For the AuthConfigs of one gateway. Every reconcile holds them in memory. */
const LARGEST_AUTH_BYTES = 32_000_000;
/** A third of a wasm object, so that the matches of one route cannot fill it. */
const LARGEST_ROUTE_BYTES = 500_000;

const OVERHEAD_BYTES = { limit: 60, rate: 30, expression: 4 };

/** A path with what follows from its route alone. */
export interface MeasuredPath {
  path: Path;
  routeId: RouteId;
  authNames: ReturnType<typeof authNamesOf>;
  /** Its matches, written out for each hostname. */
  bytes: number;
  /** Set if its route is too large to be compiled at all. */
  tooLarge: Problem | undefined;
}

export function measureRoute(route: Route): MeasuredPath[] {
  const byRule = bytesByRule(route);
  const paths = pathsOf(route);
  const bytesOf = ({ hostnames, ruleIndex }: Path): number => hostnames.length * (byRule[ruleIndex] ?? 0);
  const ifOver = (bytes: number, limit: number, how: string): Problem | undefined => {
    const message = `the matches of ${formatRef(route.object)}${how} are over the limit of ${limit} bytes`;
    return bytes > limit ? newProblem(route.object, TOO_LARGE, message, { field: ["spec", "rules"] }) : undefined;
  };
  const tooLarge =
    ifOver(sumOf(byRule, Number), LARGEST_ROUTE_BYTES, "") ??
    ifOver(sumOf(paths, bytesOf), LARGEST_ESTIMATE_BYTES, ", written out for each listener and hostname,");
  const routeId = routeIdOf({ route });
  return paths.map((path) => ({ path, routeId, authNames: authNamesOf(path), bytes: bytesOf(path), tooLarge }));
}

/** A short pattern can take long to compile, so each of its instructions counts as a byte. */
function bytesByRule({ spec }: Route): number[] {
  let bytesSoFar = 0;
  return spec.rules.map(({ matches }) => {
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

function overEstimate(wanted: RouteBytes[], stored: StoredGateway, problem: Problem): BlockedRoutes {
  return overgrownRoutes({
    excess: totalOf(wanted) - LARGEST_ESTIMATE_BYTES,
    wanted,
    stored: () => stored.config.rules.map((rule) => [rule.routes[0], weightOfRule(rule)]),
    problem,
  });
}

/** The routes whose matches are too large to be compiled. */
export function uncompilableRoutes(gateway: KubeObject, paths: MeasuredPath[], stored: StoredGateway): BlockedRoutes {
  const what = `the matches on ${formatRef(gateway)}, written out for each listener and hostname,`;
  const wanted = paths.map(({ routeId, bytes, tooLarge }): RouteBytes => [routeId, tooLarge ? 0 : bytes]);
  const together = overEstimate(wanted, stored, tooLarge(gateway, what, LARGEST_ESTIMATE_BYTES));
  const alone = paths.flatMap(({ routeId, tooLarge }) => (tooLarge ? [[routeId, tooLarge] as const] : []));
  return alone.length > 0 ? new Map([...alone, ...together]) : together;
}

export type ChainedPath = MeasuredPath & { chains: PolicyChain[] };

/** The routes whose limits, and those whose AuthPolicies, are too large to be merged. */
export function unmergeableRoutes(
  gateway: KubeObject,
  paths: ChainedPath[],
  policies: Policy[],
  stored: StoredGateway,
): Record<"limits" | "auth", BlockedRoutes> {
  const sizes = new Map(policies.map((policy) => [policy, sizeOf(policy)]));
  const estimate = (ofAuth: boolean): RouteBytes[] =>
    paths.map(({ path: { route, ruleIndex, hostnames }, routeId, chains }) => {
      const copies = hostnames.length * (route.spec.rules[ruleIndex]?.matches.length || 1);
      const bytesOf = ({ shadow, contenders }: PolicyChain): number =>
        bytesOfChain(
          (shadow ? [shadow] : contenders).flatMap((policy) => sizes.get(policy) ?? []),
          copies,
        );
      return [routeId, sumOf(chains, (chain) => (isAuth(chain) === ofAuth ? bytesOf(chain) : 0))];
    });
  const name = formatRef(gateway);
  const ofLimits = tooLarge(
    gateway,
    `the policies on ${name}, written out for each route match,`,
    LARGEST_ESTIMATE_BYTES,
  );
  const ofAuth = tooLarge(gateway, `the AuthPolicies on ${name}, written out for each rule,`, LARGEST_AUTH_BYTES);
  const auth = estimate(true);
  return {
    limits: overEstimate(estimate(false), stored, ofLimits),
    auth: overgrownRoutes({
      excess: totalOf(auth) - LARGEST_AUTH_BYTES,
      wanted: auth,
      stored: () => [],
      problem: ofAuth,
    }),
  };
}

/** The bytes that a policy takes for each path, for each match of a path, and for its top-level `when` in each limit. */
type PolicySize = { perPath: number; perMatch: number; limits: number; guard: number };

function sizeOf({ object, entries }: Policy): PolicySize {
  if (isAuth(object)) {
    const perPath = sumOf(rulesAmong(entries), ({ name, value }) => name.length + stringifyJson(value).length);
    return {
      perPath,
      perMatch: stringifyJson([locatorOf(object), whenAmong(entries)?.predicates]).length,
      limits: 0,
      guard: 0,
    };
  }
  const limits = limitsAmong(entries);
  const { presence = [], when = [] } = guardAmong(entries) ?? {};
  const textBytes = (texts: string[]): number => sumOf(texts, ({ length }) => length + OVERHEAD_BYTES.expression);
  return {
    perPath: sumOf(limits, ({ rates }) => rates.length * OVERHEAD_BYTES.rate),
    perMatch: sumOf(
      limits,
      (one) => OVERHEAD_BYTES.limit + textBytes([one.name, ...one.presence, ...one.when, ...one.counters]),
    ),
    limits: limits.length,
    guard: textBytes([...presence, ...when]),
  };
}

/** Any of the policies' guards may win, so the longest is assumed. */
function bytesOfChain(sizes: PolicySize[], copies: number): number {
  const guard = Math.max(0, ...sizes.map((size) => size.guard));
  return sumOf(sizes, ({ perPath, perMatch, limits }) => perPath + copies * (perMatch + limits * guard));
}
