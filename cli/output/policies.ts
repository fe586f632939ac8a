// What a policy holds, in words. `plan` and `explain` print this.
import {
  authRulesAmong,
  type Decisions,
  guardedLimits,
  isAuth,
  readTelemetryPolicy,
} from "../../functions/data-plane/inspect.ts";
import { kinds } from "../../shared/api/kinds.ts";
import { formatRef, type KubeObject } from "../../shared/api/object.ts";
import type { Policy } from "../../shared/gateway-api/merging.ts";
import { describeRules } from "./auth.ts";
import { describeLimit, describeTiers, oneLine } from "./wording.ts";

export function planPolicyOf(
  object: KubeObject,
  { tiers }: Decisions,
): Decisions["tiers"]["policies"][number] | undefined {
  return tiers.policies.find((one) => formatRef(one.object) === formatRef(object));
}

/** A PlanPolicy's tiers, or a TelemetryPolicy's labels. */
export function describeExtension(object: KubeObject, decisions: Decisions): string[] {
  if (object.kind === kinds.TelemetryPolicy.kind) {
    return Array.from(readTelemetryPolicy(object).labels, ([name, text]) => `label ${name}: ${oneLine(text)}`);
  }
  const { plans = [] } = planPolicyOf(object, decisions) ?? {};
  return describeTiers(plans).map((line) => `tier ${line}`);
}

export function describeEntries({ object, entries }: Policy): string[] {
  return isAuth(object) ? describeRules(authRulesAmong(entries)) : guardedLimits(entries).map(describeLimit);
}
