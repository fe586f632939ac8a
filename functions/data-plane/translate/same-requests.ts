// A rule's name follows its position, which an insert or a removal changes. So stored rules are found by their requests.
import type { Auth, Predicate, RuleConfig } from "../model/config.ts";
import { authNamesOf, routeIdOf, ruleNameOf } from "../model/identity.ts";
import { areSamePredicates, ofRoute, pathStartOf, takesAll } from "../model/match.ts";
import type { StoredGateway } from "../output/stored-gateway.ts";
import { NEVER } from "../output/wasm/predicates.ts";
import { type CompiledMatch, matchesOn } from "./matches.ts";
import type { PathPlan } from "./plan.ts";

/** The stored rules that may be those of the path's route. */
export function storedRulesNear(
  { path, authName }: Pick<PathPlan, "path" | "authName">,
  stored: StoredGateway,
): RuleConfig[] {
  // Kuadrant names the route only in a rule that has limits.
  const unnamed = stored.rulesByAuth
    .get(authName ?? authNamesOf(path).usual)
    ?.filter(({ name, routes }) => name && routes.length === 0);
  return [...(stored.rulesByRoute.get(routeIdOf(path)) ?? []), ...(unnamed ?? [])];
}

/** The rule that took the requests of this match, even under another name or hostname. */
export function storedRuleFor(match: CompiledMatch, rules: RuleConfig[]): RuleConfig | undefined {
  const { predicates, hostname } = match;
  const name = ruleNameOf(match);
  const pathOf = (some: Predicate[]): string => pathStartOf(some).replace(/\/$/, "");
  const same = rules.filter((rule) => hasSameMatch(rule, match) || (rule.name === name && takesNoRequest(rule)));
  const taking =
    same.length > 0 || !predicates
      ? same
      : rules.filter((rule) => pathOf(rule.match) === pathOf(predicates) && takesAll(rule, predicates));
  return (
    taking.find((rule) => rule.name === name) ?? taking.find((rule) => rule.hostnames.includes(hostname)) ?? taking[0]
  );
}

export function hasSameMatch(rule: RuleConfig, { predicates }: CompiledMatch): boolean {
  return predicates !== undefined && areSamePredicates(ofRoute(rule.match), predicates);
}

export function takesNoRequest({ match }: RuleConfig): boolean {
  return match[0]?.cel === NEVER.cel;
}

/** The auth that all of the path's requests meet now. Undefined if some meet another, or none. */
export function storedAuthOf(
  plan: Pick<PathPlan, "path" | "rule" | "authName">,
  stored: StoredGateway,
): Auth | undefined {
  const rules = storedRulesNear(plan, stored);
  const matches = matchesOn(plan.path, plan.rule).filter(({ predicates }) => predicates);
  const [first, ...more] = matches.map((match) => storedRuleFor(match, rules)?.protection.auth);
  return first?.name && more.every((auth) => auth?.name === first.name) ? first : undefined;
}
