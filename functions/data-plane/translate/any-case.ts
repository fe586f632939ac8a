// The module finds a request's rules by its host as sent, so `API.example.com` ends up under a wildcard or under nothing.
// Where no Lua filter can lower the host, the wildcards get a copy of each rule that tests the lowered host itself.
import { celString } from "../../../shared/cel/syntax.ts";
import { bySpecificity, isWildcard, widerHostnames } from "../../../shared/gateway-api/hostnames.ts";
import { groupBy, unique } from "../../../shared/util/collections.ts";
import { sha256 } from "../../../shared/util/hash.ts";
import type { Predicate, RuleConfig } from "../model/config.ts";
import { isAmong, listenerTest } from "../output/wasm/predicates.ts";
import { bytesOfRules, LARGEST_RULES_BYTES } from "../output/wasm/sizes.ts";
import { emptyRule } from "./layout.ts";

const IS_LOWER_CASE = listenerTest("request.host == request.host.lowerAscii()");
const IPV6_HOST = "^\\[[0-9a-fA-F]*:[0-9a-fA-F:.]*\\](:[0-9]*)?$";

export function inAnyCase(rules: RuleConfig[]): RuleConfig[] {
  // The module takes every host to `*`, however it is spelt.
  if (hostnamesOf(rules).every((hostname) => hostname === "*")) return rules;
  const hasAuth = rules.some(({ protection }) => protection.auth);
  const guarded = (some: RuleConfig[]): RuleConfig[] => (hasAuth ? [refusingOddHosts(some), ...some] : some);
  const whole = guarded(withCopies(rules));
  return bytesOfRules(whole, false) <= LARGEST_RULES_BYTES ? whole : guarded([refusingCapitals(rules), ...rules]);
}

function withCopies(rules: RuleConfig[]): RuleConfig[] {
  const all = hostnamesOf(rules);
  const wildcards = new Set([...all.filter(isWildcard), "*"]);
  const above = (hostnames: string[]): string[] =>
    unique(hostnames.flatMap((one) => [one, ...widerHostnames(one)])).filter((one) => wildcards.has(one));
  const originals = rules.map((rule) =>
    rule.hostnames.some(isWildcard) ? { ...rule, match: [...rule.match, IS_LOWER_CASE] } : rule,
  );

  // The copies are tried in one list. So all exact hostnames go first, then each wildcard, and each of those ends the search.
  const spread = rules.flatMap((rule) =>
    [...groupBy(rule.hostnames, (one) => (isWildcard(one) ? one : ""))].map(([tier, own]) => ({ tier, own, rule })),
  );
  const tiers = [...groupBy(spread, ({ tier }) => tier)];
  tiers.sort(([left], [right]) => Number(left !== "") - Number(right !== "") || bySpecificity(left, right));
  const copies = tiers.flatMap(([tier, members]) => {
    const hostnames = unique(members.flatMap(({ own }) => own));
    const inTier = members.map(({ own, rule }) => ({
      ...rule,
      name: sha256(`${rule.name}|any case|${tier}`),
      hostnames: above(own),
      match: [isLoweredAmong(own), ...rule.match],
    }));
    const hasWider = tier !== "*" && above(hostnames).some((one) => one !== tier && all.includes(one));
    return hasWider ? [...inTier, emptyRule(above(hostnames), [isLoweredAmong(hostnames)])] : inTier;
  });
  return [...originals, emptyRule([...wildcards], [IS_LOWER_CASE]), ...copies];
}

function isLoweredAmong(hostnames: string[]): Predicate {
  return listenerTest(isAmong("request.host.lowerAscii().split(':')[0]", hostnames));
}

/** For a gateway that has no room for the copies. A predicate that fails makes the module answer 500, so no request escapes. */
function refusingCapitals(rules: RuleConfig[]): RuleConfig {
  const wildcards = unique([...hostnamesOf(rules).filter(isWildcard), "*"]);
  return emptyRule(wildcards, [listenerTest(`!(${IS_LOWER_CASE.cel}) && int('the host must be in lower case') == 0`)]);
}

/** The module ends a host at its first colon, where Envoy may not, and gives `$` and a leading dot a meaning, so it may take such a host for another. */
function refusingOddHosts(rules: RuleConfig[]): RuleConfig {
  const colons = `(request.host.split(':').size() > 2 || request.host.contains(']')) && !request.host.matches(${celString(IPV6_HOST)})`;
  const isOdd = `request.host.contains('$') || request.host.startsWith('.') || ${colons}`;
  return emptyRule(hostnamesOf(rules), [listenerTest(`(${isOdd}) && int('the host is no hostname') == 0`)]);
}

function hostnamesOf(rules: RuleConfig[]): string[] {
  return unique(rules.flatMap(({ hostnames }) => hostnames));
}
