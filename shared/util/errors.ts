import type * as z from "zod";
import { formatField, summarise } from "./format.ts";

export function messageOf(error: unknown): string {
  // A refused connection to a host with several addresses is an AggregateError without a message.
  if (error instanceof AggregateError && !error.message) return error.errors.map(messageOf).join("; ");
  // The message of a `fetch` error is only "fetch failed". The reason is in its cause.
  if (error instanceof TypeError && error.cause) return messageOf(error.cause);
  return error instanceof Error ? error.message : String(error);
}

export function describeIssues(error: z.ZodError, ...under: string[]): string {
  const describe = (field: string, message: string): string => (field ? `${field}: ${message}` : message);
  return summarise(error.issues.map(({ path, message }) => describe(formatField([...under, ...path]), message)));
}
