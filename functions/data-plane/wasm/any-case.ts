// The module finds a request's sets by its host as sent, so `API.example.com` ends up under a wildcard or under nothing.
// Where no Lua filter can lower the host, the wildcards get a copy of each set that tests the lowered host itself.
import { celString } from "../../../shared/cel/syntax.ts";
import { bySpecificity, isWildcard, widerHostnames } from "../../../shared/gateway-api/hostnames.ts";
import { groupBy, unique } from "../../../shared/util/collections.ts";
import { sha256 } from "../../../shared/util/hash.ts";
import { emptySet, type PlacedSet } from "./action-sets.ts";
import { isAmong } from "./predicates.ts";

const IS_LOWER_CASE = "request.host == request.host.lowerAscii()";
const IPV6_HOST = "^\\[[0-9a-fA-F]*:[0-9a-fA-F:.]*\\](:[0-9]*)?$";
const LOWERED = "request.host.lowerAscii().split(':')[0]";

export function forHostsInAnyCase(sets: PlacedSet[]): PlacedSet[] {
  const all = unique(sets.flatMap(hostnamesOf));
  // The module takes every host to `*`, however it is spelt.
  if (all.every((hostname) => hostname === "*")) return sets;
  const wildcards = new Set([...all.filter(isWildcard), "*"]);
  const above = (hostnames: string[]): string[] =>
    unique(hostnames.flatMap((one) => [one, ...widerHostnames(one)])).filter((one) => wildcards.has(one));

  const originals = sets.map((placed) =>
    hostnamesOf(placed).some(isWildcard) ? changed(placed, hostnamesOf(placed), [], [IS_LOWER_CASE]) : placed,
  );
  // The copies are tried in one list. So all exact hostnames go first, then each wildcard, and each of those ends the search.
  const spread = sets.flatMap((placed) =>
    [...groupBy(hostnamesOf(placed), (one) => (isWildcard(one) ? one : ""))].map(([tier, own]) => ({
      tier,
      own,
      placed,
    })),
  );
  const tiers = [...groupBy(spread, ({ tier }) => tier)];
  tiers.sort(([left], [right]) => Number(left !== "") - Number(right !== "") || bySpecificity(left, right));
  const copies = tiers.flatMap(([tier, members]) => {
    const hostnames = unique(members.flatMap(({ own }) => own));
    const inTier = members.map(({ own, placed }) => {
      const { path, set } = changed(placed, above(own), [isAmong(LOWERED, own)], []);
      return { path, set: { ...set, name: sha256(`${set.name}|any case|${tier}`) } };
    });
    const hasWider = tier !== "*" && above(hostnames).some((one) => one !== tier && all.includes(one));
    return hasWider ? [...inTier, emptySet(above(hostnames), [isAmong(LOWERED, hostnames)])] : inTier;
  });
  return [...originals, emptySet([...wildcards], [IS_LOWER_CASE]), ...copies];
}

/** For a gateway that has no room for the copies. A predicate that fails makes the module answer 500, so no request escapes. */
export function refusingCapitals(sets: PlacedSet[]): PlacedSet[] {
  const wildcards = unique([...sets.flatMap(hostnamesOf).filter(isWildcard), "*"]);
  return [emptySet(wildcards, [`!(${IS_LOWER_CASE}) && int('the host must be in lower case') == 0`]), ...sets];
}

/** The module ends a host at its first colon, where Envoy may not, and gives `$` and a leading dot a meaning, so it may take such a host for another. */
export function refusingOddHosts(sets: PlacedSet[]): PlacedSet[] {
  const colons = `(request.host.split(':').size() > 2 || request.host.contains(']')) && !request.host.matches(${celString(IPV6_HOST)})`;
  const isOdd = `request.host.contains('$') || request.host.startsWith('.') || ${colons}`;
  return [emptySet(unique(sets.flatMap(hostnamesOf)), [`(${isOdd}) && int('the host is no hostname') == 0`]), ...sets];
}

function hostnamesOf({ set }: PlacedSet): string[] {
  return set.routeRuleConditions?.hostnames ?? [];
}

function changed({ path, set }: PlacedSet, hostnames: string[], first: string[], last: string[]): PlacedSet {
  const predicates = [...first, ...(set.routeRuleConditions?.predicates ?? []), ...last];
  return { path, set: { ...set, routeRuleConditions: { hostnames, predicates } } };
}
