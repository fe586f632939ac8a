// Why each other rule for a request's hostname does not serve it.

import { ageKey } from "../../../shared/api/object.ts";
import { covers } from "../../../shared/gateway-api/hostnames.ts";
import { type HttpRequest, hostnameOf, unmetPart } from "../../../shared/gateway-api/matches.ts";
import { byRank, candidatesFor, type RouteMatch, tableFor } from "../../../shared/gateway-api/routing.ts";
import { indexBy } from "../../../shared/util/collections.ts";
import { ruleIdOf } from "../model/identity.ts";
import type { GatewayView } from "./view.ts";

/** `isMet`: the request meets this match, and another rule has won. */
export type Rival = { rule: string; match: RouteMatch["match"]; isMet: boolean; why: string };

/** Each rule with its nearest match. Those that came closest are first. */
export function rivalsOf({ tables }: GatewayView, request: HttpRequest, winner: RouteMatch | undefined): Rival[] {
  const candidates = candidatesFor(tables, request);
  const hosts = tableFor(tables, request.port, request.serverName)?.virtualHosts ?? new Map<string, RouteMatch[]>();
  const hidden = [...hosts].flatMap(([hostname, matches]) =>
    matches !== candidates && covers(hostname, hostnameOf(request)) ? matches : [],
  );
  const tried = new Set<RouteMatch>(candidates);
  const rivals = [...candidates, ...hidden].map((one) => {
    const unmet = unmetPart(request, one.match);
    const { value } = one.match.path;
    const shared = Array.from(`${value}\0`).findIndex((character, index) => character !== request.path[index]);
    const closeness = unmet ? (unmet === "path" ? shared : request.path.length + 1) : Infinity;
    const why = unmet
      ? `its ${unmet} does not match`
      : winner && tried.has(one)
        ? whyLater(one, winner)
        : `only the rules for ${candidates[0]?.hostname} are tried, since that is more specific than ${one.hostname}`;
    return { rule: ruleIdOf(one.path), match: one.match, isMet: !unmet, why, closeness };
  });
  const closestLast = rivals.toReversed().sort((left, right) => left.closeness - right.closeness || 0);
  const nearest = new Set(indexBy(closestLast, ({ rule }) => rule).values());
  const own = winner && ruleIdOf(winner.path);
  return closestLast.reverse().flatMap((one) => {
    const { closeness, ...rival } = one;
    return nearest.has(one) && rival.rule !== own ? rival : [];
  });
}

function whyLater(rival: RouteMatch, winner: RouteMatch): string {
  const own = rival.match.path;
  const other = winner.match.path;
  if (byRank(winner, rival) < 0) {
    if (own.type !== other.type) return `a path of the type ${other.type} goes before one of the type ${own.type}`;
    return other.value.length > own.value.length
      ? `the longer path ${other.value} goes first`
      : "a match that tests more of the method, headers and query goes first";
  }
  if (rival.path.route === winner.path.route) return "of equal matches, the earlier rule of a route goes first";
  return ageKey(winner.path.route.object) < ageKey(rival.path.route.object)
    ? "of equal matches, that of the older route goes first, and then the first by name"
    : "the gateway tries it later";
}
