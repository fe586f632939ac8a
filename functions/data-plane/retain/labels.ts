// The labels that a gateway keeps when a TelemetryPolicy is faulty, or its labels do not fit.
import { formatRef } from "../../../shared/api/object.ts";
import { checkExpression } from "../expressions/check.ts";
import { tooLarge } from "../model/budget.ts";
import { LARGEST_SETS_BYTES } from "../output/wasm/sizes.ts";
import { mergeLabels, type Telemetry } from "../translate/labels.ts";
import type { GatewayPlan } from "../translate/plan.ts";

type Labels = Telemetry["labels"];

/** New labels have this much room even in an object that its rules fill. */
export const RESERVED_BYTES = 4000;

export function lastGoodLabels({ telemetry, stored }: GatewayPlan): Labels {
  // Kuadrant stores any label, even one that lets requests past auth.
  const sound = Object.entries(stored.config.labels).filter(([, text]) => checkExpression(text, "label").value);
  return telemetry.policies.length > 0 ? Object.fromEntries(sound) : {};
}

/** `bytesWith` gives the size of the gateway's action sets. */
export function retainLabels(plan: GatewayPlan, bytesWith: (labels: Labels) => number): Telemetry {
  const { gateway, telemetry } = plan;
  const { policies } = telemetry;
  if (policies.length === 0) return telemetry;
  const lastGood = lastGoodLabels(plan);
  // The stored labels do not say whose they are. So while any policy is faulty, those that no other policy sets all stay.
  const wanted = policies.some(({ faults }) => faults.length > 0) ? mergeLabels(policies, lastGood) : telemetry;

  if (bytesWith(wanted.labels) <= LARGEST_SETS_BYTES + RESERVED_BYTES) return wanted;
  const what = `the action sets of ${formatRef(gateway.object)}, which each hold the labels,`;
  return { ...wanted, labels: lastGood, tooLarge: tooLarge(gateway.object, what, LARGEST_SETS_BYTES) };
}
