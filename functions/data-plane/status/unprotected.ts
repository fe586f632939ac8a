// Which rules' requests reach their backends without a call to Authorino, where a gateway does not have what is wanted.

import type { DesiredCondition } from "../../../shared/api/conditions.ts";
import { mostSpecific } from "../../../shared/gateway-api/hostnames.ts";
import type { Path } from "../../../shared/gateway-api/paths.ts";
import type { RouteMatch } from "../../../shared/gateway-api/routing.ts";
import { groupBy, indexBy, unique } from "../../../shared/util/collections.ts";
import { summarise } from "../../../shared/util/format.ts";
import type { Predicate } from "../model/config.ts";
import { ruleIdOf, ruleNameOf } from "../model/identity.ts";
import { takesAll } from "../model/match.ts";
import type { GatewayRollout } from "../rollout/gateway.ts";
import { matchesOn, UNMATCHABLE } from "../translate/matches.ts";

/** Of another provider's gateway nothing is known, so the function that this returns is false for all its paths. */
export function unprotectedTest({ target, achieved }: GatewayRollout): (path: Path) => boolean {
  const plans = indexBy(target.paths, ({ path }) => path);
  const byName = groupBy(achieved.rules, ({ name }) => name);
  const fallbacks = groupBy(achieved.fallbacks, ({ hostnames }) => hostnames[0] ?? "");
  // A rule keeps its name when its match is edited, so it may be about other requests by now.
  const isChecked = (match: Omit<RouteMatch, "match">, predicates: Predicate[] | undefined): boolean => {
    const named = byName.get(ruleNameOf(match)) ?? [];
    if (named.some((rule) => rule.protection.auth && (!predicates || takesAll(rule, predicates)))) return true;
    const others = mostSpecific(fallbacks, match.hostname);
    return others !== undefined && [...named, ...others].every(({ protection }) => protection.auth);
  };
  const isProtected = (path: Path): boolean => {
    const { rule, isWritten, authName } = plans.get(path) ?? {};
    if (rule && isWritten && achieved === target.config) return authName !== undefined;
    // Envoy serves no request by a match whose pattern is invalid.
    const isServed = rule?.problems.some(({ code }) => code === UNMATCHABLE);
    if (rule)
      return matchesOn(path, rule).every(
        (match) => (!match.predicates && !isServed) || isChecked(match, match.predicates),
      );
    // The route is too large to be compiled, so only the names can be compared.
    const indexes = [...Array(path.route.spec.rules[path.ruleIndex]?.matches.length || 1).keys()];
    return path.hostnames.every((hostname) =>
      indexes.every((index) => isChecked({ path, index, hostname }, undefined)),
    );
  };
  return (path) => target.provider !== undefined && !isProtected(path);
}

/** Adds, for example, `HTTPRoute shop/toys#admin is not protected`. */
export function withUnprotected(condition: DesiredCondition, paths: Path[]): DesiredCondition {
  const rules = unique(paths.map((path) => `${ruleIdOf(path)} is not protected`));
  return rules.length > 0 ? { ...condition, message: `${condition.message}; ${summarise(rules)}` } : condition;
}
