// Shadow mode. The module's report service counts a request without asking whether it is over a limit, so it refuses none.
import { conditionOf, type DesiredCondition, falseCondition, isStatusCurrent } from "../../../shared/api/conditions.ts";
import { countsTokens } from "../../../shared/api/kuadrant/rate-limit-policy.ts";
import type { KubeObject } from "../../../shared/api/object.ts";
import type { Problem } from "../../../shared/api/problem.ts";
import type { EffectivePolicy } from "../../../shared/gateway-api/merging.ts";
import type { Path } from "../../../shared/gateway-api/paths.ts";
import { MODE, SHADOWING } from "../../../shared/kuadrant/mode.ts";
import { present } from "../../../shared/util/collections.ts";
import type { KindPlan } from "../policy-kind.ts";
import { type Action, locatorOf, sourcesOf } from "../wasm/config.ts";
import { isTokenReport, SHADOW_SERVICE, shadowActionsOf } from "./actions.ts";
import { type PathInputs, usableOn } from "./last-good.ts";

/** Whether the stored status says that the policy's latest spec counts in shadow mode. */
export function claimsShadowing(policy: KubeObject): boolean {
  return isStatusCurrent(policy) && conditionOf(policy, "Enforced")?.reason === SHADOWING;
}

/** `enforced` are the path's other plans. A shadow policy has no last good actions, since it protects nothing. */
export function planShadow(effective: EffectivePolicy, enforced: KindPlan[], inputs: PathInputs): KindPlan {
  const { usable, badExpression } = usableOn(effective, inputs);
  const locators = effective.outcomes.map(({ policy }) => locatorOf(policy.object));
  // Last good actions can date from when this policy was enforced. They go on refusing requests, and counting them.
  const kept = enforced.find(({ actions }) => sourcesOf(actions).some((source) => locators.includes(source)));
  const heldBy: Problem | undefined = inputs.tooLarge ?? kept?.heldBy ?? kept?.badExpression;
  const actions = heldBy || kept ? [] : inputs.cache.memo(shadowActionsOf, usable, inputs.path);
  return { effective, badExpression, heldBy, keepsLastGood: false, actions };
}

/**
 * The module does not hold a request for a report, so whatever stood behind one would be checked too late. Shadow actions
 * therefore go last: one for all request limits, and one for all token limits. The path is the key for the cache.
 */
export function withShadowsLast(_path: Path, enforced: Action[], shadows: Action[]): Action[] {
  const joined = (some: Action[]): Action | undefined =>
    some[0] && {
      ...some[0],
      conditionalData: some.flatMap(({ conditionalData = [] }) => conditionalData),
      sources: sourcesOf(some).sort(),
    };
  const [ofRequests, ofTokens] = [shadows.filter((one) => !isTokenReport(one)), shadows.filter(isTokenReport)];
  return present([...enforced, joined(ofRequests), joined(ofTokens)]);
}

/** `actions` are those of each path on which the policy counts. */
export function shadowCondition(policy: KubeObject, actions: Action[][]): DesiredCondition {
  const isLate = actions.flat().some((action) => isTokenReport(action) && action.service !== SHADOW_SERVICE);
  const message = present([
    `${policy.kind} is in shadow mode: it counts ${countsTokens(policy) ? "tokens" : "requests"} and refuses nothing`,
    isLate && "It can miss requests that an enforced token limit counts",
    `Remove the annotation ${MODE} to enforce it`,
  ]);
  return falseCondition(SHADOWING, message.join(". "), { isIntended: true });
}
