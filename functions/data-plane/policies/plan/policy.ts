// Expands a PlanPolicy into a RateLimitPolicy with a limit for each tier, and the auth rule that names a caller's tier.

import * as z from "zod";
import { kinds } from "../../../../shared/api/kinds.ts";
import { type Plan, planPolicySpec } from "../../../../shared/api/kuadrant/extension-policies.ts";
import type { PolicyLimit } from "../../../../shared/api/kuadrant/rate-limit-policy.ts";
import { controllerOf, type KubeObject, refTo, withController } from "../../../../shared/api/object.ts";
import { parseObject } from "../../../../shared/api/parse.ts";
import { fieldProblem, newProblem, type Problem, TOO_LARGE } from "../../../../shared/api/problem.ts";
import { celString } from "../../../../shared/cel/syntax.ts";
import { MODE, modeOf } from "../../../../shared/kuadrant/mode.ts";
import { SCOPE, TIER_COUNTER } from "../../../../shared/kuadrant/names.ts";
import { createOrUpdate, update, type Write } from "../../../../shared/kube/writes.ts";
import { unlessEmpty } from "../../../../shared/util/collections.ts";
import { fieldAt, recordAt, sameJson, withField } from "../../../../shared/util/json.ts";
import { refusalByAuthorino } from "../../expressions/authorino.ts";
import { badExpression } from "../../expressions/check.ts";
import type { AuthRule } from "../../model/config.ts";
import { choiceProblem, modeProblem, readLimitPolicy, scopeProblem } from "../rate-limit/policy.ts";
import { TIER_FILTER, tierFilters } from "./tier-filters.ts";

/** Authorino tests every tier for every request. */
const MOST_TIERS = 100;

const WINDOWS = [
  ["daily", "24h"],
  ["weekly", "168h"],
  ["monthly", "730h"],
  ["yearly", "8760h"],
] as const;

export interface PlanPolicy {
  object: KubeObject;
  plans: Plan[];
  /** While it has any, what it gave before stays as it is. */
  faults: Problem[];
  /** Its RateLimitPolicy as that is stored. */
  limitPolicy: KubeObject | undefined;
  /** Set while the stored RateLimitPolicy is not this policy's expansion. */
  write?: Write;
  /** The tiers of the same expansion as `limitPolicy`. Undefined while that is out of date, and the stored tiers stay. */
  tierFilters?: AuthRule[];
}

const policySchema = z.object({ spec: planPolicySpec });

/** `namesake` is the stored RateLimitPolicy of the same name. */
export function expandPlanPolicy(object: KubeObject, namesake: KubeObject | undefined): PlanPolicy {
  const { namespace, name } = object.metadata;
  const limitPolicy = namesake && belongsTo(object, namesake) ? namesake : undefined;
  const { value, problem = annotationProblem(object) } = parseObject(policySchema, object);
  const { plans = [], targetRef } = value?.spec ?? {};
  const policy = { object, plans, limitPolicy };
  const inMode = (limits: KubeObject): KubeObject =>
    withField(limits, ["metadata", "annotations", MODE], modeOf(object));
  // Shadow mode is how a team stops a policy from refusing requests, so it works on a faulty one too.
  const faulty = (faults: Problem[]): PlanPolicy => {
    const switches = limitPolicy && !modeProblem(object) && modeOf(limitPolicy) !== modeOf(object);
    return { ...policy, faults, write: switches ? update(limitPolicy, inMode(limitPolicy)) : undefined };
  };
  if (problem) return faulty([problem]);
  if (namesake && !limitPolicy)
    return faulty([newProblem(object, "NotOwned", `RateLimitPolicy ${name} belongs to someone else`)]);
  if (plans.length > MOST_TIERS)
    return faulty([
      fieldProblem(object, ["spec", "plans"], TOO_LARGE, `${plans.length} tiers are over the limit of ${MOST_TIERS}`),
    ]);

  const isShared = object.metadata.annotations?.[TIER_COUNTER] === "shared";
  const limits = Object.fromEntries(plans.map((plan) => [plan.tier, limitOf(plan, isShared)]));
  const base = limitPolicy ?? { ...refTo(kinds.RateLimitPolicy, namespace, name) };
  const scoped = withField(base, ["metadata", "annotations", SCOPE], object.metadata.annotations?.[SCOPE]);
  const desired = inMode({ ...withController(object, scoped), spec: { targetRef, limits } });
  const faults = plans.flatMap(({ predicate }, index) => {
    const reason = refusalByAuthorino(predicate);
    return reason ? badExpression(object, ["spec", "plans", index, "predicate"], reason) : [];
  });
  const refusal = readLimitPolicy(desired).problem;
  if (refusal) faults.push({ ...refusal, object, field: ["spec", "plans"] });
  if (faults.length > 0) return faulty(faults);
  if (!sameJson(limitPolicy, desired)) return { ...policy, faults, write: createOrUpdate(limitPolicy, desired) };
  return { ...policy, faults, tierFilters: tierFilters(plans, object) };
}

/** A restore, or a deletion with `--cascade=orphan`, leaves a plan's RateLimitPolicy with a stale owner or with none. */
function belongsTo(plan: KubeObject, limitPolicy: KubeObject): boolean {
  const owner = controllerOf(limitPolicy);
  if (owner) return owner.kind === plan.kind && owner.name === plan.metadata.name;
  const limits = Object.entries(recordAt(limitPolicy, ["spec", "limits"]));
  return limits.length > 0 && limits.every(([tier, limit]) => sameJson(fieldAt(limit, ["when"]), whenIn(tier)));
}

function annotationProblem(plan: KubeObject): Problem | undefined {
  return modeProblem(plan) ?? scopeProblem(plan) ?? choiceProblem(plan, TIER_COUNTER, ["caller", "shared"]);
}

function whenIn(tier: string): PolicyLimit["when"] {
  return [{ predicate: `auth.${TIER_FILTER}.plan == ${celString(tier, '"')}` }];
}

function limitOf({ tier, limits = {} }: Plan, isShared: boolean): PolicyLimit {
  const periodic = WINDOWS.flatMap(([period, window]) => {
    const limit = limits[period];
    return limit === undefined ? [] : { limit, window };
  });
  const counters = isShared ? undefined : [{ expression: `auth.${TIER_FILTER}.caller` }];
  return { when: whenIn(tier), counters, rates: unlessEmpty([...periodic, ...(limits.custom ?? [])]) };
}
