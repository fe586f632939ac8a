import * as z from "zod";
import { present } from "../util/collections.ts";
import { describeIssues, messageOf } from "../util/errors.ts";
import type { FieldPath } from "../util/format.ts";
import type { Definition } from "./definition.ts";
import { formatRef, type KubeObject, type Ref } from "./object.ts";
import { newProblem, type Problem } from "./problem.ts";

/** A value, or the reason that there is none. The reason is plain text only where no object is concerned. */
export type Parsed<Value, Reason = Problem> =
  { value: Value; problem?: undefined } | { value?: undefined; problem: Reason };

/** The problem code for an object that fails its schema. */
export const INVALID = "Invalid";

/** `text` must name the field, since this adds only the object. */
export function invalid(object: Ref, field: FieldPath, text: string): Problem {
  return newProblem(object, INVALID, `${formatRef(object)} is invalid: ${text}`, { field });
}

export function parseObject<Value>(schema: z.ZodType<Value>, object: KubeObject): Parsed<Value> {
  const { success, data, error } = schema.safeParse(object);
  return success ? { value: data } : { problem: invalid(object, error.issues[0]?.path ?? [], describeIssues(error)) };
}

/** An object of a kind that Sluice serves, with its defaults filled in. */
export interface Typed<Spec, Status> {
  object: KubeObject;
  name: string;
  spec: Spec;
  status: Status | undefined;
}

export type ObjectOf<Some> = Some extends Definition<infer Spec, infer Status> ? Typed<Spec, Status> : never;

/** A missing spec counts as an empty one. */
export function parseAs<Spec, Status>(object: KubeObject, as: Definition<Spec, Status>): Parsed<Typed<Spec, Status>> {
  const spec = as.spec.safeParse(object.spec ?? {});
  const status = object.status ? as.status.safeParse(object.status) : undefined;
  const { name } = object.metadata;
  if (spec.success && !status?.error) return { value: { object, name, spec: spec.data, status: status?.data } };
  const texts = [
    spec.error && describeIssues(spec.error, "spec"),
    status?.error && describeIssues(status.error, "status"),
  ];
  const field = spec.error ? ["spec", ...(spec.error.issues[0]?.path ?? [])] : ["status"];
  return { problem: invalid(object, field, present(texts).join("; ")) };
}

export function parseJsonAs<Value>(schema: z.ZodType<Value>, text: string): Parsed<Value, string> {
  try {
    const parsed = schema.safeParse(JSON.parse(text));
    return parsed.success ? { value: parsed.data } : { problem: describeIssues(parsed.error) };
  } catch (error) {
    return { problem: `not JSON: ${messageOf(error)}` };
  }
}

/** Reads a list that Sluice once wrote, and skips the items that someone has damaged. The next write replaces those. */
export function readableItems<Item>(item: z.ZodType<Item>): z.ZodType<Item[]> {
  return z.array(item.optional().catch(undefined)).catch([]).transform(present);
}
