// The labels of a gateway's TelemetryPolicies.
import type { Problem } from "../../../shared/api/problem.ts";
import { ownField } from "../../../shared/util/json.ts";
import type { TelemetryPolicy } from "../policies/telemetry/policy.ts";

export interface Telemetry {
  /** Oldest first. */
  policies: TelemetryPolicy[];
  labels: Record<string, string>;
  /** The policy that sets each label. */
  owners: Map<string, TelemetryPolicy>;
  /** Set if the gateway does not get the labels that are asked for. */
  tooLarge?: Problem;
}

/** The oldest policy that has a label sets it. A faulty policy has only those of its labels that are in `lastGood`. */
export function mergeLabels(policies: TelemetryPolicy[], lastGood: Record<string, string> = {}): Telemetry {
  const labels = new Map(Object.entries(lastGood));
  const owners = new Map<string, TelemetryPolicy>();
  for (const policy of policies) {
    for (const [name, text] of policy.labels) {
      const expression = policy.faults.length > 0 ? ownField(lastGood, name) : text;
      if (owners.has(name) || !expression) continue;
      owners.set(name, policy);
      labels.set(name, expression);
    }
  }
  return { policies, labels: Object.fromEntries(labels), owners };
}
