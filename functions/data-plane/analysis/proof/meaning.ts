// What a protection does, as formulas: which requests it lets in, and which of them each limit counts.

import { listAt } from "../../../../shared/util/json.ts";
import type { Evaluate } from "../../expressions/evaluate.ts";
import { requiresAuth } from "../../expressions/fields.ts";
import { AUTHENTICATION, AUTHORIZATION, isAnonymous, rulesIn } from "../../model/auth.ts";
import type { AuthRule, Limit, Protection } from "../../model/config.ts";
import { TIER_FILTER, type Tier, tiersIn } from "../../policies/plan/tier-filters.ts";
import { acceptedBy, truthOfConditions } from "./authorino.ts";
import { allOf, TIER, type Truth, truthOfCel } from "./cel.ts";
import { all, any, FALSE, type Formula, not, possibly, replaceTests, surely, TRUE } from "./formula.ts";

export interface Meaning extends Protection {
  /** Authorino is asked. */
  isChecked: Formula;
  /** It gets past authentication: unchecked, anonymously or by its credentials. */
  signsIn: Formula;
  /** It does so without credentials. */
  isOpen: Formula;
  /** Where each authorization rule does not refuse it. */
  authorization: Map<AuthRule, Formula>;
  isAdmitted: Formula;
  /** The requests of each tier. */
  tiers: Map<Tier, Formula>;
  counts: Map<Limit, Formula>;
}

/** `identity` evaluates the expressions that read nothing but `auth`, where that is given. */
export function meaningOf({ auth, limits }: Protection, identity?: Evaluate): Meaning {
  const rules = auth?.rules ?? [];
  const given = (formula: Formula): Formula =>
    !identity
      ? formula
      : replaceTests(formula, (one) =>
          one.cel ? ((String(identity(one.cel)) === one.pattern.text) !== one.isNegated ? TRUE : FALSE) : one,
        );
  const whenOf = ({ value }: AuthRule): Truth => truthOfConditions(listAt(value, ["when"]), rules);

  // The module answers 500 if the `when` ends in an error, so only a false one lets a request pass.
  const isSkipped = auth ? inModule(auth.when?.predicates ?? []).fails : TRUE;
  const ways = rulesIn(AUTHENTICATION, rules);
  const through = (some: AuthRule[]): Formula =>
    auth?.rules && ways.length === 0
      ? TRUE
      : given(any([isSkipped, ...some.map((rule) => all([whenOf(rule).holds, acceptedBy(rule, rules)]))]));
  const signsIn = through(ways);
  const authorization = new Map(
    rulesIn(AUTHORIZATION, rules).map((rule) => {
      const when = whenOf(rule);
      return [rule, given(any([isSkipped, when.fails, all([when.holds, acceptedBy(rule, rules)])]))];
    }),
  );

  const isChecked = not(isSkipped);
  const tiers = new Map<Tier, Formula>();
  const earlier: Formula[] = [];
  const statedTier = identity?.(`auth.${TIER_FILTER}.plan`);
  for (const tier of tiersIn(rules)) {
    const isStated = tier.tier === statedTier ? TRUE : FALSE;
    const holds = typeof statedTier === "string" ? isStated : given(truthOfCel(tier.predicate, "authorino").holds);
    tiers.set(tier, all([isChecked, holds, ...earlier.map(not)]));
    earlier.push(holds);
  }
  const withTiers = (formula: Formula): Formula =>
    replaceTests(formula, (one) => {
      if (one.field !== TIER || tiers.size === 0) return one;
      const named = [...tiers].filter(([{ tier }]) => one.pattern.type === "prefix" || tier === one.pattern.text);
      const isIn = any(named.map(([, members]) => members));
      return one.isNegated ? not(isIn) : isIn;
    });

  return {
    auth,
    limits,
    isChecked,
    signsIn,
    isOpen: through(ways.filter(isAnonymous)),
    authorization,
    isAdmitted: all([signsIn, ...authorization.values()]),
    tiers,
    counts: new Map(limits.map((limit) => [limit, given(withTiers(countedBy(limit, limits, isChecked)))])),
  };
}

/** It reaches the backend without credentials. */
export function isAdmittedOpenly({ isOpen, authorization }: Meaning): Formula {
  return all([isOpen, ...authorization.values()]);
}

/** A limit that can refuse it counts it. */
export function isLimitedBy({ counts }: Meaning): Formula {
  return any([...counts].flatMap(([{ isShadow }, formula]) => (isShadow ? [] : formula)));
}

function inModule(predicates: string[]): Truth {
  return allOf(predicates.map((text) => truthOfCel(text, "module")));
}

/** Kuadrant's request limits share one call, which fails as a whole. Its token limits have one each. */
export function isInSameCall(one: Limit, other: Limit): boolean {
  return one === other || (one.unit === "requests" && other.unit === "requests" && one.isShadow === other.isShadow);
}

/** A request is taken to have what a presence test asks for, unless the test is of a field that a client can leave out. */
function countedBy(limit: Limit, limits: Limit[], isChecked: Formula): Formula {
  if (limit.rates.length === 0 || limit.unexported) return FALSE;
  const failing = limits
    .filter((other) => other.untested?.length && isInSameCall(limit, other))
    .map(({ untested = [], predicates }) => all([surely(inModule(untested).fails), not(inModule(predicates).fails)]));
  return all([
    possibly(inModule(limit.presence).holds),
    requiresAuth(limit.presence) ? isChecked : TRUE,
    inModule(limit.predicates).holds,
    not(any(failing)),
  ]);
}
