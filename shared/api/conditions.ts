import * as z from "zod";
import { memoised } from "../memo.ts";
import { fieldAt } from "../util/json.ts";
import { int64 } from "./fields.ts";
import { type KubeObject, timestamp } from "./object.ts";

const LONGEST_MESSAGE = 32_768;

/** As strict as Sluice's CRDs are. */
export const conditionsSchema = z
  .array(
    z.object({
      type: z.string().max(316),
      status: z.enum(["True", "False", "Unknown"]),
      reason: z.string().min(1).max(1024),
      message: z.string().max(LONGEST_MESSAGE),
      lastTransitionTime: z.string().meta({ format: "date-time" }),
      observedGeneration: int64.optional(),
    }),
  )
  .meta({ "x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": ["type"] });

const storedCondition = z.looseObject({
  type: z.string(),
  status: z.string(),
  reason: z.string().optional(),
  message: z.string().optional(),
  lastTransitionTime: z.string().nullish(),
});

/** Lenient and lossless, since other controllers' conditions must be written back as they are. */
export const storedConditions = z.array(storedCondition).optional();

export type Condition = z.infer<typeof storedCondition>;

export interface DesiredCondition {
  holds: boolean;
  reason: string;
  message: string;
  observedGeneration?: number;
  /** A state that every change goes through, and that gets no Event. */
  isTransient?: boolean;
}

export function holds(reason: string, message: string): DesiredCondition {
  return { holds: true, reason, message };
}

export function fails(reason: string, message: string): DesiredCondition {
  return { holds: false, reason, message };
}

export const conditionsOf = memoised((object: KubeObject): Condition[] => {
  return storedConditions.safeParse(fieldAt(object, ["status", "conditions"])).data ?? [];
});

export function findCondition(conditions: Condition[] | undefined, type: string): Condition | undefined {
  return conditions?.find((condition) => condition.type === type);
}

export function isTrue(conditions: Condition[] | undefined, type: string): boolean {
  return findCondition(conditions, type)?.status === "True";
}

export function isStatusCurrent(object: KubeObject): boolean {
  return fieldAt(object, ["status", "observedGeneration"]) === object.metadata.generation;
}

/** Sets each type that has a verdict and removes each that has none. Other conditions keep their place. */
export function withConditions(
  stored: Condition[] | undefined,
  verdicts: Record<string, DesiredCondition | undefined>,
  now: Date,
): Condition[] {
  let conditions = stored ?? [];
  for (const [type, verdict] of Object.entries(verdicts)) {
    const before = findCondition(conditions, type);
    const after = verdict ? [toCondition(type, verdict, before, now)] : [];
    conditions = before ? conditions.toSpliced(conditions.indexOf(before), 1, ...after) : [...conditions, ...after];
  }
  return conditions;
}

function toCondition(type: string, verdict: DesiredCondition, before: Condition | undefined, now: Date): Condition {
  const status = verdict.holds ? "True" : "False";
  return {
    type,
    status,
    reason: verdict.reason,
    message: shortened(verdict.message),
    observedGeneration: verdict.observedGeneration,
    lastTransitionTime: before?.status === status ? before.lastTransitionTime : timestamp(now),
  };
}

function shortened(message: string): string {
  if (Buffer.byteLength(message) <= LONGEST_MESSAGE) return message;
  const { read } = new TextEncoder().encodeInto(message, new Uint8Array(LONGEST_MESSAGE - 3));
  return `${message.slice(0, read)}...`;
}
