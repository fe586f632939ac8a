// The fields that Kuadrant's kinds of policy have in common.
import * as z from "zod";
import { present } from "../../util/collections.ts";
import type { JsonRecord } from "../../util/json.ts";
import { conditionsSchema } from "../conditions.ts";
import { int64, type Rule, withRules } from "../fields.ts";
import { GATEWAY_API_GROUP } from "../kinds.ts";

export const predicates = z.array(z.object({ predicate: z.string().min(1) }));

export const strategy = z.enum(["atomic", "merge"]).default("atomic");

const objectName = z.string().min(1).max(253);

export const targetRef = z.object({
  group: z.string().max(253),
  kind: z.string().max(63),
  name: objectName,
  sectionName: objectName
    .regex(/^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$/)
    .optional()
    .describe("A listener of the Gateway, or a rule of the route."),
});

/** A Gateway is always allowed. `listed` is the part of the message that stands before it. */
export function targetAmong(
  routeKinds: string[],
  listed = `values are '${routeKinds.join("', '")}' and`,
): typeof targetRef {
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
      message: `Invalid targetRef.kind. The only supported ${listed} 'Gateway'`,
    },
  ]).describe(`A Gateway${routeKinds.length > 0 ? " or route" : ""} in this namespace.`);
}

export const anyTarget = targetAmong(["HTTPRoute", "GRPCRoute"], "values are 'HTTPRoute', 'GRPCRoute', and");

export const gatewayTarget = targetAmong([], "values are");

export function exclusive(field: string, others: string[], subject: string): Rule<JsonRecord> {
  return {
    cel: `!has(self.${field}) || ${others.map((other) => `!has(self.${other})`).join(" && ")}`,
    holds: (spec) => !spec[field] || others.every((other) => !spec[other]),
    message: `${subject} are mutually exclusive`,
  };
}

/** The part of a spec that holds its rules, and the field of that part. */
export function bodyOf<Body>(spec: Body & { defaults?: Body; overrides?: Body }): { body: Body; field: string[] } {
  const explicit = (["defaults", "overrides"] as const).find((name) => spec[name]);
  return { body: (explicit && spec[explicit]) ?? spec, field: present(["spec", explicit]) };
}

export const policyStatus = z.object({ observedGeneration: int64, conditions: conditionsSchema }).partial();
