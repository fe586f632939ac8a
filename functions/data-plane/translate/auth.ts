// What an effective AuthPolicy gives a path. A path without auth lets everybody in, so no fault here leaves it out.

import { kinds } from "../../../shared/api/kinds.ts";
import type { Problem } from "../../../shared/api/problem.ts";
import type { EffectivePolicy } from "../../../shared/gateway-api/merging.ts";
import { present, unique } from "../../../shared/util/collections.ts";
import { recordAt } from "../../../shared/util/json.ts";
import { AUTHORIZATION, whenCheckOf } from "../model/auth.ts";
import { type Auth, type AuthRule, closedBy } from "../model/config.ts";
import { asSources, loginBehind } from "../model/identity.ts";
import { annotatedRules } from "../output/auth-configs.ts";
import type { StoredGateway } from "../output/stored-gateway.ts";
import { missingPattern, type RuleEntry, rulesAmong, unreadableAmong, whenAmong } from "../policies/auth/policy.ts";
import type { MeasuredPath } from "./estimates.ts";
import type { PolicyPlan } from "./plan.ts";
import type { Ungranted } from "./secrets.ts";
import { withTiers } from "./tiers.ts";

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

type AuthFacts = {
  name: string;
  tierFilters: AuthRule[] | undefined;
  tooLarge: Problem | undefined;
  ungrantedIn(rule: RuleEntry): Ungranted[];
};

export function translateAuth(
  effective: EffectivePolicy,
  { name, tierFilters, tooLarge, ungrantedIn }: AuthFacts,
): PolicyPlan {
  const { kind, outcomes, isMerged } = effective;
  const entries = [...effective.entries.values()];
  const policies =
    entries.length > 0 ? entries.map(({ source }) => source) : outcomes.slice(-1).map(({ policy }) => policy.object);
  const sources = asSources(unique(policies), kinds.AuthPolicy);
  const unreadable = unreadableAmong(entries);
  if (unreadable || !isMerged) {
    const asked = { auth: { name, sources }, limits: [] };
    return {
      kind,
      effective,
      asked,
      given: closedBy(sources),
      badExpressions: [],
      blockedBy: unreadable ?? tooLarge,
      badAuthRules: unreadable,
    };
  }

  const own = rulesAmong(entries);
  const rules = [...own, ...whenChecks(own)];
  const when = whenAmong(entries);
  const auth: Auth = { name, sources, when, rules: tierFilters ? withTiers(rules, tierFilters) : rules };
  if (sources.some(loginBehind)) auth.callsProvider = true;
  const ungranted = own.flatMap(ungrantedIn);
  const badAuthRules = missingPattern(own) ?? ungranted.find(({ isStored }) => !isStored)?.problem;
  return {
    kind,
    effective,
    asked: { auth, limits: [] },
    // Without a `when`, every request is checked.
    given: badAuthRules ? closedBy(sources) : { auth: when?.problem ? { ...auth, when: undefined } : auth, limits: [] },
    badExpressions: present([when?.problem]),
    badAuthRules,
    ungranted: ungranted.flatMap(({ isStored, problem }) => (isStored ? problem : [])),
  };
}

/**
 * Authorino skips an authorization rule whose `when` fails, but denies a request for which a pattern fails. So each such
 * rule gets a second one, which evaluates the `when` and allows the request whatever its value.
 */
function whenChecks(rules: RuleEntry[]): AuthRule[] {
  const taken = new Set(rules.map(({ name }) => name));
  return rules.flatMap(({ hasFallibleWhen, name, value, source }) => {
    if (!hasFallibleWhen) return [];
    let unused = `${name}-when`;
    while (taken.has(unused)) unused += "-when";
    taken.add(unused);
    const { when, priority } = recordAt(value, []);
    const patterns = whenCheckOf(when);
    return {
      family: AUTHORIZATION,
      name: unused,
      value: { patternMatching: { patterns }, metrics: false, priority },
      source,
    };
  });
}
