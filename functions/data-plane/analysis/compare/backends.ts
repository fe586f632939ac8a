// Requests that reach a backend for the first time have no earlier protection of their own. They are held to the rules that
// protected that backend.

import type { Path } from "../../../../shared/gateway-api/paths.ts";
import { groupBy, indexBy, present, sortBy, unique } from "../../../../shared/util/collections.ts";
import type { Protection } from "../../model/config.ts";
import { ruleIdOf } from "../../model/identity.ts";
import type { CompiledMatch } from "../../translate/matches.ts";
import { all, not } from "../proof/formula.ts";
import { meaningOf } from "../proof/meaning.ts";
import type { Region } from "../proof/regions.ts";
import type { RequestSet } from "../proof/request-set.ts";
import type { GatewayView } from "../view.ts";
import type { Case } from "./cases.ts";
import { deliveryOf } from "./delivery.ts";
import { type Difference, isLoss, keyOfProtection } from "./differences.ts";
import { differencesBetween } from "./protections.ts";

/** `protectedBy` is the earlier rule that the requests are compared with. */
export type Exposure = { backend: string; protectedBy: Path; differences: Difference[] };

/** The function that it returns finds what a case loses, if it newly reaches a backend of the `earlier` gateways. */
export function exposureFinder(earlier: GatewayView[]): (one: Case) => Exposure[] {
  let byBackend: Map<string, { region: Region }[]> | undefined;
  const regionsOf = (name: string): Region[] => {
    byBackend ??= groupBy(
      earlier
        .flatMap((view) => view.regions.all())
        .flatMap((region) => {
          const names = [...backendsOf(region.match), region.match.hostname];
          return unique(names).map((one) => ({ name: one, region }));
        }),
      (one) => one.name,
    );
    return (byBackend.get(name) ?? []).map(({ region }) => region);
  };

  return ({ before, after, requests }) => {
    if (!after) return [];
    const { backends, rewrite } = deliveryOf(after.match);
    const known = before && deliveryOf(before.match);
    const isKnown = (backend: string): boolean => known?.rewrite === rewrite && known.backends.includes(backend);
    const reached = before ? backends.filter((one) => !isKnown(one)) : backendsOf(after.match);
    // A hostname that moves to another gateway is still the same to its clients, whatever serves it now.
    const { hostname, path } = after.match;
    const moved =
      before || backends.length === 0
        ? []
        : regionsOf(hostname).filter((one) => one.match.path.gateway.name !== path.gateway.name);

    return [OF_AUTH, OF_LIMITS].flatMap((subject) => {
      const exposures = [...reached, hostname].map((backend) => {
        const regions = backend === hostname ? moved : regionsOf(backend);
        const found = worstAmong(
          regions,
          { subject, requests, rewrite, protection: after.state.stored },
          backend !== hostname,
        );
        return found && { backend, ...found };
      });
      return present(exposures).slice(0, 1);
    });
  };
}

/** A rule stands for whatever it leads to, so it counts as a backend too. */
function backendsOf(match: CompiledMatch): string[] {
  return [...deliveryOf(match).backends, ruleIdOf(match.path)];
}

type Subject = { covers(difference: Difference): boolean; isProtected(region: Region): boolean };

const OF_AUTH: Subject = {
  covers: ({ subject }) => subject !== "limit",
  isProtected: ({ state, requests }) =>
    Boolean(state.stored.auth && requests.find(not(meaningOf(state.stored).isAdmitted))),
};
const OF_LIMITS: Subject = {
  covers: ({ subject }) => subject === "limit",
  isProtected: ({ state }) => state.stored.limits.some(({ isShadow }) => !isShadow),
};

type Newcomers = { subject: Subject; requests: RequestSet; rewrite: string; protection: Protection };

/**
 * A request that could reach the backend on another host or port must be protected as well as by one of the rules that
 * protected it there. One that is wholly new to the backend must match any of its rules with auth, and have limits if
 * all its rules had some.
 */
function worstAmong(
  regions: Region[],
  { subject, requests, rewrite, protection }: Newcomers,
  judgesNewPaths: boolean,
): Omit<Exposure, "backend"> | undefined {
  const lossesTo = ({ match, state }: Region, some: RequestSet): Omit<Exposure, "backend"> => ({
    protectedBy: match.path,
    differences: differencesBetween(state.stored, protection, some).filter((one) => isLoss(one) && subject.covers(one)),
  });
  const loses = ({ differences }: Omit<Exposure, "backend">): boolean => differences.length > 0;
  const shared = ({ requests: { formulas, start } }: Region): RequestSet => requests.and(formulas, start);
  const outside = (some: Region[]) => some.map((one) => not(all(one.requests.formulas)));

  const covering = regions.filter((one) => {
    const [shorter = "", longer = ""] = sortBy([one.requests.start, requests.start], String);
    return longer.startsWith(shorter) && deliveryOf(one.match).rewrite === rewrite && shared(one).find();
  });
  const guards = covering.filter(subject.isProtected);
  const matched = guards.filter((one) => !loses(lossesTo(one, shared(one))));
  for (const guard of guards.filter((one) => !matched.includes(one))) {
    const unmatched = shared(guard).and(outside(matched));
    const found = unmatched.find() && lossesTo(guard, unmatched);
    if (found && loses(found)) return found;
  }

  const fresh = requests.and(outside(covering));
  if (!judgesNewPaths || !fresh.find()) return undefined;
  const distinct = [...indexBy(regions.toReversed(), ({ state }) => keyOfProtection(state.stored)).values()];
  const standards = distinct.filter(subject.isProtected);
  if (subject === OF_LIMITS && standards.length < distinct.length) return undefined;
  const [first] = standards;
  return first && standards.every((one) => loses(lossesTo(one, fresh))) ? lossesTo(first, fresh) : undefined;
}
