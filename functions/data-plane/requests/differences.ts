// How the limits and auth of a rule differ between two states: before and after a change, or as stored and as wanted.
import { formatRef, type KubeObject } from "../../../shared/api/object.ts";
import { present } from "../../../shared/util/collections.ts";
import { type Delta, deltasBetween } from "../../../shared/util/deltas.ts";
import { fieldAt, listAt, sameJson, stringifyJson } from "../../../shared/util/json.ts";
import { methodsOf } from "../auth/decisions.ts";
import { PATTERNS, type RuleEntry } from "../auth/policy.ts";
import { type AuthInForce, needsCredentials, strictnessOf } from "./auth-in-force.ts";
import type { LimitInForce } from "./limits-in-force.ts";

/** What the requests of one rule meet. */
export interface InForce {
  limits: LimitInForce[];
  auth: AuthInForce | undefined;
}

type Between<Subject, Value> = { subject: Subject } & Delta<Value>;

/** `auth` is about who gets in at all, and `authRule` about one rule of the AuthConfig. What only some requests lose has both sides. */
export type Difference = Between<"limit", LimitInForce> | Between<"auth", AuthInForce> | Between<"authRule", RuleEntry>;

export function differencesBetween(before: InForce | undefined, after: InForce | undefined): Difference[] {
  return [...authDifferences(before?.auth, after?.auth), ...limitDifferences(before?.limits, after?.limits)];
}

function limitDifferences(before: LimitInForce[] = [], after: LimitInForce[] = []): Difference[] {
  const nameOf = ({ source, name }: LimitInForce): string => `${source.kind} ${name}`;
  // Several shadow policies can count the same request, each with a limit of one name.
  const keyOf = (limit: LimitInForce): string => nameOf(limit) + (limit.isShadow ? formatRef(limit.source) : "");
  const effectOf = ({ rates, counters, predicates }: LimitInForce): unknown => [
    rates,
    counters.toSorted(),
    predicates.toSorted(),
  ];
  const deltas = deltasBetween(before, after, keyOf, effectOf);
  const enforced = new Set(deltas.flatMap(({ after: limit }) => (limit && !limit.isShadow ? limit.identifier : [])));
  const isPromoted = (delta: Delta<LimitInForce>): boolean | undefined =>
    delta.change === "lost" && delta.before?.isShadow && enforced.has(delta.before.identifier);
  // The requests for which a new predicate is false lose the limit.
  const countsFewer = ({ before: was, after: is }: Delta<LimitInForce>): boolean | undefined =>
    was && is && (!includesAll(was.predicates, is.predicates) || (was.rates.length > 0 && is.rates.length === 0));
  return deltas.flatMap((delta) =>
    isPromoted(delta) ? [] : { subject: "limit", ...delta, change: countsFewer(delta) ? "lost" : delta.change },
  );
}

function authDifferences(before: AuthInForce | undefined, after: AuthInForce | undefined): Difference[] {
  const overall = (change: Difference["change"]): Difference => ({ subject: "auth", change, before, after });
  if (!before || !after) return present([before && overall("lost"), after && overall("gained")]);
  if (before.isDenied !== after.isDenied) return [overall("changed")];

  // A way in that comes or goes shows in the overall difference, since its rule alone would point the wrong way.
  const waysIn = (auth: AuthInForce): unknown =>
    Object.fromEntries(authenticationOf(auth).map((rule) => [rule.name, isAnonymous(rule) ? rule.value : true]));
  const change = admitsMore(after, before)
    ? "lost"
    : admitsMore(before, after)
      ? "gained"
      : !sameJson(waysIn(before), waysIn(after)) && "changed";
  const deltas = deltasBetween(
    before.rules.filter((rule) => !isAnonymous(rule)),
    after.rules.filter((rule) => !isAnonymous(rule)),
    ({ key }) => key,
    ({ value }) => value,
  );
  const inRules = deltas.flatMap((delta): Difference | [] => {
    const { before: was, after: is } = delta;
    const [family] = (is ?? was)?.family ?? [];
    if (!was || !is) return family === "authentication" ? [] : { subject: "authRule", ...delta };
    const checksFewer = family === "authorization" && !includesAll(conditionsOf(was, before), conditionsOf(is, after));
    return { subject: "authRule", ...delta, change: checksFewer ? "lost" : "changed" };
  });
  return present([change && overall(change), ...inRules]);
}

/** Whether `one` may let in a request that `other` turns away. Authentication rules are alternatives. */
function admitsMore(one: AuthInForce, other: AuthInForce): boolean {
  // A request for which a predicate is false passes unchecked.
  if (!includesAll(other.when?.predicates ?? [], one.when?.predicates ?? [])) return true;
  if (strictnessOf(one) < strictnessOf(other)) return true;
  if (needsCredentials(other) === "no") return false;
  const isSameWay = (rule: RuleEntry, known: RuleEntry): boolean =>
    sameJson(methodsOf(rule), methodsOf(known)) &&
    (isAnonymous(rule) || rule.name === known.name || sameJson(rule.value, known.value)) &&
    includesAll(conditionsOf(rule, one), conditionsOf(known, other));
  return authenticationOf(one).some((rule) => !authenticationOf(other).some((known) => isSameWay(rule, known)));
}

function authenticationOf({ rules }: AuthInForce): RuleEntry[] {
  return rules.filter(({ family }) => family[0] === "authentication");
}

function isAnonymous({ value }: RuleEntry): boolean {
  return fieldAt(value, ["anonymous"]) !== undefined;
}

/** The items of a rule's own `when`, each with the named patterns that it refers to. */
function conditionsOf({ value }: RuleEntry, { rules }: AuthInForce): unknown[] {
  const patterns = rules.filter(({ family }) => sameJson(family, PATTERNS));
  return listAt(value, ["when"]).map((item) => {
    const used = patterns.filter(({ name }) => stringifyJson(item).includes(`"patternRef":${stringifyJson(name)}`));
    return [item, used.map((pattern) => pattern.value)];
  });
}

function includesAll(all: unknown[], some: unknown[]): boolean {
  return some.every((item) => all.some((one) => sameJson(one, item)));
}

/** The policies on either side of a difference. */
export function policiesIn({ before, after }: Difference): KubeObject[] {
  return present([before, after]).flatMap((side) => ("sources" in side ? side.sources : side.source));
}

/** Equal for two differences that mean the same. */
export function contentOf({ change, before, after }: Difference): unknown {
  const sides = [before, after].map((side) => {
    if (!side || "rates" in side)
      return side && [side.identifier, side.isShadow, side.rates, side.counters, side.predicates];
    return "rules" in side
      ? [side.when?.predicates, side.rules.map(({ key, value }) => [key, value])]
      : [side.key, side.value];
  });
  return [change, sides];
}
