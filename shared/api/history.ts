import * as z from "zod";

/** One line of `sluice history`. It is also the shape of `-o json`, and of what is stored. */
export const historyItem = z.object({
  time: z.string(),
  subject: z.enum(["limit", "auth", "release"]),
  /** `removed`: it went with its rule, so no request lost it. */
  change: z.enum(["gained", "changed", "lost", "removed"]),
  /** Such as `limit per-user`, `authentication key` or `version`. */
  name: z.string(),
  before: z.string().optional(),
  after: z.string().optional(),
  /** The object whose edit caused it. */
  object: z.string(),
  /** Kubernetes does not record who deletes an object. */
  isDeleted: z.literal(true).optional(),
  /** The field manager of that edit, or the user who released a version by hand. */
  manager: z.string().optional(),
  /** Some of the rules that it holds for, and how many there are in all. */
  rules: z.array(z.string()).optional(),
  ruleCount: z.number().optional(),
});

export type HistoryItem = z.infer<typeof historyItem>;

/** Of a printed reference, such as `HTTPRoute shop/toys#list`. */
export function namespaceIn(reference: string): string {
  return /^\S+ ([^/]*)\//.exec(reference)?.[1] ?? "";
}
