// The shapes of `-o json`. Scripts rely on them, so fields may be added, but not renamed or removed.

import {
  AUTHENTICATION,
  AUTHORIZATION,
  type Auth,
  type Limit,
  placeOf,
  type RuleState,
  ruleIdOf,
  rulesIn,
  spansRoutes,
} from "../../functions/data-plane/inspect.ts";
import type { DeclaredCheck } from "../../functions/gates/inspect.ts";
import { conditionsOf } from "../../shared/api/conditions.ts";
import { formatRef, type KubeObject } from "../../shared/api/object.ts";
import { listenerId } from "../../shared/gateway-api/graph.ts";
import type { HttpRequest } from "../../shared/gateway-api/matches.ts";
import { isReconciled } from "../../shared/kuadrant/mode.ts";
import type { JsonRecord } from "../../shared/util/json.ts";
import { type AnyDifference, type Comparison, verdictOf } from "../review/changes.ts";
import { methodOf } from "./auth.ts";
import { asSent } from "./wording.ts";

export function limitJson(limit: Limit): JsonRecord {
  const { name, sources, isShadow, unit, rates, counters, predicates, usagePointers, unexported } = limit;
  const scope = spansRoutes(limit) ? "policy" : "route";
  const mode = isShadow ? "shadow" : "enforce";
  return {
    name,
    policy: formatRef(sources[0]),
    mode,
    scope,
    unit,
    rates,
    counters,
    when: predicates,
    usagePointers,
    unexported,
  };
}

function authJson({ sources, when, rules }: Auth): JsonRecord {
  const rulesJson = (family: string[]): unknown =>
    rulesIn(family, rules).map((rule) => ({
      name: rule.name,
      method: methodOf(rule),
      credential: family === AUTHENTICATION ? placeOf(rule) : undefined,
    }));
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

/** As the `request` of a test. */
function requestJson(request: HttpRequest): JsonRecord {
  const { url, headers } = asSent(request);
  return { method: request.method, url, headers: Object.fromEntries(headers) };
}

function differenceJson(difference: AnyDifference): JsonRecord {
  const { change, subject, isUncertain } = difference;
  const request = "example" in difference && difference.example;
  const sides = <Side>(
    { before, after }: { before?: Side; after?: Side },
    toJson: (side: Side) => JsonRecord,
  ): JsonRecord => ({
    change,
    isUncertain,
    subject,
    request: request ? requestJson(request) : undefined,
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
    case "tier":
      return sides(difference, ({ tier, predicate, source }) => ({ name: tier, predicate, policy: formatRef(source) }));
    case "field":
      return { ...difference };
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
    differences: differences.map((one) => ({ ...differenceJson(one), request: undefined })),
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

export function comparisonJson(comparison: Comparison): JsonRecord {
  const { rules, workloads, unread, findings, losses } = comparison;
  const changesOf = (differences: AnyDifference[], hasRequests = true): JsonRecord[] =>
    differences.map((one) => {
      const { id, reason } = losses.get(one) ?? {};
      return { ...differenceJson(one), ...(!hasRequests && { request: undefined }), id, accepted: reason };
    });
  return {
    verdict: verdictOf(comparison),
    rules: rules.map(({ differences, paths, otherPaths, ...rule }) => ({
      ...rule,
      changes: changesOf(differences, paths.length > 0),
    })),
    workloads: workloads.map(({ differences, ...workload }) => ({ ...workload, changes: changesOf(differences) })),
    unread,
    findings,
  };
}
