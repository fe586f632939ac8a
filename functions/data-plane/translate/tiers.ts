// Which PlanPolicy names the tiers on a path. An AuthConfig has room for those of one.
import { nodeId } from "../../../shared/gateway-api/graph.ts";
import type { PolicyChain } from "../../../shared/gateway-api/merging.ts";
import type { Path } from "../../../shared/gateway-api/paths.ts";
import { isShadow } from "../../../shared/kuadrant/mode.ts";
import { indexBy } from "../../../shared/util/collections.ts";
import type { PlanPolicy } from "../policies/plan/policy.ts";

/**
 * It is the plan whose limits count there, so that tiers and limits agree. Where none does, the limits of other policies
 * may still read the tier, so it is the newest plan on the route or else on the gateway. A plan in shadow mode names the
 * tiers only where no enforced one does. `plans` are in the order of their age.
 */
export function tierChooser(plans: PlanPolicy[]): (path: Path, chains: PolicyChain[]) => PlanPolicy | undefined {
  const modes = [false, true].map((inShadow) => {
    const expanded = plans.filter(({ object, limitPolicy }) => limitPolicy && isShadow(object) === inShadow);
    return {
      byLimitPolicy: indexBy(expanded, ({ limitPolicy }) => limitPolicy),
      byTarget: indexBy(expanded, ({ target }) => target),
    };
  });
  return ({ route, gateway }, chains) => {
    if (plans.length === 0) return undefined;
    const counting = chains.flatMap(({ contenders }) => contenders);
    const choices = modes.flatMap(({ byLimitPolicy, byTarget }) => [
      ...counting.map(({ object }) => byLimitPolicy.get(object)),
      byTarget.get(nodeId(route.object)),
      byTarget.get(nodeId(gateway.object)),
    ]);
    return choices.find(Boolean);
  };
}
