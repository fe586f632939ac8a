// A PlanPolicy becomes two things: a rule in AuthConfigs that names each caller's tier, and a RateLimitPolicy for the tiers.
import * as z from "zod";
import { kinds } from "../../../shared/api/kinds.ts";
import { type Plan, planPolicySpec } from "../../../shared/api/kuadrant/extension-policies.ts";
import type { PolicyLimit } from "../../../shared/api/kuadrant/rate-limit-policy.ts";
import {
  ageKey,
  controllerReference,
  formatRef,
  isControlledBy,
  isTerminating,
  type KubeObject,
  refTo,
} from "../../../shared/api/object.ts";
import { parseObject } from "../../../shared/api/parse.ts";
import { newProblem, type Problem } from "../../../shared/api/problem.ts";
import { celString } from "../../../shared/cel/syntax.ts";
import { namedTarget, objectNode } from "../../../shared/gateway-api/attachment.ts";
import { type NodeId, nodeId } from "../../../shared/gateway-api/graph.ts";
import type { Path } from "../../../shared/gateway-api/paths.ts";
import { isShadow, MODE, modeOf } from "../../../shared/kuadrant/mode.ts";
import type { Cache } from "../../../shared/kube/cache.ts";
import { createOrUpdate, type Write } from "../../../shared/kube/writes.ts";
import { indexBy, sortBy, unlessEmpty } from "../../../shared/util/collections.ts";
import { fieldAt, type JsonRecord, sameJson, withField } from "../../../shared/util/json.ts";
import { FILTERS } from "../auth/policy.ts";
import { badExpression } from "../expressions/check.ts";
import { modeProblem, readPolicy } from "../rate-limit/policy.ts";
import type { Snapshot } from "../snapshot.ts";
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
  write?: Write;
  tierRule?: JsonRecord;
}

export interface Tiers {
  policies: PlanPolicy[];
  /** The policy that names the tiers on a path. */
  policyOn(path: Path): PlanPolicy | undefined;
}

const policySchema = z.object({ spec: planPolicySpec });

export function planTiers({ planPolicies, policies: others }: Snapshot, cache: Cache): Tiers {
  const namesakes = indexBy(planPolicies.length > 0 ? others : [], formatRef);
  const live = sortBy(planPolicies, ageKey).filter((object) => !isTerminating(object));
  const policies = live.map((object) =>
    cache.memo(readPlanPolicy, object, namesakes.get(formatRef({ ...object, ...kinds.RateLimitPolicy }))),
  );
  // The newest on an object wins, as its limits do. One that has never been usable displaces no other.
  const contenders = policies.filter(({ faults, limitPolicy }) => faults.length === 0 || limitPolicy);
  // One in shadow mode names the tiers only where no enforced one does.
  const byTargets = [false, true].map((inShadow) =>
    indexBy(
      contenders.filter(({ object }) => isShadow(object) === inShadow),
      ({ target }) => target,
    ),
  );
  const policyOn = ({ route, gateway }: Path): PlanPolicy | undefined =>
    contenders.length > 0
      ? byTargets.map((one) => one.get(nodeId(route.object)) ?? one.get(nodeId(gateway.object))).find(Boolean)
      : undefined;
  return { policies, policyOn };
}

/** What an AuthConfig should have as its filter `kuadrant`. */
export function tierRuleOf(policy: PlanPolicy | undefined, authConfig: KubeObject | undefined): unknown {
  return policy && (policy.tierRule ?? fieldAt(authConfig?.spec, [...FILTERS, TIER_FILTER]));
}

function readPlanPolicy(object: KubeObject, namesake: KubeObject | undefined): PlanPolicy {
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
  const refusal = readPolicy(desired).problem;
  if (refusal) faults.push({ ...refusal, object, field: ["spec", "plans"] });
  if (faults.length > 0) return { ...policy, faults };

  const tierRule = {
    json: { properties: { plan: { expression: tierExpression(plans) } } },
    metrics: false,
    priority: 0,
  };
  const write = sameJson(limitPolicy, desired) ? undefined : createOrUpdate(limitPolicy, desired);
  return { ...policy, faults, write, tierRule };
}

function limitOf({ tier, limits = {} }: Plan): PolicyLimit {
  const periodic = WINDOWS.flatMap(([period, window]) => {
    const limit = limits[period];
    return limit === undefined ? [] : { limit, window };
  });
  const when = [{ predicate: `auth.${TIER_FILTER}.plan == ${celString(tier, '"')}` }];
  return { when, rates: unlessEmpty([...periodic, ...(limits.custom ?? [])]) };
}
