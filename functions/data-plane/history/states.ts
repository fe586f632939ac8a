// What each match of a gateway's routes meets now, in the form that the history keeps.

import * as z from "zod";
import { ageKey, formatRef } from "../../../shared/api/object.ts";
import { groupBy, indexBy, present, sortBy } from "../../../shared/util/collections.ts";
import { leavesOf } from "../../../shared/util/deltas.ts";
import { sha256 } from "../../../shared/util/hash.ts";
import { recordAt } from "../../../shared/util/json.ts";
import { completeStored } from "../analysis/complete.ts";
import { isWhenCheck, needsCredentials } from "../model/auth.ts";
import type { Auth, Limit, Protection } from "../model/config.ts";
import { routeIdOf, ruleIdOf, ruleNameOf, spansRoutes } from "../model/identity.ts";
import { runningConfig } from "../output/gateway.ts";
import { type ItemsByKey, keyOfLimit, ratesOf } from "../output/limits.ts";
import { isTierFilter, tiersIn } from "../policies/plan/tier-filters.ts";
import { matchesOn } from "../translate/matches.ts";
import { type GatewayPlan, type PathPlan, protectionOf } from "../translate/plan.ts";

/** From the weakest to the strongest. */
export const CREDENTIALS = ["not needed", "needed for some requests", "needed"] as const;

/** A limit, an auth rule or a tier. */
const part = z.object({
  subject: z.enum(["limit", "auth"]),
  name: z.string(),
  policy: z.string(),
  fields: z.record(z.string(), z.string()),
});

export const stateSchema = z.object({ credentials: z.enum(CREDENTIALS), parts: z.array(part) });

export type Part = z.infer<typeof part>;
export type State = z.infer<typeof stateSchema>;

export const UNPROTECTED_STATE: State = { credentials: "not needed", parts: [] };

/** `key` stands for a port, a hostname and a match, so it outlasts the names of routes and the positions of rules. */
export type MatchState = { key: string; rule: string; state: State; plan: PathPlan };

const LONGEST_VALUE = 300;

/** As text, so that the edit of one gateway's limit leaves the other gateways' states memoised. */
export function ratesOn({ stored }: GatewayPlan, items: ItemsByKey | undefined): string[] {
  return Array.from(stored.limitKeys, (key) =>
    ratesOf(items?.get(key) ?? [])
      .map(({ limit, window }) => `${limit} per ${window}`)
      .join(" and "),
  );
}

/** Only for a gateway whose stored rules are those of its plan, since it finds them by name. */
export function statesOf({ stored, paths }: GatewayPlan, rates: string[]): MatchState[] {
  const ratesByKey = new Map(Array.from(stored.limitKeys, (key, index) => [key, rates[index]]));
  const byName = groupBy(runningConfig(stored).rules, ({ name }) => name);
  const policies = new Map(Array.from(stored.policies, ([locator, { object }]) => [locator, object]));
  // Of two equal matches, the older route's is tried first.
  const all = sortBy(paths, ({ path }) => ageKey(path.route.object)).flatMap((plan) => {
    const { path } = plan;
    const named = byName.get(ruleNameOf({ path, index: 0, hostname: path.hostnames[0] ?? "" }));
    const { protection } = named?.find(({ routes }) => routes.includes(routeIdOf(path))) ?? {};
    const whole =
      protection && completeStored(protection, protectionOf(plan, "asked"), stored, { items: new Map(), policies });
    const state = whole ? stateOf(whole, ratesByKey) : UNPROTECTED_STATE;
    return matchesOn(path, plan.rule).map(({ hostname, match: { rank, ...match } }) => {
      const key = sha256(JSON.stringify([path.listener.port, hostname, match])).slice(0, 10);
      return { key, rule: ruleIdOf(path), state, plan };
    });
  });
  return [...indexBy(all.toReversed(), ({ key }) => key).values()].reverse();
}

function stateOf({ auth, limits }: Protection, rates: Map<string, string | undefined>): State {
  const answer = auth ? needsCredentials(auth) : "no";
  return {
    credentials: CREDENTIALS[answer === "no" ? 0 : answer === "maybe" || auth?.when ? 1 : 2],
    parts: [...(auth ? authParts(auth) : []), ...limits.map((limit) => limitPart(limit, rates.get(keyOfLimit(limit))))],
  };
}

function limitPart(limit: Limit, rates: string | undefined): Part {
  const { name, unit, isShadow, counters, predicates, usagePointers, sources } = limit;
  return {
    subject: "limit",
    name: present([isShadow && "shadow", unit === "tokens" && "token", "limit", name]).join(" "),
    policy: formatRef(sources[0]),
    fields: fieldsOf({
      rates: rates || "none",
      counters: counters.join(" and ") || undefined,
      when: predicates.join(" and ") || undefined,
      scope: spansRoutes(limit) ? "policy" : undefined,
      usage: usagePointers?.join(" or "),
    }),
  };
}

function authParts({ when, rules, sources }: Auth): Part[] {
  const own = (rules ?? []).filter((rule) => !isWhenCheck(rule) && !isTierFilter(rule));
  return present([
    !rules && { name: "denial", source: sources[0], value: { requests: "all" } },
    when && { name: "auth condition", source: when.source, value: { when: when.predicates.join(" and ") } },
    ...own.map(({ family, name, source, value }) => ({ name: `${family.join(".")} ${name}`, source, value })),
    ...tiersIn(rules ?? []).map(({ tier, source, predicate }) => ({
      name: `tier ${tier}`,
      source,
      value: { predicate },
    })),
  ]).map(({ name, source, value }) => ({ subject: "auth", name, policy: formatRef(source), fields: fieldsOf(value) }));
}

/** Without the defaults that every auth rule has. A long value is cut, and its hash still shows a change. */
function fieldsOf(value: unknown): Record<string, string> {
  const isDefault = (field: string, text: string): boolean =>
    /^(metrics|priority|credentials|.*\.allNamespaces)$/.test(field) && ["false", "0", "{}"].includes(text);
  const cut = (text: string): string =>
    text.length > LONGEST_VALUE ? `${text.slice(0, LONGEST_VALUE)}... (sha256:${sha256(text).slice(0, 8)})` : text;
  const leaves = [...leavesOf(Array.isArray(value) ? { patterns: value } : recordAt(value, []))];
  return Object.fromEntries(leaves.flatMap(([field, text]) => (isDefault(field, text) ? [] : [[field, cut(text)]])));
}
