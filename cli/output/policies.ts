// What a policy holds, in words. `plan` and `explain` print this.
import { type Decisions, isAuth, limitsOf, rulesAmong, whenAmong } from "../../functions/data-plane/inspect.ts";
import { formatRef, type KubeObject } from "../../shared/api/object.ts";
import type { Policy } from "../../shared/gateway-api/merging.ts";
import { describeRules } from "./auth.ts";
import { describeLimit, describeTiers, oneLine } from "./wording.ts";

export function planPolicyOf(object: KubeObject, { plans }: Decisions): Decisions["plans"][number] | undefined {
  return plans.find((one) => formatRef(one.object) === formatRef(object));
}

/** A PlanPolicy's tiers, or a TelemetryPolicy's labels. */
export function describeExtension(object: KubeObject, decisions: Decisions): string[] {
  const telemetry = decisions.telemetry.find((one) => formatRef(one.object) === formatRef(object));
  if (telemetry) return Array.from(telemetry.labels, ([name, text]) => `label ${name}: ${oneLine(text)}`);
  const { plans = [] } = planPolicyOf(object, decisions) ?? {};
  return describeTiers(plans).map((line) => `tier ${line}`);
}

export function describeEntries({ object, entries }: Policy): string[] {
  return isAuth(object)
    ? describeRules({ when: whenAmong(entries), rules: rulesAmong(entries) })
    : limitsOf(entries).map(describeLimit);
}
