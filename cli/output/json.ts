// The shapes of `-o json`. Scripts rely on them, so fields may be added, but not renamed or removed.

import type { Auth, Difference, Limit, RuleState } from "../../functions/data-plane/inspect.ts";
import { AUTHENTICATION, AUTHORIZATION, ruleIdOf, rulesIn } from "../../functions/data-plane/inspect.ts";
import type { CheckChange, DeclaredCheck } from "../../functions/gates/inspect.ts";
import { conditionsOf } from "../../shared/api/conditions.ts";
import { formatRef, type KubeObject } from "../../shared/api/object.ts";
import { listenerId } from "../../shared/gateway-api/graph.ts";
import { isReconciled } from "../../shared/kuadrant/mode.ts";
import type { JsonRecord } from "../../shared/util/json.ts";
import type { Comparison } from "../preview/comparison.ts";
import { methodOf } from "./auth.ts";

export function limitJson({
  name,
  sources,
  isShadow,
  unit,
  rates,
  counters,
  predicates,
  unexported,
}: Limit): JsonRecord {
  const mode = isShadow ? "shadow" : "enforce";
  return { name, policy: formatRef(sources[0]), mode, unit, rates, counters, when: predicates, unexported };
}

function authJson({ sources, when, rules }: Auth): JsonRecord {
  const rulesJson = (family: string[]): unknown =>
    rulesIn(family, rules).map((rule) => ({ name: rule.name, method: methodOf(rule) }));
  return {
    policies: sources.map(formatRef),
    when: when?.predicates ?? [],
    authentication: rulesJson(AUTHENTICATION),
    authorization: rulesJson(AUTHORIZATION),
    deniesAll: !rules,
  };
}

function checkJson({ list, definition, isBlocking, content }: DeclaredCheck): JsonRecord {
  return { name: definition, phase: list, blocks: isBlocking, definition: content };
}

function differenceJson(difference: Difference | CheckChange): JsonRecord {
  const { change, subject } = difference;
  const sides = <Side>(
    { before, after }: { before?: Side; after?: Side },
    toJson: (side: Side) => JsonRecord,
  ): JsonRecord => ({
    change,
    subject,
    before: before && toJson(before),
    after: after && toJson(after),
  });
  switch (difference.subject) {
    case "limit":
      return sides(difference, limitJson);
    case "auth":
      return sides(difference, authJson);
    case "authRule":
      return sides(difference, ({ family, name, source, value }) => ({
        name,
        family: family.join("."),
        policy: formatRef(source),
        value,
      }));
    case "check":
      return sides(difference, checkJson);
  }
}

/** `differences` go from what is stored, as `before`, to what the policies ask for. */
export function ruleJson({ pathPlan: { path }, stored, differences, causes }: RuleState): JsonRecord {
  return {
    rule: ruleIdOf(path),
    listener: listenerId(path.listener),
    auth: stored.auth ? authJson(stored.auth) : null,
    limits: stored.limits.map(limitJson),
    differences: differences.map(differenceJson),
    causes: differences.length > 0 ? causes : [],
  };
}

export function policyJson(policy: KubeObject): JsonRecord {
  const conditions = conditionsOf(policy).map(({ type, status, reason, message }) => ({
    type,
    status,
    reason,
    message,
  }));
  return { policy: formatRef(policy), conditions, isStatusCurrent: isReconciled(policy) };
}

export function comparisonJson({ rules, workloads, findings }: Comparison): JsonRecord {
  return {
    rules: rules.map(({ differences, paths, ...rule }) => ({ ...rule, changes: differences.map(differenceJson) })),
    workloads: workloads.map(({ differences, ...workload }) => ({
      ...workload,
      changes: differences.map(differenceJson),
    })),
    findings,
  };
}
