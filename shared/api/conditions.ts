import * as z from "zod";
import { present } from "../util/collections.ts";
import { summarise } from "../util/format.ts";
import { fieldAt } from "../util/json.ts";
import { int64 } from "./fields.ts";
import { formatRef, type KubeObject, timestamp } from "./object.ts";
import { newProblem, type Problem, TOO_LARGE } from "./problem.ts";

const LONGEST_MESSAGE = 32_768;

/** A condition as Sluice's CRDs validate it. */
export const conditionSchema = z.object({
  type: z.string().max(316),
  status: z.enum(["True", "False", "Unknown"]),
  reason: z.string().min(1).max(1024),
  message: z.string().max(LONGEST_MESSAGE),
  lastTransitionTime: z.string().meta({ format: "date-time" }),
  observedGeneration: int64.optional(),
});

export const conditionsSchema = z
  .array(conditionSchema)
  .meta({ "x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": ["type"] });

const storedCondition = z.looseObject({
  type: z.string(),
  status: z.string(),
  reason: z.string().optional(),
  message: z.string().optional(),
  lastTransitionTime: z.string().nullish(),
  observedGeneration: z.number().optional(),
});

/** Conditions as they are read. Unknown fields are kept, since other controllers' conditions are written back. */
export const storedConditions = z.array(storedCondition).optional();

export type Condition = z.infer<typeof storedCondition>;

/** A condition as a reconcile wants it. Its `lastTransitionTime` is filled in when it is written. */
export interface DesiredCondition {
  status: "True" | "False";
  reason: string;
  message: string;
  observedGeneration?: number;
  /** True for a state that every change goes through. It gets no Event. */
  isTransient?: boolean;
  /** True for a false condition that the user has asked for. It is no problem, and raises no alert. */
  isIntended?: boolean;
  /** How `sluice plan` rates a false condition. It is a warning unless this says otherwise. */
  severity?: Problem["severity"];
  cause?: Problem;
}

/** By condition type. An undefined value removes that condition. */
export type DesiredConditions = Record<string, DesiredCondition | undefined>;

export function trueCondition(reason: string, message: string): DesiredCondition {
  return { status: "True", reason, message };
}

export function falseCondition(reason: string, message: string, more?: Partial<DesiredCondition>): DesiredCondition {
  return { status: "False", reason, message, ...more };
}

/** A false condition whose message lists these problems. */
export function conditionFrom(reason: string, problems: Problem[], severity?: Problem["severity"]): DesiredCondition {
  const worst = problems.some(({ code }) => code === TOO_LARGE) ? "error" : severity;
  const message = summarise(problems.map(({ message }) => message));
  return falseCondition(reason, message, { cause: problems[0], severity: worst });
}

/** Each false condition, as a problem of the object that gets it. */
export function problemsIn(object: KubeObject, conditions: (DesiredCondition | undefined)[]): Problem[] {
  return present(conditions).flatMap(({ status, reason, message, severity = "warning", cause, isIntended }) => {
    if (status === "True" || isIntended) return [];
    const field = cause && formatRef(cause.object) === formatRef(object) ? cause.field : [];
    return newProblem(object, reason, `${reason}: ${message}`, { severity, field, cause });
  });
}

/** Compiled, since every policy and AuthConfig goes through it in every reconcile. */
const compiledConditions = z.compile(storedConditions);

export function conditionsOf(object: KubeObject): Condition[] {
  return compiledConditions.safeParse(fieldAt(object, ["status", "conditions"])).data ?? [];
}

export function findCondition(conditions: Condition[] | undefined, type: string): Condition | undefined {
  return conditions?.find((condition) => condition.type === type);
}

export function isTrue(conditions: Condition[] | undefined, type: string): boolean {
  return findCondition(conditions, type)?.status === "True";
}

/** Whether a condition says that it is about an earlier spec of its object. */
export function isOutdated({ observedGeneration = Infinity }: Condition, { metadata }: KubeObject): boolean {
  return observedGeneration < (metadata.generation ?? 0);
}

export function conditionOf(object: KubeObject, type: string): Condition | undefined {
  return findCondition(conditionsOf(object), type);
}

export function isReady(object: KubeObject): boolean {
  return isTrue(conditionsOf(object), "Ready");
}

/** Whether the status is about the current spec. An Argo Rollout gives its `observedGeneration` as text. */
export function isStatusCurrent(object: KubeObject): boolean {
  const observed = fieldAt(object, ["status", "observedGeneration"]);
  return (typeof observed === "string" ? Number(observed) : observed) === object.metadata.generation;
}

/** Sets or removes the desired conditions. Those of other types keep their content and their position. */
export function withConditions(stored: Condition[] | undefined, desired: DesiredConditions, now: Date): Condition[] {
  let conditions = stored ?? [];
  for (const [type, condition] of Object.entries(desired)) {
    const before = findCondition(conditions, type);
    const after = condition ? [toCondition(type, condition, before, now)] : [];
    conditions = before ? conditions.toSpliced(conditions.indexOf(before), 1, ...after) : [...conditions, ...after];
  }
  return conditions;
}

function toCondition(type: string, desired: DesiredCondition, before: Condition | undefined, now: Date): Condition {
  const { status, reason, message, observedGeneration } = desired;
  const lastTransitionTime = before?.status === status ? before.lastTransitionTime : timestamp(now);
  return { type, status, reason, message: shortened(message), observedGeneration, lastTransitionTime };
}

function shortened(message: string): string {
  if (Buffer.byteLength(message) <= LONGEST_MESSAGE) return message;
  const { read } = new TextEncoder().encodeInto(message, new Uint8Array(LONGEST_MESSAGE - 3));
  return `${message.slice(0, read)}...`;
}
