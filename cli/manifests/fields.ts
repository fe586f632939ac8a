// Finds the fields of an object that its schemas do not have.
import * as z from "zod";
import type { FieldPath } from "../../shared/util/format.ts";
import { fieldAt, isRecord, listAt, recordAt } from "../../shared/util/json.ts";

export interface UnknownField {
  field: FieldPath;
  /** The fields that the schemas have in its place, and that the object leaves out. */
  unused: string[];
}

const jsonSchemas = new WeakMap<z.ZodType, unknown>();

/** A field is known if any of the schemas has it. Each may describe only a part of the object. */
export function unknownFields(written: unknown, schemas: z.ZodType[]): UnknownField[] {
  const described = schemas.map((schema) => {
    const json = jsonSchemas.get(schema) ?? z.toJSONSchema(schema, { io: "input", unrepresentable: "any" });
    jsonSchemas.set(schema, json);
    return json;
  });
  return unknownIn(written, described, []);
}

function unknownIn(value: unknown, given: unknown[], field: FieldPath): UnknownField[] {
  if (typeof value !== "object") return [];
  const schemas = given.filter(isRecord).flatMap((one) => [one, ...listAt(one, ["anyOf"]), ...listAt(one, ["oneOf"])]);
  if (schemas.length === 0) return [];
  if (Array.isArray(value)) {
    const items = schemas.map((one) => fieldAt(one, ["items"]));
    return value.flatMap((item, index) => unknownIn(item, items, [...field, index]));
  }
  const fields = recordAt(value, []);
  const known = schemas.flatMap((one) => Object.keys(recordAt(one, ["properties"])));
  return Object.entries(fields).flatMap(([key, child]) => {
    const inner = schemas.map((one) => fieldAt(one, known.length > 0 ? ["properties", key] : ["additionalProperties"]));
    if (known.length === 0 || known.includes(key)) return unknownIn(child, inner, [...field, key]);
    return { field: [...field, key], unused: known.filter((name) => !Object.hasOwn(fields, name)) };
  });
}

/** The values at a path such as `spec.rules.*.name`, where `*` stands for every item or field. */
export function valuesAt(value: unknown, pattern: string): { field: FieldPath; value: unknown }[] {
  return pattern.split(".").reduce<{ field: FieldPath; value: unknown }[]>(
    (found, step) =>
      found.flatMap(({ field, value: parent }) => {
        const children = Array.isArray(parent) ? [...parent.entries()] : Object.entries(recordAt(parent, []));
        return children.flatMap(([key, child]) =>
          step === "*" || step === String(key) ? { field: [...field, key], value: child } : [],
        );
      }),
    [{ field: [], value }],
  );
}
