// What an effective RateLimitPolicy or TokenRateLimitPolicy gives a path.
import { countsTokens } from "../../../shared/api/kuadrant/rate-limit-policy.ts";
import type { Problem } from "../../../shared/api/problem.ts";
import type { EffectivePolicy } from "../../../shared/gateway-api/merging.ts";
import { type GuardEntry, guardAmong, limitOf, limitsAmong } from "../policies/rate-limit/policy.ts";
import type { PolicyPlan } from "./plan.ts";

export interface LimitFacts {
  /** The route's `namespace/name`. */
  namespace: string;
  hasAuth: boolean;
  gatewayHasAuth: boolean;
  tooLarge: Problem | undefined;
}

export function translateLimits(effective: EffectivePolicy, facts: LimitFacts): PolicyPlan {
  const { kind, entries, ifEnforced } = effective;
  const guard = guardAmong(entries.values());
  const badGuard = guard && problemOf(guard, facts);
  const all = limitsAmong(entries.values()).map((entry) => ({
    limit: limitOf(entry, guard, facts.namespace),
    problem: badGuard ?? problemOf(entry, facts),
  }));
  const badExpression = badGuard ?? all.find(({ problem }) => problem)?.problem;

  // The module refuses its whole configuration for one bad expression. As under Kuadrant, token limits stand each alone.
  const standAlone = countsTokens(effective) && !ifEnforced;
  const usable = all.flatMap(({ limit, problem }) =>
    facts.tooLarge || (standAlone ? problem : badExpression) ? [] : limit,
  );
  return {
    kind,
    effective,
    asked: { limits: all.map(({ limit }) => limit) },
    given: { limits: usable },
    badExpression,
    blockedBy: facts.tooLarge,
  };
}

/**
 * On a path without auth, a predicate that reads `auth` is bad. So is a counter, unless other rules of the gateway have
 * auth: a limit for each user may well cover public rules too, and skips them.
 */
function problemOf({ problem, withoutAuth }: GuardEntry, { hasAuth, gatewayHasAuth }: LimitFacts): Problem | undefined {
  if (problem || hasAuth) return problem;
  return withoutAuth?.predicate ?? (gatewayHasAuth ? undefined : withoutAuth?.counter);
}
