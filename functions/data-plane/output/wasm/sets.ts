// Packs a gateway's rules into action sets. The module tries the sets of a request's hostname one by one, and copies the
// chosen set's expressions for each request. So many sets are slow, and so are large ones. A set also has a few kilobytes
// of its own, which its rules share.
import { bySpecificity, isWildcard } from "../../../../shared/gateway-api/hostnames.ts";
import { groupBy, sumOf, unique } from "../../../../shared/util/collections.ts";
import {
  isClosed,
  isUnprotected,
  type Predicate,
  type Protection,
  type RuleConfig,
  rulesBy,
} from "../../model/config.ts";
import { pathStartOf } from "../../model/match.ts";
import { type Calls, callCompiler, effectOf, LIMIT_CALLS } from "./calls.ts";

/** The requests that meet any of these matches get these calls. */
export interface Branch {
  matches: Predicate[][];
  calls: Calls;
}

/** Hostnames that have the same rules, or the part of those rules that is in one set. */
export interface HostRules {
  hostnames: string[];
  branches: Branch[];
}

/** The most specific hostnames come first. */
export type RuleSet = HostRules[];

/** Each hostname, and each of its branches, nests the choice one level deeper. The module's parser stops at 96. */
const DEEPEST_NESTING = 64;
/** A match weighs 1. The module compiles a pattern each time it evaluates one. */
const MOST_WEIGHT = 128;
const PATTERN_WEIGHT = 16;
/** A rule with more CEL than this would slow its neighbours' requests. */
const LARGEST_SHARED_BYTES = 4000;

/** `closed` are the hostnames whose remaining requests are all denied. Those of any other hostname pass. */
export function packRules(rules: RuleConfig[]): { sets: RuleSet[]; closed: string[] } {
  const callsOf = sharedCalls();
  const closed: string[] = [];
  const hosts = Array.from(
    rulesBy(rules, ({ hostnames }) => hostnames),
    ([hostname, inOrder]) => {
      const last = inOrder.at(-1);
      if (last?.match.length === 0 && isClosed(last.protection)) {
        closed.push(hostname);
        return { hostname, rules: inOrder.slice(0, -1) };
      }
      return { hostname, rules: inOrder.slice(0, inOrder.findLastIndex((one) => !isUnprotected(one.protection)) + 1) };
    },
  );
  hosts.sort((left, right) => bySpecificity(left.hostname, right.hostname));
  // Each wildcard stays apart, or it could get ahead of a narrower hostname.
  const keyOf = ({ hostname, rules }: (typeof hosts)[number]): string =>
    isWildcard(hostname)
      ? hostname
      : JSON.stringify(rules.map(({ match, protection }) => [callsOf(protection).id, ...match.map(({ cel }) => cel)]));
  const alike = Array.from(groupBy(hosts, keyOf).values(), (same) => ({
    hostnames: same.map(({ hostname }) => hostname),
    branches: branchesOf(same[0]?.rules ?? [], callsOf),
  }));
  return { sets: pack(alike), closed };
}

/** The function that it returns gives one object for all the protections that have the same effect. */
function sharedCalls(): (protection: Protection) => Calls & { id: number } {
  const compile = callCompiler();
  const known = new Map<Protection | string, Calls & { id: number }>();
  return (protection) => {
    const seen = known.get(protection);
    if (seen) return seen;
    const effect = effectOf(protection);
    const calls = known.get(effect) ?? { ...compile(protection), id: known.size };
    known.set(effect, calls).set(protection, calls);
    return calls;
  };
}

function branchesOf(rules: RuleConfig[], callsOf: (protection: Protection) => Calls): Branch[] {
  const branches: Branch[] = [];
  for (const { match, protection } of withRoutesTogether(rules)) {
    const last = branches.at(-1);
    const calls = callsOf(protection);
    if (last?.calls === calls && weightOf(last.matches) < MOST_WEIGHT) last.matches.push(match);
    else branches.push({ matches: [match], calls });
  }
  return branches;
}

/** Neighbours share their names. So a rule moves up to its route's others, unless a rule in between could take one of its requests. */
function withRoutesTogether(rules: RuleConfig[]): RuleConfig[] {
  const runs: RuleConfig[][] = [];
  const lastOfRoute = new Map<string | undefined, number>();
  // By path, the last run with a rule for that very path, and the last with a rule for it or for one below it.
  const lastAt = new Map<string, number>();
  const lastBelow = new Map<string, number>();
  for (const rule of rules) {
    const { match, routes } = rule;
    const [route] = routes;
    const path = match.some(({ type }) => type === "StringPrefix") ? "" : pathStartOf(match).replace(/\/$/, "");
    const above = Array.from(path.matchAll(/\/|$/g), ({ index }) => path.slice(0, index));
    const earliest = Math.max(lastBelow.get(path) ?? 0, ...above.map((prefix) => lastAt.get(prefix) ?? 0));
    const last = lastOfRoute.get(route) ?? -1;
    const index = last >= earliest ? last : runs.push([]) - 1;
    runs[index]?.push(rule);
    lastOfRoute.set(route, index);
    lastAt.set(path, index);
    for (const prefix of above) lastBelow.set(prefix, Math.max(index, lastBelow.get(prefix) ?? 0));
  }
  return runs.flat();
}

function weightOf(matches: Predicate[][]): number {
  return sumOf(matches, (match) => (match.some(({ cel }) => cel.includes(".matches(")) ? PATTERN_WEIGHT : 1));
}

/** Rules that could harm their neighbours share a set only with rules that have the same expressions. */
function neighbourhoodOf({ auth, limits, isContagious }: Calls): string {
  const all = LIMIT_CALLS.flatMap((call) => limits[call]);
  const code = [
    auth?.condition,
    ...all.flatMap(({ condition, counters }) => [condition, ...counters.map(({ cel }) => cel)]),
  ].join();
  return isContagious || code.length > LARGEST_SHARED_BYTES ? code : "";
}

function pack(hosts: HostRules[]): RuleSet[] {
  const sets: RuleSet[] = [];
  let weight = 0;
  let neighbourhood = "";
  for (const { hostnames, branches } of hosts) {
    for (const branch of branches) {
      const set = sets.at(-1) ?? [];
      const depth = set.length + (set.at(-1)?.hostnames === hostnames ? (set.at(-1)?.branches.length ?? 0) : 0);
      const ownWeight = weightOf(branch.matches);
      const own = neighbourhoodOf(branch.calls);
      if (sets.length === 0 || depth > DEEPEST_NESTING || weight + ownWeight > MOST_WEIGHT || own !== neighbourhood) {
        sets.push([]);
        weight = 0;
        neighbourhood = own;
      }
      if (sets.at(-1)?.at(-1)?.hostnames !== hostnames) sets.at(-1)?.push({ hostnames, branches: [] });
      sets.at(-1)?.at(-1)?.branches.push(branch);
      weight += ownWeight;
    }
  }
  return sets;
}

export function callsIn(set: RuleSet): Calls[] {
  return unique(set.flatMap(({ branches }) => branches.map(({ calls }) => calls)));
}
