// What is stored for each route's rule, what its policies ask for, and why the two differ.

import { groupBy, indexBy } from "../../../shared/util/collections.ts";
import { strictnessOf } from "../model/auth.ts";
import type { Limit } from "../model/config.ts";
import { contentOf } from "./compare/differences.ts";
import type { Decisions } from "./decisions.ts";
import type { Region } from "./proof/regions.ts";
import type { RuleState } from "./serving.ts";

/** One for each rule on each listener. */
export function ruleStates({ views }: Decisions): RuleState[] {
  return views.flatMap((view) => {
    const regions = indexBy(view.regions.all().toReversed(), ({ state }) => state);
    const byPath = groupBy(regions.keys(), ({ pathPlan }) => pathPlan);
    return view.plan.paths.map((pathPlan) => joined(byPath.get(pathPlan) ?? [], regions) ?? view.stateByName(pathPlan));
  });
}

/**
 * A rule has several states if the stored rules are for other matches or hostnames than it has now. The result has what
 * all its requests meet, and the differences of any.
 */
function joined(states: RuleState[], regions: Map<RuleState, Region>): RuleState | undefined {
  const [worst] = states.toSorted((left, right) => right.differences.length - left.differences.length);
  if (!worst || states.length === 1) return worst;
  const isEverywhere = ({ identifier, isShadow }: Limit): boolean =>
    states.every(({ stored }) =>
      stored.limits.some((one) => one.identifier === identifier && one.isShadow === isShadow),
    );
  const [weakest] = states.toSorted((left, right) => strictnessOf(left.stored.auth) - strictnessOf(right.stored.auth));
  const differences = [
    ...indexBy(
      [worst, ...states].flatMap((state) => state.differences),
      contentOf,
    ).values(),
  ];
  return {
    ...worst,
    stored: { auth: weakest?.stored.auth, limits: worst.stored.limits.filter(isEverywhere) },
    differences,
    example: regions.get(worst)?.requests.find()?.request,
  };
}
