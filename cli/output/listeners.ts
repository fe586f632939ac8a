// How the commands put TLSPolicies, DNSPolicies and their outputs into words.
import { conditionOf, isOutdated, isReady } from "../../shared/api/conditions.ts";
import { formatRef, isTerminating, type KubeObject } from "../../shared/api/object.ts";
import {
  isUnder,
  type ListenerDecisions,
  type ListenerPlan,
  type ListenerPolicyKind,
} from "../../shared/listener-policies/inspect.ts";
import { recordAt } from "../../shared/util/json.ts";
import type { Answer } from "./explain/answer.ts";
import { policyJson } from "./json.ts";
import { indented, statusLine } from "./wording.ts";

/** What each listener under the policy's target has, or why it has nothing. */
function describeListeners(object: KubeObject, { kind, policies, listeners }: ListenerDecisions): string[] {
  const policy = policies.find((one) => formatRef(one.object) === formatRef(object));
  return listeners.flatMap((plan) => {
    if (!policy || !isUnder(policy, plan)) return [];
    const subject = `listener ${plan.listener.name}`;
    if (plan.policy && plan.policy !== policy) return `${subject} is left to ${formatRef(plan.policy.object)}`;
    const lines = plan.stored ? kind.describe(recordAt(plan.stored, ["spec"])) : [];
    return [`${subject} ${describeOutput(plan, kind)}`, ...indented(lines)];
  });
}

export function explainListeners(policy: KubeObject, decisions: ListenerDecisions): Answer {
  const own = decisions.policies.find(({ object }) => formatRef(object) === formatRef(policy));
  const listeners = decisions.listeners
    .filter((plan) => own && isUnder(own, plan))
    .map(({ listener, policy: winner, stored, desired }) => ({
      name: listener.name,
      policy: winner && formatRef(winner.object),
      output: stored ? formatRef(stored) : null,
      isReady: Boolean(stored && isReady(stored)),
      reason: desired.action === "write" ? undefined : desired.reason,
    }));
  const lines = [statusLine(policy), ...indented(describeListeners(policy, decisions))];
  return { lines, json: { ...policyJson(policy), listeners } };
}

export function describeOutput(
  { desired, stored, lostName }: ListenerPlan,
  { outputKind: { kind } }: ListenerPolicyKind,
): string {
  if (!stored)
    return `has no ${kind}${desired.action === "write" ? (lostName ? `: ${lostName.message}` : " yet") : `: ${desired.reason}`}`;
  const has = `has ${kind} ${stored.metadata.name}${describeState(stored)}`;
  if (desired.action === "write") return has;
  return `${has}. It is ${desired.action === "keep" ? "left as it is" : "no longer wanted"}: ${desired.reason}`;
}

function describeState(output: KubeObject): string {
  if (isTerminating(output)) return ", which is being deleted";
  const ready = conditionOf(output, "Ready");
  if (!ready || isOutdated(ready, output)) return ", which is not ready yet";
  return ready.status === "True" ? "" : `, which is not ready (${ready.reason}): ${ready.message}`;
}
