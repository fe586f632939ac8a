import * as z from "zod";
import { formatRef, type KubeObject } from "./api/object.ts";
import { present } from "./collections.ts";
import { describeIssues, messageOf } from "./errors.ts";

/** A problem is a sentence for the user that names the field. */
export type Parsed<Value> = { value: Value; problem?: undefined } | { value?: undefined; problem: string };

export function parseObject<Value>(schema: z.ZodType<Value>, object: KubeObject): Parsed<Value> {
  const parsed = schema.safeParse(object);
  return parsed.success
    ? { value: parsed.data }
    : { problem: `${formatRef(object)} is invalid: ${describeIssues(parsed.error)}` };
}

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
