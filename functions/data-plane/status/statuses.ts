// The conditions of every policy.

import { type DesiredCondition, falseCondition } from "../../../shared/api/conditions.ts";
import type { ResultOf } from "../../../shared/engine/steps.ts";
import { type PolicyStatus, policyStatuses } from "../../../shared/gateway-api/policy-status.ts";
import { SHADOWING } from "../../../shared/kuadrant/mode.ts";
import { indexBy } from "../../../shared/util/collections.ts";
import type { Compiled } from "../rollout/compiled.ts";
import { countingOf } from "./counting.ts";
import { enforcedOf, OVERRIDDEN } from "./enforced.ts";
import { planStatuses, telemetryStatus } from "./extensions.ts";
import { loginStatuses } from "./logins.ts";
import type { Outcome } from "./outcome.ts";

/** Either how the rollout went, or why no policy takes effect. */
export type Result = { outcome: Outcome; inactive?: undefined } | { outcome?: undefined; inactive: DesiredCondition };

/** `resultOf` answers for the writes of what PlanPolicies and OIDCPolicies expand into. */
export function statusesOf(compiled: Compiled, { outcome, inactive }: Result, resultOf: ResultOf): PolicyStatus[] {
  const { attachment, plans, telemetry } = compiled;
  const accepted = indexBy(attachment.accepted, ({ object }) => object);
  const merged = policyStatuses(attachment, ({ object }) => (outcome ? enforcedOf(object, outcome) : inactive)).map(
    (status) => {
      const policy = isCounting(status.Enforced) && accepted.get(status.policy);
      const refusal = outcome?.servers.authorino.refusals.get(status.policy);
      const Counting = policy && outcome ? countingOf(policy, outcome) : undefined;
      return {
        ...status,
        others: { Counting, RulesLoaded: refusal ? falseCondition("AuthConfigRefused", refusal) : undefined },
      };
    },
  );
  return [
    ...merged,
    ...loginStatuses(compiled, merged, outcome, resultOf),
    ...planStatuses(plans, merged, outcome, resultOf),
    ...telemetry.map((policy) => telemetryStatus(policy, compiled, outcome, inactive)),
  ];
}

/** Whether the policy is enforced, or counts in shadow mode. */
function isCounting(enforced: DesiredCondition | undefined): boolean {
  return enforced?.status === "True" || enforced?.reason === SHADOWING;
}

export function isNotEnforced({ Enforced }: PolicyStatus): boolean {
  return !isCounting(Enforced) && Enforced?.reason !== OVERRIDDEN;
}
