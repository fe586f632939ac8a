import * as z from "zod";
import { memoised } from "../memo.ts";
import { present } from "../util/collections.ts";
import { describeIssues, messageOf } from "../util/errors.ts";
import type { Definition } from "./definition.ts";
import { formatRef, type KubeObject } from "./object.ts";

/** A problem is a sentence for the user that names the field. */
export type Parsed<Value> = { value: Value; problem?: undefined } | { value?: undefined; problem: string };

export function parseObject<Value>(schema: z.ZodType<Value>, object: KubeObject): Parsed<Value> {
  const parsed = schema.safeParse(object);
  return parsed.success
    ? { value: parsed.data }
    : { problem: `${formatRef(object)} is invalid: ${describeIssues(parsed.error)}` };
}

/** An object of a kind that Sluice serves, with its defaults filled in. */
export interface Typed<Spec, Status> {
  object: KubeObject;
  name: string;
  spec: Spec;
  status: Status | undefined;
}

export type ObjectOf<Some> = Some extends Definition<infer Spec, infer Status> ? Typed<Spec, Status> : never;

/** Each object is parsed once, however often a planner looks at it. A missing spec counts as an empty one. */
export function parseAs<Spec, Status>(
  definition: Definition<Spec, Status>,
  object: KubeObject,
): Parsed<Typed<Spec, Status>> {
  return parseOnce(object, definition);
}

const parseOnce = memoised(
  <Spec, Status>(object: KubeObject, definition: Definition<Spec, Status>): Parsed<Typed<Spec, Status>> => {
    const spec = definition.spec.safeParse(object.spec ?? {});
    const status = object.status ? definition.status.safeParse(object.status) : undefined;
    const problems = present([
      spec.error && describeIssues(spec.error, "spec"),
      status?.error && describeIssues(status.error, "status"),
    ]);
    return spec.success && problems.length === 0
      ? { value: { object, name: object.metadata.name, spec: spec.data, status: status?.data } }
      : { problem: `${formatRef(object)} is invalid: ${problems.join("; ")}` };
  },
);

export function parseJsonAs<Value>(schema: z.ZodType<Value>, text: string): Parsed<Value> {
  try {
    const parsed = schema.safeParse(JSON.parse(text));
    return parsed.success ? { value: parsed.data } : { problem: describeIssues(parsed.error) };
  } catch (error) {
    return { problem: `not JSON: ${messageOf(error)}` };
  }
}

/** For a stored output: the items that still have their shape. The rest is drift, which the next write replaces. */
export function readableItems<Item>(item: z.ZodType<Item>): z.ZodType<Item[]> {
  return z.array(item.optional().catch(undefined)).catch([]).transform(present);
}
