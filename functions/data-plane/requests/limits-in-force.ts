// The limits that stored actions send requests to, with the rates that the Limitador has for them.

import { kinds } from "../../../shared/api/kinds.ts";
import type { Limit } from "../../../shared/api/kuadrant/limitador.ts";
import type { Rate } from "../../../shared/api/kuadrant/rate-limit-policy.ts";
import { formatRef, type KubeObject } from "../../../shared/api/object.ts";
import type { EffectivePolicy } from "../../../shared/gateway-api/merging.ts";
import { indexBy, present, unique } from "../../../shared/util/collections.ts";
import { formatDuration } from "../../../shared/util/duration.ts";
import { sameJson } from "../../../shared/util/json.ts";
import { checkExpression, type Role } from "../expressions/check.ts";
import { presenceTests } from "../expressions/presence.ts";
import type { GatewayPlan } from "../planning/gateway-plan.ts";
import { type CalledLimit, limitsCalledBy, SHADOW_SERVICE } from "../rate-limit/actions.ts";
import { keyOf, type LimitsByKey, limitKeyOf, limitsOf, nameIn, storedLimitsOf } from "../rate-limit/limits.ts";
import { type GuardedLimit, guardedLimits, identifierOf } from "../rate-limit/policy.ts";
import { managedLimitador } from "../rate-limit/readiness.ts";
import type { Snapshot } from "../snapshot.ts";
import { type Action, locatorOf, policyIn } from "../wasm/config.ts";
import { unnamedPolicy } from "./unnamed.ts";

type Shown = "source" | "name" | "identifier" | "rates" | "counters" | "predicates" | "presence";

export interface LimitInForce extends Pick<GuardedLimit, Shown> {
  isShadow: boolean;
  /** Set if it counts nothing on its rule: what it reads of `auth` that the rule's AuthConfig does not export. */
  unexported?: string;
}

export interface StoredLimit extends LimitInForce {
  /** The call to Limitador that it is part of. If one expression of a call fails, none of its limits counts. */
  action: Action;
  /** The presence tests that the action lacks, as those of kuadrant-operator do. */
  untested: string[];
}

interface LimitFacts {
  items: LimitsByKey;
  /** The policy behind a locator. For a deleted one it is a bare reference, without a uid. */
  policyAt(locator: string): KubeObject;
}

/** Such as `1m` or `1h30m`, shortest window first. */
export function ratesOf(items: Pick<Limit, "max_value" | "seconds">[]): Rate[] {
  return items
    .toSorted((left, right) => Number(left.seconds) - Number(right.seconds))
    .map(({ max_value, seconds }) => ({
      limit: max_value,
      window: formatDuration(Number(seconds) * 1000).replace(/(?<=[hm])(0m)?0s$/, ""),
    }));
}

export function wantedLimits(effective: EffectivePolicy, route: string): LimitInForce[] {
  const items = limitsOf(effective, route);
  return guardedLimits(effective.entries.values()).map((limit, index) => ({
    ...limit,
    rates: ratesOf(items[index]?.items ?? []),
    counters: trimmed(limit.counters),
    predicates: trimmed(limit.predicates),
    isShadow: Boolean(effective.ifEnforced),
  }));
}

/** `wanted` helps to tell a limit's own predicates from the presence tests in front of them. */
export function storedLimits(actions: Action[], wanted: LimitInForce[], facts: LimitFacts): StoredLimit[] {
  const known = indexBy(wanted, ({ identifier }) => identifier);
  const limits = actions.flatMap((action) =>
    limitsCalledBy(action).map((called): StoredLimit => {
      const { identifier, counters } = called;
      const items = facts.items.get(limitKeyOf(action.scope, called)) ?? [];
      const name = known.get(identifier)?.name ?? items[0]?.name ?? nameIn(identifier);
      const sources = (action.sources ?? []).map(facts.policyAt);
      const source = sources.find((one) => identifierOf(one, name) === identifier) ?? sources[0] ?? unnamed(identifier);
      const { predicates, presence } = splitPredicates(called, known.get(identifier));
      const untested = presence.filter((test) => !called.predicates.includes(test));
      const isShadow = action.service === SHADOW_SERVICE;
      return {
        source,
        name,
        identifier,
        rates: ratesOf(items),
        counters,
        predicates,
        presence,
        isShadow,
        action,
        untested,
      };
    }),
  );
  // A token limit has two actions.
  return [...indexBy(limits, ({ identifier }) => identifier).values()];
}

function splitPredicates(
  called: CalledLimit,
  known: LimitInForce | undefined,
): Pick<LimitInForce, "predicates" | "presence"> {
  const all = trimmed(called.predicates);
  const isKnown = known && sameJson(known.counters, called.counters);
  if (isKnown && [known.predicates, [...known.presence, ...known.predicates]].some((one) => sameJson(one, all)))
    return known;
  const treesOf = (texts: string[], role: Role) => present(texts.map((text) => checkExpression(text, role).value));
  const testsFor = (predicates: string[]): string[] =>
    unique([
      ...treesOf(predicates, "predicate").flatMap((tree) => presenceTests([tree], []) ?? []),
      ...(presenceTests([], treesOf(called.counters, "counter")) ?? []),
    ]);
  const implied = new Set(["true", ...testsFor(all)]);
  const predicates = all.filter((text) => !implied.has(text));
  return { predicates, presence: testsFor(predicates) };
}

function unnamed(identifier: string): KubeObject {
  return unnamedPolicy(identifier.startsWith("token") ? kinds.TokenRateLimitPolicy : kinds.RateLimitPolicy);
}

function trimmed(expressions: string[]): string[] {
  return expressions.map((text) => text.trim());
}

/** Finds the policy's limit that an item of a Limitador's `spec.limits` belongs to. */
export function limitFinder({
  snapshot,
  gateways,
}: {
  snapshot: Snapshot;
  gateways: GatewayPlan[];
}): (limitador: KubeObject, item: Limit) => StoredLimit | undefined {
  const facts = limitFactsOf(snapshot);
  const actions = gateways.flatMap(({ stored }) => stored.sets.flatMap((set) => set.actions));
  const limits = actions.flatMap((action) => storedLimits([action], [], facts));
  const byKey = indexBy(limits, (limit) => limitKeyOf(limit.action.scope, limit));
  const managed = managedLimitador(snapshot);
  return (limitador, item) =>
    managed && formatRef(limitador) === formatRef(managed) ? byKey.get(keyOf(item)) : undefined;
}

export function limitFactsOf(snapshot: Snapshot): LimitFacts {
  const [limitador, policies] = [managedLimitador(snapshot), indexBy(snapshot.policies, locatorOf)];
  return {
    items: limitador ? storedLimitsOf(limitador) : new Map(),
    policyAt: (locator) => policies.get(locator) ?? { ...policyIn(locator) },
  };
}
