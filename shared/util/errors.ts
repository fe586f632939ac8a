import type * as z from "zod";

export function messageOf(error: unknown): string {
  // A refused connection to a host with several addresses is an AggregateError without a message.
  if (error instanceof AggregateError && !error.message) return error.errors.map(messageOf).join("; ");
  // The message of a `fetch` error is only "fetch failed". The reason is in its cause.
  if (error instanceof TypeError && error.cause) return messageOf(error.cause);
  return error instanceof Error ? error.message : String(error);
}

export type FieldPath = readonly PropertyKey[];

/** Such as `spec.limits["per user"].rates[0]`. */
export function formatField(path: FieldPath): string {
  const steps = path.map((step) => {
    if (typeof step === "number") return `[${step}]`;
    return /^[\w-]+$/.test(String(step)) ? `.${String(step)}` : `[${JSON.stringify(step)}]`;
  });
  return steps.join("").replace(/^\./, "");
}

export function describeIssues(error: z.ZodError, ...under: string[]): string {
  const describe = (field: string, message: string): string => (field ? `${field}: ${message}` : message);
  return summarise(error.issues.map(({ path, message }) => describe(formatField([...under, ...path]), message)));
}

const SHOWN_PROBLEMS = 10;

export function summarise(problems: readonly string[]): string {
  const hidden = problems.length - SHOWN_PROBLEMS;
  return problems.slice(0, SHOWN_PROBLEMS).join("; ") + (hidden > 0 ? `; and ${hidden} more` : "");
}
