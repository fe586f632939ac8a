// Which rules' requests reach their backends without a call to Authorino, where a gateway does not have what is wanted.
import type { Path } from "../../../shared/gateway-api/paths.ts";
import { groupBy, indexBy, unique } from "../../../shared/util/collections.ts";
import { summarise } from "../../../shared/util/format.ts";
import { ruleIdOf, ruleNameOf } from "../model/identity.ts";
import { takesAll } from "../model/match.ts";
import type { GatewayRollout } from "../rollout/gateway.ts";
import { matchesOn, UNMATCHABLE } from "../translate/matches.ts";

/** Of another provider's gateway nothing is known, so the function that this returns is false for all its paths. */
export function unprotectedTest({ target, achieved }: GatewayRollout): (path: Path) => boolean {
  const plans = indexBy(target.paths, ({ path }) => path);
  const byName = groupBy(
    achieved.rules.filter(({ protection }) => protection.auth),
    ({ name }) => name,
  );
  const isProtected = (path: Path): boolean => {
    const { rule, isWritten, authName } = plans.get(path) ?? {};
    if (rule) {
      // A match without predicates has a bad pattern. It matters only if Envoy serves requests by it all the same.
      if (rule.problems.some(({ code }) => code === UNMATCHABLE)) return false;
      if (isWritten && achieved === target.config) return authName !== undefined;
      // A rule keeps its name when its match is edited, so it may be about other requests by now.
      return matchesOn(path, rule).every(
        ({ predicates, ...match }) =>
          !predicates || byName.get(ruleNameOf(match))?.some((one) => takesAll(one, predicates)),
      );
    }
    // The route is too large to be compiled, so only the names can be compared.
    const indexes = [...Array(path.route.spec.rules[path.ruleIndex]?.matches.length || 1).keys()];
    return path.hostnames.every((hostname) =>
      indexes.every((index) => byName.has(ruleNameOf({ path, index, hostname }))),
    );
  };
  return (path) => target.provider !== undefined && !isProtected(path);
}

/** Adds, for example, `HTTPRoute shop/toys#admin is not protected`. */
export function withUnprotected<Condition extends { message: string }>(condition: Condition, paths: Path[]): Condition {
  const rules = unique(paths.map((path) => `${ruleIdOf(path)} is not protected`));
  return rules.length > 0 ? { ...condition, message: `${condition.message}; ${summarise(rules)}` } : condition;
}
