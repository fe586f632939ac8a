import type * as z from "zod";
import type { Kind } from "./kinds.ts";

export interface Column {
  name: string;
  type: string;
  jsonPath: string;
  /** 1 shows the column only under `-o wide`. */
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
  columns?: Column[];
  shortNames?: string[];
  labels?: Record<string, string>;
}

export function define<Spec, Status>(definition: Definition<Spec, Status>): Definition<Spec, Status> {
  return definition;
}

export function textColumns(paths: Record<string, string>, priority?: number): Column[] {
  return Object.entries(paths).map(([name, jsonPath]) => ({ name, type: "string", jsonPath, priority }));
}
