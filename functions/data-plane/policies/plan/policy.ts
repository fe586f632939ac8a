// Expands a PlanPolicy into a RateLimitPolicy with a limit for each tier, and the auth rule that names a caller's tier.
import * as z from "zod";
import { kinds } from "../../../../shared/api/kinds.ts";
import { type Plan, planPolicySpec } from "../../../../shared/api/kuadrant/extension-policies.ts";
import type { PolicyLimit } from "../../../../shared/api/kuadrant/rate-limit-policy.ts";
import { controllerReference, isControlledBy, type KubeObject, refTo } from "../../../../shared/api/object.ts";
import { parseObject } from "../../../../shared/api/parse.ts";
import { newProblem, type Problem } from "../../../../shared/api/problem.ts";
import { celString } from "../../../../shared/cel/syntax.ts";
import { namedTarget, objectNode } from "../../../../shared/gateway-api/attachment.ts";
import type { NodeId } from "../../../../shared/gateway-api/graph.ts";
import { MODE, modeOf } from "../../../../shared/kuadrant/mode.ts";
import { createOrUpdate, type Write } from "../../../../shared/kube/writes.ts";
import { unlessEmpty } from "../../../../shared/util/collections.ts";
import { type JsonRecord, sameJson, withField } from "../../../../shared/util/json.ts";
import { badExpression } from "../../expressions/check.ts";
import { modeProblem, readLimitPolicy } from "../rate-limit/policy.ts";
import { predicateProblem, tierExpression } from "./tier-expression.ts";

/** The success filter that holds the tier. Limits read it as `auth.kuadrant.plan`. */
export const TIER_FILTER = "kuadrant";

const WINDOWS = [
  ["daily", "24h"],
  ["weekly", "168h"],
  ["monthly", "730h"],
  ["yearly", "8760h"],
] as const;

export interface PlanPolicy {
  object: KubeObject;
  /** The gateway or route. A `sectionName` narrows only the limits. */
  target: NodeId;
  plans: Plan[];
  /** While it has any, what it gave before stays as it is. */
  faults: Problem[];
  /** Its RateLimitPolicy as that is stored. */
  limitPolicy: KubeObject | undefined;
  /** Set while the stored RateLimitPolicy is not this policy's expansion. */
  write?: Write;
  /** The tiers of the same expansion as `limitPolicy`. Undefined while that is out of date, and the stored tiers stay. */
  tierRule?: JsonRecord;
}

const policySchema = z.object({ spec: planPolicySpec });

/** `namesake` is the stored RateLimitPolicy of the same name. */
export function expandPlanPolicy(object: KubeObject, namesake: KubeObject | undefined): PlanPolicy {
  const { namespace, name } = object.metadata;
  const limitPolicy = namesake && isControlledBy(namesake, object) ? namesake : undefined;
  const { value, problem = modeProblem(object) } = parseObject(policySchema, object);
  const { plans = [], targetRef } = value?.spec ?? {};
  const policy = { object, target: objectNode(namedTarget(object) ?? ""), plans, limitPolicy };
  if (problem) return { ...policy, faults: [problem] };
  if (namesake && !limitPolicy) {
    return { ...policy, faults: [newProblem(object, "NotOwned", `RateLimitPolicy ${name} belongs to someone else`)] };
  }

  const ref = refTo(kinds.RateLimitPolicy, namespace, name);
  const fresh = { ...ref, metadata: { ...ref.metadata, ownerReferences: [controllerReference(object)] } };
  const limits = Object.fromEntries(plans.map((plan) => [plan.tier, limitOf(plan)]));
  const withSpec = { ...(limitPolicy ?? fresh), spec: { targetRef, limits } };
  const desired = withField(withSpec, ["metadata", "annotations", MODE], modeOf(object));
  const faults = plans.flatMap(({ predicate }, index) => {
    const reason = predicateProblem(predicate);
    return reason ? badExpression(object, ["spec", "plans", index, "predicate"], reason) : [];
  });
  const refusal = readLimitPolicy(desired).problem;
  if (refusal) faults.push({ ...refusal, object, field: ["spec", "plans"] });
  if (faults.length > 0) return { ...policy, faults };

  if (!sameJson(limitPolicy, desired)) return { ...policy, faults, write: createOrUpdate(limitPolicy, desired) };
  const json = { properties: { plan: { expression: tierExpression(plans) } } };
  return { ...policy, faults, tierRule: { json, metrics: false, priority: 0 } };
}

function limitOf({ tier, limits = {} }: Plan): PolicyLimit {
  const periodic = WINDOWS.flatMap(([period, window]) => {
    const limit = limits[period];
    return limit === undefined ? [] : { limit, window };
  });
  const when = [{ predicate: `auth.${TIER_FILTER}.plan == ${celString(tier, '"')}` }];
  return { when, rates: unlessEmpty([...periodic, ...(limits.custom ?? [])]) };
}
