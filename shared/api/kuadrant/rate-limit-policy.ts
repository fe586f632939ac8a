import * as z from "zod";
import { conditionsSchema } from "../conditions.ts";
import { int64, withRules } from "../fields.ts";
import { GATEWAY_API_GROUP, type Kind, kinds } from "../kinds.ts";

const when = z.array(z.object({ predicate: z.string().min(1) })).describe("CEL. All must hold for a request to count.");

const rate = z.object({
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
  strategy: z
    .enum(["atomic", "merge"])
    .default("atomic")
    .describe("atomic takes or leaves this policy whole; merge goes limit by limit."),
});

export type PolicyBody = z.infer<typeof bareBody>;
export type PolicyLimit = z.infer<typeof limit>;
export type Rate = z.infer<typeof rate>;

const objectName = z.string().min(1).max(253);

const targetRef = z.object({
  group: z.string().max(253),
  kind: z.string().max(63),
  name: objectName,
  sectionName: objectName
    .regex(/^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$/)
    .optional()
    .describe("A listener of the Gateway, or a rule of the route."),
});

function targetAmong(routeKinds: string[]): typeof targetRef {
  const allowed = ["Gateway", ...routeKinds];
  return withRules(targetRef, [
    {
      cel: `self.group == '${GATEWAY_API_GROUP}'`,
      holds: ({ group }) => group === GATEWAY_API_GROUP,
      message: `Invalid targetRef.group. The only supported value is '${GATEWAY_API_GROUP}'`,
    },
    {
      cel: `self.kind in ${JSON.stringify(allowed)}`,
      holds: ({ kind }) => allowed.includes(kind),
      message: `Invalid targetRef.kind. The only supported values are '${routeKinds.join("', '")}' and 'Gateway'`,
    },
  ]).describe("A Gateway or route in this namespace.");
}

const uncheckedSpec = bareBody.extend({
  targetRef,
  defaults: body.optional().describe("Limits that a more specific policy can replace."),
  overrides: body.optional().describe("Limits that replace those of more specific policies."),
});

export type PolicySpec = z.infer<typeof uncheckedSpec>;

function hasLimits(candidate: PolicyBody): boolean {
  return Object.keys(candidate.limits ?? {}).length > 0;
}

const exclusive = (first: keyof PolicySpec, second: keyof PolicySpec, subject: string) => ({
  cel: `!has(self.${first}) || !has(self.${second})`,
  holds: (spec: PolicySpec) => !spec[first] || !spec[second],
  message: `${subject} are mutually exclusive`,
});

const needsLimits = (field: "defaults" | "overrides") => ({
  cel: `!has(self.${field}) || (has(self.${field}.limits) && self.${field}.limits.size() != 0)`,
  holds: (spec: PolicySpec) => !spec[field] || hasLimits(spec[field]),
  message: `At least one spec.${field}.limits must be defined`,
});

const specFor = (...routeKinds: string[]): typeof uncheckedSpec =>
  withRules(uncheckedSpec.extend({ targetRef: targetAmong(routeKinds) }), [
    exclusive("defaults", "limits", "Implicit and explicit defaults"),
    exclusive("defaults", "overrides", "Overrides and explicit defaults"),
    exclusive("overrides", "limits", "Overrides and implicit defaults"),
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

export const policyStatus = z.object({ observedGeneration: int64, conditions: conditionsSchema }).partial();
