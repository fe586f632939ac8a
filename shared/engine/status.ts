import { conditionsOf, type DesiredConditions, findCondition, withConditions } from "../api/conditions.ts";
import type { KubeObject } from "../api/object.ts";
import { type NewEvent, normal, updateStatus, type Write, warning } from "../kube/writes.ts";
import type { JsonRecord } from "../util/json.ts";

/** Sets conditions, `observedGeneration` and any other `fields`. Each condition that changes also gets an Event. */
export function updateConditions(
  observed: KubeObject,
  desired: DesiredConditions,
  now: Date,
  { observedGeneration = observed.metadata.generation, ...fields }: JsonRecord = {},
): Write {
  const stored = conditionsOf(observed);
  const events = Object.entries(desired).flatMap(([type, condition]): NewEvent[] => {
    if (!condition || condition.isTransient) return [];
    const { status, reason, message } = condition;
    const before = findCondition(stored, type);
    // `Accepted=True` needs no Event, since the `Enforced` condition beside it gets one.
    const isKnown = before?.reason === reason && before.message === message;
    if (isKnown || (type === "Accepted" && status === "True")) return [];
    const event = status === "True" || condition.isIntended ? normal : warning;
    return [event(observed, reason === "Unknown" ? `Not${type}` : reason, message)];
  });
  const conditions = withConditions(stored, desired, now);
  return { ...updateStatus(observed, { ...fields, conditions, observedGeneration }), events };
}
