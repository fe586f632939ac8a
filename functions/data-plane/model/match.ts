// What can be told about a rule's match without evaluating it.
import type { Predicate, RuleConfig } from "./config.ts";

/** The predicates that come from the route's match. */
export function ofRoute(match: Predicate[]): Predicate[] {
  return match.filter(({ type }) => type !== "Listener");
}

export function areSamePredicates(left: Predicate[], right: Predicate[]): boolean {
  return left.length === right.length && left.every(({ cel }, index) => cel === right[index]?.cel);
}

/** How the path of every request that meets the match must start. */
export function pathStartOf(match: Predicate[]): string {
  return match.flatMap((predicate) => ("path" in predicate ? predicate.path : []))[0] ?? "";
}

/** False only if their paths keep any request from meeting both. */
export function mayOverlap(left: Predicate[], right: Predicate[]): boolean {
  const [one = "", other = ""] = [left, right].map((match) => pathStartOf(match).replace(/\/?$/, "/"));
  return one.startsWith(other) || other.startsWith(one);
}

/** Whether a rule takes every request that meets a route's match. False if that cannot be told. */
export function takesAll(rule: RuleConfig, match: Predicate[]): boolean {
  const isImplied = (predicate: Predicate): boolean =>
    predicate.type === "HeaderScan" ||
    (predicate.type === "StringPrefix" && pathStartOf(match).startsWith(predicate.path.replace(/\/$/, ""))) ||
    match.some(({ cel }) => cel === predicate.cel);
  return ofRoute(rule.match).every(isImplied);
}
