import * as z from "zod";
import { int64, intOrString, withRules } from "../fields.ts";
import { type Kind, kinds } from "../kinds.ts";
import { exclusive, predicates, strategy, targetAmong, type targetRef } from "./policy.ts";

const when = predicates.describe("CEL. All must hold for a request to count.");

export const rate = z.object({
  limit: int64,
  window: z.string().regex(/^([0-9]{1,5}(h|m|s|ms)){1,4}$/, "expected a window such as 10s, 1m or 1h30m"),
});

const limit = z
  .object({
    when,
    counters: z
      .array(z.object({ expression: z.string().min(1) }))
      .describe("CEL. Each distinct set of values has its own counter."),
    rates: z.array(rate),
  })
  .partial();

const reservation = z
  .object({ amount: intOrString, ttl: z.string() })
  .partial()
  .describe("Sluice reserves no tokens, and Enforced says so for an amount above 0.");

const dataExtraction = z.object({
  response: z
    .object({
      totalTokens: z
        .array(
          z
            .string()
            .max(256)
            .regex(/^(\/([^~/]|~[01])*)+$/, "expected a JSON pointer such as /usage/total_tokens"),
        )
        .min(1)
        .max(8)
        .describe(
          "JSON pointers into the response's body. The first that leads to a number says how many tokens it used.",
        ),
    })
    .partial()
    .optional(),
});

const limitsOf = <Limit extends z.ZodType>(one: Limit) => z.record(z.string(), one).describe("Limits by name.");
const requestBody = z.object({ limits: limitsOf(limit), when }).partial();
const tokenLimit = limit.extend({ reservation: reservation.optional() });
const tokenBody = z.object({ limits: limitsOf(tokenLimit), when, dataExtraction }).partial();

/** A RateLimitPolicy has the same fields, but for those about tokens. */
export type PolicyBody = z.infer<typeof tokenBody>;
export type PolicyLimit = z.infer<typeof tokenLimit>;
export type Rate = z.infer<typeof rate>;

type Explicit = PolicyBody & { strategy: z.infer<typeof strategy> };
type PolicySpec = PolicyBody & { targetRef: z.infer<typeof targetRef>; defaults?: Explicit; overrides?: Explicit };

function uncheckedSpec(bareBody: typeof requestBody, routeKinds: string[]): z.ZodType<PolicySpec> {
  const body = bareBody.extend({
    strategy: strategy.describe("atomic takes or leaves this policy whole; merge goes limit by limit."),
  });
  return bareBody.extend({
    targetRef: targetAmong(routeKinds),
    defaults: body.optional().describe("Limits that a more specific policy can replace."),
    overrides: body.optional().describe("Limits that replace those of more specific policies."),
  });
}

function hasLimits(candidate: PolicyBody): boolean {
  return Object.keys(candidate.limits ?? {}).length > 0;
}

const needsLimits = (field: "defaults" | "overrides") => ({
  cel: `!has(self.${field}) || (has(self.${field}.limits) && self.${field}.limits.size() != 0)`,
  holds: (spec: PolicySpec) => !spec[field] || hasLimits(spec[field]),
  message: `At least one spec.${field}.limits must be defined`,
});

const specFor = (body: typeof requestBody, ...routeKinds: string[]): z.ZodType<PolicySpec> =>
  withRules(uncheckedSpec(body, routeKinds), [
    exclusive("defaults", ["limits"], "Implicit and explicit defaults"),
    exclusive("defaults", ["overrides"], "Overrides and explicit defaults"),
    exclusive("overrides", ["limits"], "Overrides and implicit defaults"),
    {
      cel: "has(self.defaults) || has(self.overrides) || (has(self.limits) && self.limits.size() != 0)",
      holds: (spec) => Boolean(spec.defaults ?? spec.overrides) || hasLimits(spec),
      message: "At least one spec.limits must be defined",
    },
    needsLimits("defaults"),
    needsLimits("overrides"),
  ]);

export const policySpec = specFor(requestBody, "HTTPRoute", "GRPCRoute");
export const tokenPolicySpec = specFor(tokenBody, "HTTPRoute");

export function countsTokens({ kind }: Pick<Kind, "kind">): boolean {
  return kind === kinds.TokenRateLimitPolicy.kind;
}
