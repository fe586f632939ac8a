import type * as z from "zod";
import type { Kind } from "./kinds.ts";

export interface Column {
  name: string;
  type: string;
  jsonPath: string;
  /** Above 0, the column shows only under `-o wide`. */
  priority?: number;
}

/** A kind that Sluice serves. Its CRD is generated from this, and its objects are parsed with it. */
export interface Definition<Spec = unknown, Status = unknown> {
  kind: Kind;
  description: string;
  /** Versions such as `v1alpha1` that are also served. They share the schema, so nothing is pruned or converted. */
  olderVersions?: string[];
  spec: z.ZodType<Spec>;
  status: z.ZodType<Status>;
  /** CEL validation rules for the whole object. */
  rules?: { rule: string; message: string }[];
  /** Where the original CRD has columns, these are the same, since scripts read them by position. */
  columns?: Column[];
  shortNames?: string[];
  labels?: Record<string, string>;
}

export function define<Spec, Status>(definition: Definition<Spec, Status>): Definition<Spec, Status> {
  return definition;
}

export const AGE: Column = { name: "Age", type: "date", jsonPath: ".metadata.creationTimestamp" };

/** The status of each of these conditions, under its own name. */
export function conditionColumns(types: string[], priority?: number): Column[] {
  const paths = types.map((type) => [type, `.status.conditions[?(@.type=="${type}")].status`]);
  return textColumns(Object.fromEntries(paths), priority);
}

export function textColumns(paths: Record<string, string>, priority?: number): Column[] {
  return Object.entries(paths).map(([name, jsonPath]) => ({ name, type: "string", jsonPath, priority }));
}
