// Which requests lose or gain a limit. A limit that counts the same requests by another count is only changed.

import { formatRef } from "../../../../shared/api/object.ts";
import { indexBy, present } from "../../../../shared/util/collections.ts";
import { sameJson } from "../../../../shared/util/json.ts";
import type { Limit } from "../../model/config.ts";
import { spansRoutes } from "../../model/identity.ts";
import { canonicalCel } from "../proof/cel.ts";
import { any, FALSE, type Formula, not } from "../proof/formula.ts";
import type { Meaning } from "../proof/meaning.ts";
import type { RequestSet } from "../proof/request-set.ts";
import { type Difference, lost } from "./differences.ts";

/** Several shadow policies can count the same request, each with a limit of one name. */
function nameOf({ unit, name, isShadow, sources }: Limit): string {
  return `${unit} ${name}${isShadow ? formatRef(sources[0]) : ""}`;
}

export function limitDifferences(was: Meaning, is: Meaning, requests: RequestSet): Difference[] {
  const earlier = indexBy(was.limits, nameOf);
  const later = indexBy(is.limits, nameOf);
  const countedBy = (limits: Limit[], { counts }: Meaning): Formula =>
    any(limits.map((one) => counts.get(one) ?? FALSE));
  const alikeTo = (limit: Limit): Limit[] =>
    is.limits.filter((one) => one.unit === limit.unit && one.isShadow === limit.isShadow && isAsCoarse(one, limit));
  const gone = was.limits.filter((one) => !one.isShadow && !later.has(nameOf(one)));
  /** The limits that go on where it stops: its namesake, and new ones, as after a rename or a split. */
  const heirs = new Map(
    was.limits.map((limit) => {
      // Where several limits go, only their windows tell which of them a new one stands for.
      const isOnlyOne = gone.every((other) => other === limit || other.unit !== limit.unit) && gone.includes(limit);
      const isHeir = (one: Limit): boolean =>
        !earlier.has(nameOf(one)) && (isOnlyOne || windowsLacking(limit, one).length === 0);
      return [limit, present([later.get(nameOf(limit)), ...alikeTo(limit).filter(isHeir)])];
    }),
  );

  const ofEarlier = was.limits.flatMap((before): Difference | [] => {
    const isPromoted =
      before.isShadow && is.limits.some((one) => !one.isShadow && one.identifier === before.identifier);
    if (isPromoted) return [];
    const own = heirs.get(before) ?? [];
    const stricter = alikeTo(before).filter((one) => isAsStrict(one, before));
    const had = countedBy([before], was);
    const escapes = not(countedBy([...own, ...stricter], is));
    const loss = requests.counterexample([had], escapes);
    const namesake = later.get(nameOf(before));
    if (loss) return { subject: "limit", ...lost(!loss.isCertain), before, after: namesake, example: loss.request };

    for (const after of own.filter((one) => !isSame(before, one))) {
      const found = requests.find(had, countedBy([after], is));
      if (found) return { subject: "limit", ...changeOf(before, after), before, after, example: found.request };
    }
    const covered = own.length === 0 && requests.find(had);
    return covered ? { subject: "limit", change: "changed", before, example: covered.request } : [];
  });

  const gains = is.limits.flatMap((after): Difference | [] => {
    const before = earlier.get(nameOf(after));
    if (ofEarlier.some((one) => one.after === after && one.isUncertain)) return [];
    const forebears = was.limits.filter((one) => heirs.get(one)?.includes(after));
    const found = requests.find(countedBy([after], is), not(countedBy(forebears, was)));
    return found ? { subject: "limit", change: "gained", before, after, example: found.request } : [];
  });
  return [...ofEarlier, ...gains];
}

/** For a request that both count. */
function changeOf(before: Limit, after: Limit): Pick<Difference, "change" | "isUncertain"> {
  const refusesAll = ({ rates }: Limit): boolean => rates.some(({ limit }) => limit <= 0);
  const dropsRate = windowsLacking(before, after).length > windowsLacking(after, before).length;
  if (!refusesAll(after) && (dropsRate || refusesAll(before))) return lost(false);
  return isAsCoarse(after, before) && sameJson(before.usagePointers, after.usagePointers)
    ? { change: "changed" }
    : lost(true);
}

function isSame(one: Limit, other: Limit): boolean {
  return (
    one.name === other.name &&
    sameJson(one.usagePointers, other.usagePointers) &&
    sameJson(one.rates, other.rates) &&
    isAsCoarse(one, other) &&
    isAsCoarse(other, one)
  );
}

/** Whether all the requests that share a counter under `other` share one here too. */
function isAsCoarse(limit: Limit, other: Limit): boolean {
  if (spansRoutes(other) && !spansRoutes(limit)) return false;
  if (sameJson(limit.counters, other.counters)) return true;
  const counters = other.counters.map(canonicalCel);
  return limit.counters.every((counter) => counters.includes(canonicalCel(counter)));
}

function isAsStrict(limit: Limit, other: Limit): boolean {
  return other.rates.every((rate) => limit.rates.some((one) => one.window === rate.window && one.limit <= rate.limit));
}

function windowsLacking(limit: Limit, other: Limit): string[] {
  return limit.rates.map(({ window }) => window).filter((window) => !other.rates.some((one) => one.window === window));
}
