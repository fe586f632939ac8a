import { trueCondition } from "../api/conditions.ts";
import { formatRef, type KubeObject } from "../api/object.ts";
import { newProblem, type Problem } from "../api/problem.ts";
import { updateConditions } from "../engine/status.ts";
import type { Write } from "../kube/writes.ts";
import { fieldAt } from "../util/json.ts";

export const PAUSED = "sluice/paused";

export function isPaused(object: KubeObject): boolean {
  return object.metadata.annotations?.[PAUSED] === "true";
}

export function pauseProblem(object: KubeObject): Problem {
  const message = `${formatRef(object)} is paused: nothing is written for it until its annotation ${PAUSED} is removed`;
  return newProblem(object, "Paused", message, { field: ["metadata", "annotations", PAUSED], severity: "warning" });
}

/** Adds the condition `Paused`, and leaves the other conditions and `observedGeneration` as they are. */
export function markPaused(object: KubeObject, now: Date): Write {
  const observedGeneration = fieldAt(object, ["status", "observedGeneration"]) ?? 0;
  const Paused = trueCondition("Paused", pauseProblem(object).message);
  return updateConditions(object, { Paused }, now, { observedGeneration });
}
