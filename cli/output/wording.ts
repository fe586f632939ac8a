// How limits and verdicts are put to people.
import type { PolicyLimit } from "../../functions/data-plane/policies.ts";
import { conditionsOf, findCondition } from "../../shared/api/conditions.ts";
import { countsTokens } from "../../shared/api/kuadrant/rate-limit-policy.ts";
import type { KubeObject } from "../../shared/api/object.ts";
import { present } from "../../shared/util/collections.ts";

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

/** Such as `per-user: 5 per 10s, for each source.address, if request.method == 'GET'`. */
export function describeLimit({ source, name, rates, counters, when }: PolicyLimit, guard: string[] = []): string {
  const conditions = [...guard, ...when];
  const parts = present([
    rates.map(({ limit, window }) => `${limit}${countsTokens(source) ? " tokens" : ""} per ${window}`).join(" and ") ||
      "no rates",
    counters.length > 0 && `for each ${counters.map(oneLine).join(" and ")}`,
    conditions.length > 0 && `if ${conditions.map(oneLine).join(" and ")}`,
  ]);
  return `${name}: ${parts.join(", ")}`;
}

export function describeVerdict(policy: KubeObject): string {
  const conditions = conditionsOf(policy);
  const verdict = findCondition(conditions, "Enforced") ?? findCondition(conditions, "Accepted");
  if (!verdict) return "no verdict";
  if (verdict.status === "True") return verdict.message?.includes("partially") ? "Enforced in part" : verdict.type;
  return `not ${verdict.type.toLowerCase()} (${verdict.reason}): ${verdict.message}`;
}
