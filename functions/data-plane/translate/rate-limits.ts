// What an effective RateLimitPolicy or TokenRateLimitPolicy gives a path.

import type { Problem } from "../../../shared/api/problem.ts";
import type { EffectivePolicy } from "../../../shared/gateway-api/merging.ts";
import { present, unique } from "../../../shared/util/collections.ts";
import { limitOf, limitsAmong, type Selection, usagePointersAmong } from "../policies/rate-limit/policy.ts";
import type { PolicyPlan } from "./plan.ts";

export interface LimitFacts {
  /** The route's `namespace/name`. */
  namespace: string;
  hasAuth: boolean;
  gatewayHasAuth: boolean;
  tooLarge: Problem | undefined;
}

/** A limit with a bad expression is left out, since the module would refuse its whole configuration for it. */
export function translateLimits(effective: EffectivePolicy, facts: LimitFacts): PolicyPlan {
  const usagePointers = usagePointersAmong((effective.ifEnforced ?? effective).entries.values());
  const all = limitsAmong(effective.entries.values()).map((entry) => ({
    limit: limitOf(entry, facts.namespace, usagePointers),
    problem: (entry.guard && problemOf(entry.guard, facts)) ?? problemOf(entry, facts),
  }));
  return {
    kind: effective.kind,
    effective,
    asked: { limits: all.map(({ limit }) => limit) },
    given: { limits: all.flatMap(({ limit, problem }) => (facts.tooLarge || problem ? [] : limit)) },
    badExpressions: unique(present(all.map(({ problem }) => problem))),
    blockedBy: facts.tooLarge,
  };
}

/**
 * On a path without auth, a predicate that reads `auth` is bad. So is a counter, unless other rules of the gateway have
 * auth: a limit for each user may well cover public rules too, and skips them.
 */
function problemOf({ problem, withoutAuth }: Selection, { hasAuth, gatewayHasAuth }: LimitFacts): Problem | undefined {
  if (problem || hasAuth) return problem;
  return withoutAuth?.predicate ?? (gatewayHasAuth ? undefined : withoutAuth?.counter);
}
