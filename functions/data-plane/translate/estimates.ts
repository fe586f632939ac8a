// Estimates of size, made before anything is compiled or merged. They bound the work that routes and policies can cause.

import { formatRef, type KubeObject } from "../../../shared/api/object.ts";
import { newProblem, type Problem, TOO_LARGE } from "../../../shared/api/problem.ts";
import type { Route } from "../../../shared/gateway-api/graph.ts";
import { REGULAR } from "../../../shared/gateway-api/matches.ts";
import type { Policy, PolicyChain } from "../../../shared/gateway-api/merging.ts";
import { type Path, pathsOf } from "../../../shared/gateway-api/paths.ts";
import { LARGEST_PROGRAM, programSize } from "../../../shared/regex/re2.ts";
import { groupBy, present, sumOf } from "../../../shared/util/collections.ts";
import { isRecord, stringifyJson } from "../../../shared/util/json.ts";
import { type BlockedRoutes, overgrownRoutes, type RouteBytes, tooLarge, totalOf } from "../model/budget.ts";
import type { AuthRule } from "../model/config.ts";
import { authNamesOf, isAuth, locatorOf, type RouteId, routeIdOf } from "../model/identity.ts";
import type { StoredGateway } from "../output/stored-gateway.ts";
import { weightOfRule } from "../output/wasm/sizes.ts";
import { rulesAmong, whenAmong } from "../policies/auth/policy.ts";
import type { PlanPolicy } from "../policies/plan/policy.ts";
import { limitsAmong } from "../policies/rate-limit/policy.ts";
import { storedTiersFor } from "./tiers.ts";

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
    fullness: totalOf(wanted) / LARGEST_ESTIMATE_BYTES,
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

export type ChainedPath = MeasuredPath & { chains: PolicyChain[]; tiers: PlanPolicy | undefined };

/** The routes whose limits, and those whose AuthPolicies, are too large to be merged. `tiers` has PlanPolicies in place of routes. */
export function unmergeableRoutes(
  gateway: KubeObject,
  paths: ChainedPath[],
  policies: Policy[],
  stored: StoredGateway,
): Record<"limits" | "auth" | "tiers", BlockedRoutes> {
  const sizes = new Map(policies.map((policy) => [policy, sizeOf(policy)]));
  const estimate = (ofAuth: boolean): RouteBytes[] =>
    paths.map(({ path: { route, ruleIndex, hostnames }, routeId, chains }) => {
      const copies = hostnames.length * (route.spec.rules[ruleIndex]?.matches.length || 1);
      const bytesOf = ({ shadow, contenders }: PolicyChain): number =>
        sumOf(
          (shadow ? [shadow] : contenders).flatMap((policy) => sizes.get(policy) ?? []),
          ({ perPath, perMatch }) => perPath + copies * perMatch,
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
  const overAuth = (wanted: RouteBytes[], problem: Problem): BlockedRoutes =>
    overgrownRoutes({ fullness: totalOf(wanted) / LARGEST_AUTH_BYTES, wanted, stored: () => [], problem });
  const blockedAuth = overAuth(auth, ofAuth);
  // Tiers get the room that the AuthPolicies leave, so that a plan holds up no authentication.
  const used = totalOf(auth.filter(([route = ""]) => !blockedAuth.has(route)));
  const ofTiers = tooLarge(
    gateway,
    `the AuthConfigs of ${name}, which each hold their plan's tiers,`,
    LARGEST_AUTH_BYTES,
  );
  return {
    limits: overEstimate(estimate(false), stored, ofLimits),
    auth: blockedAuth,
    tiers: overAuth([[undefined, used], ...bytesOfTiers(paths, stored)], ofTiers),
  };
}

function bytesOfTiers(paths: ChainedPath[], stored: StoredGateway): RouteBytes[] {
  const plans = present(paths.map(({ tiers, chains }) => chains.some(isAuth) && tiers));
  return Array.from(
    groupBy(plans, (plan) => plan),
    ([{ object, limitPolicy = object, tierFilters }, uses]) => {
      const filters = tierFilters ?? storedTiersFor(limitPolicy, object, stored);
      return [formatRef(object), uses.length * bytesOfRules(filters)];
    },
  );
}

function bytesOfRules(rules: AuthRule[]): number {
  return sumOf(rules, ({ name, value }) => name.length + stringifyJson(value).length);
}

/** The bytes that a policy takes for each path, and for each match of a path. */
type PolicySize = { perPath: number; perMatch: number };

function sizeOf({ object, entries }: Policy): PolicySize {
  if (isAuth(object)) {
    const perMatch = stringifyJson([locatorOf(object), whenAmong(entries)?.predicates]).length;
    return { perPath: bytesOfRules(rulesAmong(entries)), perMatch };
  }
  const limits = limitsAmong(entries);
  const textBytes = (texts: string[]): number => sumOf(texts, ({ length }) => length + OVERHEAD_BYTES.expression);
  const { presence = [], when = [] } = limits[0]?.guard ?? {};
  const eachLimit = OVERHEAD_BYTES.limit + textBytes([...presence, ...when]);
  return {
    perPath: sumOf(limits, ({ rates }) => rates.length * OVERHEAD_BYTES.rate),
    perMatch: sumOf(limits, (one) => eachLimit + textBytes([one.name, ...one.presence, ...one.when, ...one.counters])),
  };
}
