// One way in which two protections differ.
import type { KubeObject } from "../../../../shared/api/object.ts";
import type { HttpRequest } from "../../../../shared/gateway-api/matches.ts";
import { present } from "../../../../shared/util/collections.ts";
import type { Delta } from "../../../../shared/util/deltas.ts";
import { stringifyJson } from "../../../../shared/util/json.ts";
import { keyOf } from "../../model/auth.ts";
import type { Auth, AuthRule, Limit, Protection } from "../../model/config.ts";
import { spansRoutes } from "../../model/identity.ts";
import type { Tier } from "../../policies/plan/tier-filters.ts";

type Between<Subject, Value> = Delta<Value> & {
  subject: Subject;
  /** A request that meets this difference. There is none if the search ran out of steps. */
  example?: HttpRequest;
};

/** `auth` is about who gets in at all, and `authRule` about one rule of the AuthConfig. What only some requests lose has both sides. */
export type Difference =
  Between<"limit", Limit> | Between<"auth", Auth> | Between<"authRule", AuthRule> | Between<"tier", Tier>;

export function lost(isUncertain: boolean): Pick<Difference, "change" | "isUncertain"> {
  return { change: "lost", isUncertain: isUncertain || undefined };
}

/** A shadow limit protects nothing, so losing one does not count. */
export function isLoss(difference: Difference): boolean {
  return difference.change === "lost" && !(difference.subject === "limit" && difference.before?.isShadow);
}

/** The policies on either side of a difference. */
export function policiesIn({ before, after }: Difference): KubeObject[] {
  return present([before, after]).flatMap((side) => ("sources" in side ? side.sources : side.source));
}

function contentOfSide(side: Difference["before"]): unknown {
  if (!side) return undefined;
  if ("tier" in side) return [side.tier, side.predicate];
  if ("family" in side) return [keyOf(side), side.value];
  if (!("rates" in side))
    return [
      side.when?.predicates,
      side.rules
        ?.map(contentOfSide)
        .map((one) => stringifyJson(one))
        .sort(),
    ];
  const { name, unit, isShadow, rates, counters, predicates, presence, untested = [], unexported } = side;
  const count = [unit, side.usagePointers, rates, counters, spansRoutes(side)];
  return [name, isShadow, count, predicates, presence, untested, unexported];
}

/** Equal for two protections that are spelt alike, whichever policies they come from. */
export function keyOfProtection({ auth, limits }: Protection): string {
  return stringifyJson([contentOfSide(auth), limits.map((limit) => stringifyJson(contentOfSide(limit))).sort()]);
}

/** Equal for two differences that mean the same. */
export function contentOf({ change, isUncertain, before, after }: Difference): string {
  return stringifyJson([change, isUncertain, [before, after].map(contentOfSide)]);
}
