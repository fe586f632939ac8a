import { holds } from "../api/conditions.ts";
import { formatRef, type KubeObject } from "../api/object.ts";
import { type Plan, reportStatus } from "../engine/plan.ts";
import { fieldAt } from "../util/json.ts";

const PAUSED = "sluice/paused";

export function isPaused(object: KubeObject): boolean {
  return object.metadata.annotations?.[PAUSED] === "true";
}

export function pauseMessage(object: KubeObject): string {
  return `${formatRef(object)} is paused: nothing is written for it until its annotation ${PAUSED} is removed`;
}

/** The other conditions stay, and so does the generation that they are about. */
export function planPause(object: KubeObject, now: Date): Plan {
  const observedGeneration = fieldAt(object, ["status", "observedGeneration"]) ?? 0;
  return {
    writes: [reportStatus(object, { Paused: holds("Paused", pauseMessage(object)) }, now, { observedGeneration })],
  };
}
