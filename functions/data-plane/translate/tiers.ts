// Which PlanPolicy names the tiers on a path. An AuthConfig has room for those of one.

import type { KubeObject } from "../../../shared/api/object.ts";
import { namedTarget } from "../../../shared/gateway-api/attachment.ts";
import type { PolicyChain } from "../../../shared/gateway-api/merging.ts";
import type { Path } from "../../../shared/gateway-api/paths.ts";
import { isShadow } from "../../../shared/kuadrant/mode.ts";
import { indexBy } from "../../../shared/util/collections.ts";
import { fieldAt } from "../../../shared/util/json.ts";
import { FILTERS } from "../model/auth.ts";
import type { AuthRule, RuleConfig } from "../model/config.ts";
import { locatorOf } from "../model/identity.ts";
import { filtersIn } from "../output/auth-configs.ts";
import type { StoredGateway } from "../output/stored-gateway.ts";
import type { PlanPolicy } from "../policies/plan/policy.ts";
import { isTierFilter, TIER_FILTER } from "../policies/plan/tier-filters.ts";

/**
 * It is the plan whose limits count there, so that tiers and limits agree. Where none does, the limits of other policies
 * may still read the tier, so it is the newest plan on the most specific target. A plan in shadow mode names the tiers only
 * where no enforced one does. `plans` are in the order of their age.
 */
export function tierChooser(
  plans: PlanPolicy[],
): (path: Pick<Path, "nodes">, chains: PolicyChain[]) => PlanPolicy | undefined {
  const modes = [false, true].map((inShadow) => {
    const expanded = plans.filter(({ limitPolicy }) => limitPolicy && isShadow(limitPolicy) === inShadow);
    return {
      byLimitPolicy: indexBy(expanded, ({ limitPolicy }) => limitPolicy),
      byTarget: indexBy(expanded, ({ limitPolicy }) => limitPolicy && namedTarget(limitPolicy)),
    };
  });
  return ({ nodes }, chains) => {
    if (plans.length === 0) return undefined;
    const counting = chains.flatMap(({ contenders }) => contenders);
    const choices = modes.flatMap(({ byLimitPolicy, byTarget }) => [
      ...counting.map(({ object }) => byLimitPolicy.get(object)),
      ...nodes.toReversed().map((node) => byTarget.get(node)),
    ]);
    return choices.find(Boolean);
  };
}

export function tierFiltersIn(authConfig: KubeObject | undefined, source: KubeObject): AuthRule[] {
  return filtersIn(authConfig, source).filter(isTierFilter);
}

/** The tiers that the stored rules have beside the limits of this policy. */
export function storedTiersFor(limitPolicy: KubeObject, source: KubeObject, stored: StoredGateway): AuthRule[] {
  const rules = stored.rulesBySource.get(locatorOf(limitPolicy)) ?? [];
  const authConfigOf = (rule: RuleConfig | undefined): KubeObject | undefined =>
    stored.authConfigs.get(rule?.protection.auth?.name ?? "");
  const paired = rules.find((rule) => fieldAt(authConfigOf(rule)?.spec, [...FILTERS, TIER_FILTER]));
  return tierFiltersIn(authConfigOf(paired), source);
}

/** The rules with these tier filters in place of any others. */
export function withTiers(rules: AuthRule[], tiers: AuthRule[]): AuthRule[] {
  return [...rules.filter((rule) => !isTierFilter(rule)), ...tiers];
}
