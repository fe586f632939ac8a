import * as z from "zod";
import { int64, withRules } from "../fields.ts";
import { type Kind, kinds } from "../kinds.ts";
import { exclusive, predicates, strategy, targetAmong, targetRef } from "./policy.ts";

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

const bareBody = z.object({ limits: z.record(z.string(), limit).describe("Limits by name."), when }).partial();

const body = bareBody.extend({
  strategy: strategy.describe("atomic takes or leaves this policy whole; merge goes limit by limit."),
});

export type PolicyBody = z.infer<typeof bareBody>;
export type PolicyLimit = z.infer<typeof limit>;
export type Rate = z.infer<typeof rate>;

const uncheckedSpec = bareBody.extend({
  targetRef,
  defaults: body.optional().describe("Limits that a more specific policy can replace."),
  overrides: body.optional().describe("Limits that replace those of more specific policies."),
});

type PolicySpec = z.infer<typeof uncheckedSpec>;

function hasLimits(candidate: PolicyBody): boolean {
  return Object.keys(candidate.limits ?? {}).length > 0;
}

const needsLimits = (field: "defaults" | "overrides") => ({
  cel: `!has(self.${field}) || (has(self.${field}.limits) && self.${field}.limits.size() != 0)`,
  holds: (spec: PolicySpec) => !spec[field] || hasLimits(spec[field]),
  message: `At least one spec.${field}.limits must be defined`,
});

const specFor = (...routeKinds: string[]): typeof uncheckedSpec =>
  withRules(uncheckedSpec.extend({ targetRef: targetAmong(routeKinds) }), [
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

export const policySpec = specFor("HTTPRoute", "GRPCRoute");
export const tokenPolicySpec = specFor("HTTPRoute");

export function countsTokens({ kind }: Pick<Kind, "kind">): boolean {
  return kind === kinds.TokenRateLimitPolicy.kind;
}
