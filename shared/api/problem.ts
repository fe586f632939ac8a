import { type FieldPath, formatField } from "../util/format.ts";
import type { Ref } from "./object.ts";

/** Something that is wrong with an object. Conditions, Events and the commands' output are all made from these. */
export interface Problem {
  object: Ref;
  /** Empty if the problem concerns the object as a whole. */
  field: FieldPath;
  /** One word in CamelCase, as the reason of a condition is. Code tests this, and never the message. */
  code: string;
  severity: "error" | "warning";
  /** For people. It names the field, if there is one. */
  message: string;
  /** The problem that led to this one, which may be another object's. */
  cause?: Problem;
}

/** The code of every problem with a size limit. */
export const TOO_LARGE = "TooLarge";

export function newProblem(object: Ref, code: string, message: string, more: Partial<Problem> = {}): Problem {
  return { object, field: [], code, severity: "error", message, ...more };
}

/** The message becomes, for example, `spec.replicas: must not be negative`. */
export function fieldProblem(object: Ref, field: FieldPath, code: string, text: string): Problem {
  return newProblem(object, code, `${formatField(field)}: ${text}`, { field });
}

export function fieldWarning(object: Ref, field: FieldPath, code: string, text: string): Problem {
  return { ...fieldProblem(object, field, code, text), severity: "warning" };
}
