// How the limits and auth of a rule differ between two states: before and after a change, or as stored and as wanted.
import type { KubeObject } from "../../../shared/api/object.ts";
import { formatRef } from "../../../shared/api/object.ts";
import { present } from "../../../shared/util/collections.ts";
import { type Delta, deltasBetween } from "../../../shared/util/deltas.ts";
import { fieldAt, sameJson } from "../../../shared/util/json.ts";
import type { RuleEntry } from "../auth/policy.ts";
import { type AuthInForce, needsCredentials } from "./auth-in-force.ts";
import type { LimitInForce } from "./limits-in-force.ts";

/** What the requests of one rule meet. */
export interface InForce {
  limits: LimitInForce[];
  auth: AuthInForce | undefined;
}

type Between<Subject, Value> = { subject: Subject } & Delta<Value>;

/** `auth` is about who gets in at all, and `authRule` about one rule of the AuthConfig. */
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
  return deltas.flatMap((delta) => (isPromoted(delta) ? [] : { subject: "limit", ...delta }));
}

function authDifferences(before: AuthInForce | undefined, after: AuthInForce | undefined): Difference[] {
  const overall = (change: Difference["change"]): Difference => ({ subject: "auth", change, before, after });
  if (!before || !after) return present([before && overall("lost"), after && overall("gained")]);
  if (before.isDenied !== after.isDenied) return [overall("changed")];

  const strictnessOf = (auth: AuthInForce): number => ["no", "maybe", "yes"].indexOf(needsCredentials(auth));
  // A request for which a predicate is false passes unchecked, so a new predicate takes auth from some.
  const exemptsMore = (one: AuthInForce, other: AuthInForce): boolean =>
    strictnessOf(one) < strictnessOf(other) ||
    (one.when?.predicates ?? []).some((predicate) => !other.when?.predicates.includes(predicate));
  // Losing an anonymous rule is a gain, and shows in the overall difference.
  const isNotAnonymous = ({ value }: RuleEntry): boolean => fieldAt(value, ["anonymous"]) === undefined;
  const anonymousIn = ({ rules }: AuthInForce): unknown =>
    rules.flatMap((rule) => (isNotAnonymous(rule) ? [] : rule.value));
  const change = exemptsMore(after, before)
    ? "lost"
    : exemptsMore(before, after)
      ? "gained"
      : !sameJson(anonymousIn(before), anonymousIn(after)) && "changed";
  const inRules = deltasBetween(
    before.rules.filter(isNotAnonymous),
    after.rules.filter(isNotAnonymous),
    ({ key }) => key,
    ({ value }) => value,
  );
  return present([
    change && overall(change),
    ...inRules.map((delta): Difference => ({ subject: "authRule", ...delta })),
  ]);
}

/** The policies on either side of a difference. */
export function policiesIn({ before, after }: Difference): KubeObject[] {
  return present([before, after]).flatMap((side) => ("sources" in side ? side.sources : side.source));
}
