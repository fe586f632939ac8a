// The labels that a gateway keeps when a TelemetryPolicy is faulty, or its labels do not fit.
import { formatRef } from "../../../shared/api/object.ts";
import { newProblem, TOO_LARGE } from "../../../shared/api/problem.ts";
import { checkExpression } from "../expressions/check.ts";
import { bytesOfLabels, LARGEST_RULES_BYTES } from "../output/wasm/sizes.ts";
import { mergeLabels, type Telemetry } from "../translate/labels.ts";
import type { GatewayPlan } from "../translate/plan.ts";

/** Labels have this much room even in an object that its rules fill. */
const RESERVED_BYTES = 4000;

export function retainLabels(
  { gateway, telemetry, stored }: GatewayPlan,
  ruleBytes: number,
  isText: boolean,
): Telemetry {
  const { policies } = telemetry;
  if (policies.length === 0) return telemetry;
  // Kuadrant stores any label, even one that lets requests past auth.
  const lastGood = Object.fromEntries(
    Object.entries(stored.config.labels).filter(([, text]) => checkExpression(text, "label").value),
  );
  // The stored labels do not say whose they are. So while any policy is faulty, those that no other policy sets all stay.
  const wanted = policies.some(({ faults }) => faults.length > 0) ? mergeLabels(policies, lastGood) : telemetry;

  const room = LARGEST_RULES_BYTES + RESERVED_BYTES - ruleBytes;
  const fits = (labels: Record<string, string>): boolean => bytesOfLabels(labels, isText) <= room;
  if (fits(wanted.labels)) return wanted;
  const message = `the labels on ${formatRef(gateway.object)} would be over the ${Math.max(0, room)} bytes that its action sets leave`;
  return {
    ...wanted,
    labels: fits(lastGood) ? lastGood : {},
    tooLarge: newProblem(gateway.object, TOO_LARGE, message),
  };
}
