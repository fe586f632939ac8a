// How the commands put limits, paths and statuses into words.
import type { Decisions, GuardedLimit, LimitDecision } from "../../functions/data-plane/inspect.ts";
import { conditionsOf, findCondition } from "../../shared/api/conditions.ts";
import type { Plan } from "../../shared/api/kuadrant/extension-policies.ts";
import { countsTokens } from "../../shared/api/kuadrant/rate-limit-policy.ts";
import { formatRef, type KubeObject } from "../../shared/api/object.ts";
import { listenerId, nodeId } from "../../shared/gateway-api/graph.ts";
import type { Path } from "../../shared/gateway-api/paths.ts";
import { present } from "../../shared/util/collections.ts";
import { stringifyJson } from "../../shared/util/json.ts";

export function indented(lines: string[]): string[] {
  return lines.map((line) => `  ${line}`);
}

export function section(title: string, lines: string[]): string[] {
  return lines.length > 0 ? [title, ...indented(lines)] : [];
}

export function count({ length }: unknown[], noun: string): string {
  return `${length} ${noun}${length === 1 ? "" : "s"}`;
}

export function oneLine(expression: string): string {
  return expression.trim().replace(/\s*\n\s*/g, " ");
}

/** Such as `request.method is "GET"`. */
export function describeValue({ expression, value }: { expression: string; value: unknown }): string {
  return `${oneLine(expression)} ${value === undefined ? "cannot be told from this request" : `is ${stringifyJson(value)}`}`;
}

/** Such as `per-user: 5 per 10s, for each source.address, if request.method == 'GET'`. */
export function describeLimit({ source, name, rates, counters, predicates }: GuardedLimit): string {
  const parts = present([
    rates.map(({ limit, window }) => `${limit}${countsTokens(source) ? " tokens" : ""} per ${window}`).join(" and ") ||
      "no rates",
    counters.length > 0 && `for each ${counters.map(oneLine).join(" and ")}`,
    predicates.length > 0 && `if ${predicates.map(oneLine).join(" and ")}`,
  ]);
  return `${name}: ${parts.join(", ")}`;
}

export function describeTiers(plans: Plan[]): string[] {
  return plans.map(({ tier, predicate }) => `${tier}: ${oneLine(predicate)}`);
}

const RIVALRIES = { overrides: "which overrides", newer: "which is newer", moreSpecific: "which is more specific" };

/** Such as `lost to RateLimitPolicy shop/p, which is more specific`. */
export function describeOutcome({ outcome, lostTo }: Omit<LimitDecision, "limit">, winning = "counts"): string {
  if (outcome === "won") return winning;
  if (outcome === "unmerged") return "is part of policies that are too large to work out";
  return `lost to ${lostTo.map(({ policy, because }) => `${formatRef(policy)}, ${RIVALRIES[because]}`).join(", and to ")}`;
}

/** Such as `HTTPRoute shop/toys#admin on Gateway infra/gw#https`. */
export function describePath({ listener, route, ruleIndex }: Path): string {
  return `${nodeId(route.object, route.ruleNames[ruleIndex])} on ${listenerId(listener)}`;
}

export function describeStatus(policy: KubeObject, decisions?: Decisions): string {
  const conditions = conditionsOf(policy);
  const condition = findCondition(conditions, "Enforced") ?? findCondition(conditions, "Accepted");
  if (!condition) return "no verdict";
  const { type, status, reason, message } = condition;
  if (status !== "True") return `not ${type.toLowerCase()} (${reason}): ${message}`;
  const caveats = conditions.filter((one) => one.status === "False").map((one) => one.message);
  const extent = type === "Enforced" && decisions?.displaced.has(formatRef(policy)) ? "Enforced in part" : type;
  return caveats.length > 0 ? `${extent}, but ${caveats.join("; ")}` : extent;
}
