import * as z from "zod";
import { isRecord, type JsonRecord } from "../util/json.ts";

export type Int64 = number | bigint;

function isInteger(value: unknown): boolean {
  return typeof value === "bigint" || Number.isInteger(value);
}

export const int64 = z.custom<Int64>(isInteger, "expected an integer").meta({ type: "integer", format: "int64" });

export const int32 = z.int32().meta({ format: "int32" });

export const text = z.string().optional();

const INT_OR_STRING = { anyOf: [{ type: "integer" }, { type: "string" }], "x-kubernetes-int-or-string": true };

export const intOrString = z
  .custom<Int64 | string>((value) => isInteger(value) || typeof value === "string", "expected an integer or a string")
  .meta(INT_OR_STRING);

export const KEEPS_UNKNOWN_FIELDS = { "x-kubernetes-preserve-unknown-fields": true };

/** An object whose content the API server neither checks nor prunes. */
export const freeForm = z
  .custom<JsonRecord>(isRecord, "expected an object")
  .meta({ type: "object", ...KEEPS_UNKNOWN_FIELDS });

const QUANTITY = /^([+-]?(?:\d+(?:\.\d*)?|\.\d+))([KMGTPE]i|[numkMGTPE]|[eE][+-]?(?:\d+(?:\.\d*)?|\.\d+))?$/;

export const quantity = z
  .custom<Int64 | string>(
    (value) => isInteger(value) || (typeof value === "string" && QUANTITY.test(value)),
    "expected a quantity such as 500m or 1Gi",
  )
  .meta({ ...INT_OR_STRING, pattern: QUANTITY.source });

export type Quantity = z.infer<typeof quantity>;

/** In thousandths, rounded up: the precision at which the API server stores a quantity. */
export function milliValue(amount: Quantity): number {
  const [, digits, suffix = ""] = QUANTITY.exec(String(amount)) ?? [];
  return Math.ceil(Number((Number(digits) * scaleOf(suffix) * 1000).toPrecision(15)));
}

function scaleOf(suffix: string): number {
  if (suffix.endsWith("i")) return 1024 ** ("KMGTPE".indexOf(suffix.charAt(0)) + 1);
  if (suffix.length > 1) return 10 ** Number(suffix.slice(1));
  return 1000 ** ("num kMGTPE".indexOf(suffix || " ") - 3);
}

export interface Rule<Value> {
  /** The rule in CEL, for the CRD. */
  cel: string;
  /** The same rule as a function, for objects that no API server has validated, such as those in files. */
  holds(value: Value): boolean;
  message: string;
}

export function withRules<Schema extends z.ZodType>(schema: Schema, rules: Rule<z.output<Schema>>[]): Schema {
  return rules
    .reduce((checked, rule) => checked.refine(rule.holds, rule.message), schema)
    .meta({ "x-kubernetes-validations": rules.map(({ cel, message }) => ({ rule: cel, message })) });
}
