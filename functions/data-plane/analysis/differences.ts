// How two protections differ: before and after a change, or as stored and as wanted.
import { formatRef, type KubeObject } from "../../../shared/api/object.ts";
import type { HttpRequest } from "../../../shared/gateway-api/matches.ts";
import { present } from "../../../shared/util/collections.ts";
import { type Delta, deltasBetween } from "../../../shared/util/deltas.ts";
import { fieldAt, listAt, sameJson, stringifyJson } from "../../../shared/util/json.ts";
import {
  AUTHENTICATION,
  isAnonymous,
  keyOf,
  methodsOf,
  needsCredentials,
  PATTERNS,
  rulesIn,
  strictnessOf,
} from "../model/auth.ts";
import type { Auth, AuthRule, Limit, Protection } from "../model/config.ts";

type Between<Subject, Value> = Delta<Value> & {
  subject: Subject;
  /** A request that meets this difference, if one was found. */
  example?: HttpRequest;
};

/** `auth` is about who gets in at all, and `authRule` about one rule of the AuthConfig. What only some requests lose has both sides. */
export type Difference = Between<"limit", Limit> | Between<"auth", Auth> | Between<"authRule", AuthRule>;

export function differencesBetween(before: Protection | undefined, after: Protection | undefined): Difference[] {
  return [...authDifferences(before?.auth, after?.auth), ...limitDifferences(before?.limits, after?.limits)];
}

function limitDifferences(before: Limit[] = [], after: Limit[] = []): Difference[] {
  // Several shadow policies can count the same request, each with a limit of one name.
  const keyOfLimit = ({ unit, name, isShadow, sources }: Limit): string =>
    `${unit} ${name}${isShadow ? formatRef(sources[0]) : ""}`;
  const effectOf = ({ rates, counters, predicates }: Limit): unknown => [
    rates,
    counters.toSorted(),
    predicates.toSorted(),
  ];
  const deltas = deltasBetween(before, after, keyOfLimit, effectOf);
  const enforced = new Set(deltas.flatMap(({ after: limit }) => (limit && !limit.isShadow ? limit.identifier : [])));
  const isPromoted = (delta: Delta<Limit>): boolean | undefined =>
    delta.change === "lost" && delta.before?.isShadow && enforced.has(delta.before.identifier);
  // The requests for which a new predicate is false lose the limit.
  const countsFewer = ({ before: was, after: is }: Delta<Limit>): boolean | undefined =>
    was && is && (!includesAll(was.predicates, is.predicates) || (was.rates.length > 0 && is.rates.length === 0));
  return deltas.flatMap((delta) =>
    isPromoted(delta) ? [] : { subject: "limit", ...delta, change: countsFewer(delta) ? "lost" : delta.change },
  );
}

function authDifferences(before: Auth | undefined, after: Auth | undefined): Difference[] {
  const overall = (change: Difference["change"]): Difference => ({ subject: "auth", change, before, after });
  if (!before || !after) return present([before && overall("lost"), after && overall("gained")]);
  if (!before.rules !== !after.rules) return [overall("changed")];

  // A way in that comes or goes shows in the overall difference, since its rule alone would point the wrong way.
  const change = overallChange(before, after);
  const named = ({ rules = [] }: Auth): AuthRule[] => rules.filter((rule) => !isAnonymous(rule));
  const inRules = deltasBetween(named(before), named(after), keyOf, ({ value }) => value).flatMap(
    (delta): Difference | [] => {
      const { before: was, after: is } = delta;
      const [family] = (is ?? was)?.family ?? [];
      if (!was || !is) return family === "authentication" ? [] : { subject: "authRule", ...delta };
      const checksFewer =
        family === "authorization" && !includesAll(conditionsOf(was, before), conditionsOf(is, after));
      return { subject: "authRule", ...delta, change: checksFewer ? "lost" : "changed" };
    },
  );
  return present([change && overall(change), ...inRules]);
}

function overallChange(before: Auth, after: Auth): Difference["change"] | undefined {
  if (admitsMore(after, before)) return "lost";
  if (admitsMore(before, after)) return "gained";
  const waysIn = ({ rules }: Auth): unknown =>
    Object.fromEntries(
      rulesIn(AUTHENTICATION, rules).map((rule) => [rule.name, isAnonymous(rule) ? rule.value : true]),
    );
  return sameJson(waysIn(before), waysIn(after)) ? undefined : "changed";
}

/** Whether `one` may let in a request that `other` turns away. Authentication rules are alternatives. */
function admitsMore(one: Auth, other: Auth): boolean {
  // A request for which a predicate is false passes unchecked.
  if (!includesAll(other.when?.predicates ?? [], one.when?.predicates ?? [])) return true;
  if (strictnessOf(one) < strictnessOf(other)) return true;
  if (needsCredentials(other) === "no") return false;
  const isSameWay = (rule: AuthRule, known: AuthRule): boolean =>
    sameJson(methodsOf(rule), methodsOf(known)) &&
    (isAnonymous(rule) || rule.name === known.name || sameJson(rule.value, known.value)) &&
    includesAll(conditionsOf(rule, one), conditionsOf(known, other));
  const knownWays = rulesIn(AUTHENTICATION, other.rules);
  return rulesIn(AUTHENTICATION, one.rules).some((rule) => !knownWays.some((known) => isSameWay(rule, known)));
}

/** The items of a rule's own `when`, each with the named patterns that it refers to. */
function conditionsOf({ value }: AuthRule, { rules }: Auth): unknown[] {
  const refsIn = (item: unknown): unknown[] => [
    fieldAt(item, ["patternRef"]),
    ...[...listAt(item, ["all"]), ...listAt(item, ["any"])].flatMap(refsIn),
  ];
  return listAt(value, ["when"]).map((item) => {
    const used = rulesIn(PATTERNS, rules).filter(({ name }) => refsIn(item).includes(name));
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
export function contentOf({ change, before, after }: Difference): string {
  const ofRule = (rule: AuthRule): unknown => [keyOf(rule), rule.value];
  const sides = [before, after].map((side) => {
    if (!side || "rates" in side)
      return side && [side.identifier, side.isShadow, side.rates, side.counters, side.predicates];
    return "family" in side ? ofRule(side) : [side.when?.predicates, side.rules?.map(ofRule)];
  });
  return stringifyJson([change, sides]);
}
