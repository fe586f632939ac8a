// What an effective AuthPolicy gives a path. A path without auth lets everybody in, so no fault here leaves it out.
import { kinds } from "../../../shared/api/kinds.ts";
import type { KubeObject } from "../../../shared/api/object.ts";
import type { Problem } from "../../../shared/api/problem.ts";
import type { EffectivePolicy } from "../../../shared/gateway-api/merging.ts";
import { unique } from "../../../shared/util/collections.ts";
import { fieldAt } from "../../../shared/util/json.ts";
import { FILTERS } from "../model/auth.ts";
import type { Auth, AuthRule } from "../model/config.ts";
import { asSources } from "../model/identity.ts";
import { annotatedRules } from "../output/auth-configs.ts";
import type { StoredGateway } from "../output/stored-gateway.ts";
import { missingPattern, rulesAmong, unreadableAmong, whenAmong } from "../policies/auth/policy.ts";
import { type PlanPolicy, TIER_FILTER } from "../policies/plan/policy.ts";
import type { MeasuredPath } from "./estimates.ts";
import type { PolicyPlan } from "./plan.ts";

/**
 * An HTTPRoute and a GRPCRoute of one name can want the same AuthConfig. The route that has it keeps it, or its requests
 * would meet the other route's rules until the gateway is updated. If neither has it, the GRPCRoute gets it.
 */
export function authNameOf(
  { path, authNames }: MeasuredPath,
  hasProtectedTwin: boolean,
  stored: StoredGateway,
): string {
  const { kind } = path.route;
  const [owner, ...more] = annotatedRules(stored.authConfigs.get(authNames.usual));
  const isTaken = owner && more.length === 0 ? owner.kind !== kind : hasProtectedTwin && kind === kinds.HTTPRoute.kind;
  return isTaken ? authNames.spare : authNames.usual;
}

/** The filter that names a caller's tier. While the plan's limits cannot change, its stored tiers stay too. */
export function tierRuleOf(plan: PlanPolicy | undefined, authConfig: KubeObject | undefined): AuthRule | undefined {
  const value = plan && (plan.tierRule ?? fieldAt(authConfig?.spec, [...FILTERS, TIER_FILTER]));
  return plan && value ? { family: FILTERS, name: TIER_FILTER, value, source: plan.object } : undefined;
}

type AuthFacts = { name: string; tierRule: AuthRule | undefined; tooLarge: Problem | undefined };

export function translateAuth(effective: EffectivePolicy, { name, tierRule, tooLarge }: AuthFacts): PolicyPlan {
  const { kind, outcomes, isMerged } = effective;
  const entries = [...effective.entries.values()];
  const policies =
    entries.length > 0 ? entries.map(({ source }) => source) : outcomes.slice(-1).map(({ policy }) => policy.object);
  const sources = asSources(unique(policies), kinds.AuthPolicy);
  const unreadable = unreadableAmong(entries);
  if (unreadable || !isMerged) {
    // A call that names no stored AuthConfig denies every request.
    const denying = { auth: { name, sources }, limits: [] };
    return {
      kind,
      effective,
      asked: denying,
      given: denying,
      blockedBy: unreadable ?? tooLarge,
      badAuthRules: unreadable,
    };
  }

  const rules = rulesAmong(entries);
  const when = whenAmong(entries);
  const auth: Auth = { name, sources, when, rules: tierRule ? [...rules, tierRule] : rules };
  return {
    kind,
    effective,
    asked: { auth, limits: [] },
    // Without a `when`, every request is checked.
    given: { auth: when?.problem ? { ...auth, when: undefined } : auth, limits: [] },
    badExpression: when?.problem,
    badAuthRules: missingPattern(rules),
  };
}
