// An AuthConfig's fields as kuadrant-operator would have stored them. Comparing in this form keeps a take-over, and a
// policy with an empty list, from rewriting AuthConfigs.
import * as z from "zod";
import { isRecord, ownField } from "../../util/json.ts";

/** Zero, or false, is a value of its own in these fields. Elsewhere it means unset. */
const KEPT_AT_ZERO = ["tokenDuration", "cache"];

/** kuadrant-operator writes an empty object for these fields when they are unset. Elsewhere one selects something. */
const UNSET_WHEN_EMPTY = "credentials success permission group resource subresource name namespace verb kind".split(
  " ",
);

/** Fields that `schema` does not know are kept. */
export function storedForm(schema: z.core.$ZodType, value: unknown): unknown {
  const inner = unwrapped(schema);
  if (inner instanceof z.ZodArray && Array.isArray(value)) return value.map((item) => storedForm(inner.element, item));
  if (!isRecord(value) || !(inner instanceof z.ZodObject || inner instanceof z.ZodRecord)) return value;
  const fields = Object.entries(value).map(([key, child]) => [
    key,
    inner instanceof z.ZodRecord
      ? storedForm(inner.valueType, child)
      : storedField(ownField(inner.shape, key), key, child),
  ]);
  return Object.fromEntries(fields.filter(([, child]) => child !== undefined));
}

function storedField(schema: z.core.$ZodType | undefined, key: string, value: unknown): unknown {
  if (!schema) return value;
  const inner = unwrapped(schema);
  if (inner instanceof z.ZodUnknown) return value ?? undefined;
  const stored = storedForm(inner, value);
  if (inner === schema || KEPT_AT_ZERO.includes(key) || !isZero(stored)) return stored;
  if (inner instanceof z.ZodObject) return UNSET_WHEN_EMPTY.includes(key) ? undefined : stored;
  // The AuthConfig's CRD has the AuthPolicy's defaults, except for the empty name of a Secret.
  const fallback = schema instanceof z.ZodDefault ? schema.def.defaultValue : undefined;
  return fallback === "" ? undefined : fallback;
}

function unwrapped(schema: z.core.$ZodType): z.core.$ZodType {
  return schema instanceof z.ZodOptional || schema instanceof z.ZodDefault ? schema.unwrap() : schema;
}

function isZero(value: unknown): boolean {
  return !value || (typeof value === "object" && Object.keys(value).length === 0);
}
