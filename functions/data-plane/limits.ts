import { type Limit, limitSchema } from "../../shared/api/kuadrant/limitador.ts";
import type { KubeObject } from "../../shared/api/object.ts";
import { readableItems } from "../../shared/api/parse.ts";
import { memoised } from "../../shared/memo.ts";
import { compareText, groupBy, unique } from "../../shared/util/collections.ts";
import { fieldAt } from "../../shared/util/json.ts";
import { conditionFor, variableFor } from "./descriptors.ts";
import type { Effective } from "./effective.ts";
import type { GatewayState } from "./gateway-state.ts";
import type { PolicyLimit } from "./policies.ts";
import { type ActionSet, HITS_KEY, RATE_LIMIT_SERVICE } from "./wasm-config.ts";

/** Names the requests that a limit counts. A policy's limit gives one item for each of its rates, all with one key. */
export type LimitKey = string;
export type LimitsByKey = Map<LimitKey, Limit[]>;

type Selection = Pick<Limit, "namespace" | "conditions" | "variables">;

const UNIT_MS: Record<string, number> = { h: 3_600_000, m: 60_000, s: 1000, ms: 1 };

function keyOf({ namespace, conditions, variables }: Selection): LimitKey {
  return JSON.stringify([namespace, conditions.toSorted(), variables.toSorted()]);
}

function selectionOf(routeName: string, identifier: string, counters: string[]): Selection {
  return { namespace: routeName, conditions: [conditionFor(identifier)], variables: counters.map(variableFor) };
}

export const limitKey = memoised(({ identifier, counters }: PolicyLimit, routeName: string): LimitKey => {
  return keyOf(selectionOf(routeName, identifier, counters));
});

export function secondsOf(window: string): number {
  const parts = [...window.matchAll(/(\d+)(ms|h|m|s)/g)];
  return Math.floor(
    parts.reduce((sum, [, amount, unit = ""]) => sum + Number(amount) * (UNIT_MS[unit] ?? 0), 0) / 1000,
  );
}

/** What the effective policies ask for. A limit without rates has a key and no items. */
export function wantedLimits(gateways: GatewayState[]): LimitsByKey {
  const wanted: LimitsByKey = new Map();
  for (const { path, shares } of gateways.flatMap(({ frozen, paths }) => (frozen ? [] : paths))) {
    for (const { effective, keepsLastGood, held } of shares) {
      if (effective && !keepsLastGood && !held)
        for (const [key, items] of limitsOf(effective, path.route.name)) wanted.set(key, items);
    }
  }
  return wanted;
}

const limitsOf = memoised(({ limits }: Effective, routeName: string): [LimitKey, Limit[]][] =>
  [...limits.values()].map(({ name, identifier, counters, rates }) => {
    const selection = selectionOf(routeName, identifier, counters);
    const items = rates.map(({ limit, window }) => ({
      ...selection,
      name: name || undefined,
      // biome-ignore lint/complexity/useMathMinMax: Math.max throws on a bigint.
      max_value: limit < 0 ? 0 : limit,
      seconds: secondsOf(window),
    }));
    return [keyOf(selection), items];
  }),
);

const storedItems = readableItems(limitSchema);

export const storedLimits = memoised(
  (limitador: KubeObject): LimitsByKey => groupBy(storedItems.parse(fieldAt(limitador, ["spec", "limits"])), keyOf),
);

/** The limits that these action sets send requests to. */
export function keysUsedBy(sets: ActionSet[]): Set<LimitKey> {
  return new Set(sets.flatMap((set) => keysOf(set)));
}

const keysOf = memoised(({ actions }: ActionSet): LimitKey[] =>
  actions.flatMap(({ service, scope, conditionalData }) =>
    conditionalData.map(({ data }) => {
      const [identifier = "", ...counters] = data
        .map(({ expression }) => expression.key)
        .filter((key, index) => service === RATE_LIMIT_SERVICE || key !== HITS_KEY || index < data.length - 1);
      return keyOf(selectionOf(scope, identifier, counters));
    }),
  ),
);

/** The stored limits of frozen gateways' routes. Of a route that is served elsewhere too, only those that they may use. */
export function frozenLimits(gateways: GatewayState[], stored: LimitsByKey): LimitsByKey {
  const scopes = new Set(gateways.flatMap(({ frozen }) => frozen?.scopes ?? []));
  if (scopes.size === 0) return new Map();
  const shared = new Set(
    gateways.flatMap(({ frozen, paths }) => (frozen ? [] : paths.map(({ path }) => path.route.name))),
  );
  const inUse = keysUsedBy(gateways.flatMap(({ frozen, storedSets }) => (frozen ? storedSets : [])));
  const isForeign = ({ conditions }: Limit): boolean =>
    !/^descriptors\[0\]\["(token)?limit\./.test(conditions[0] ?? "");
  const stays = (key: LimitKey, limit: Limit): boolean =>
    scopes.has(limit.namespace) && (!shared.has(limit.namespace) || inUse.has(key) || isForeign(limit));
  return new Map([...stored].filter(([key, items]) => items.some((limit) => stays(key, limit))));
}

/**
 * A stored limit that is no longer wanted stays for as long as a gateway sends requests to it.
 * So a filter that is not updated yet, or cannot be, keeps the limits that it has.
 */
export function combineLimits(wanted: LimitsByKey, stored: LimitsByKey, inUse: Set<LimitKey>): LimitsByKey {
  return new Map([...[...stored].filter(([key]) => inUse.has(key)), ...wanted]);
}

/** Order means nothing to Limitador, so a list that Kuadrant shuffled is no change. */
export function changedKeys(before: LimitsByKey, after: LimitsByKey): Set<LimitKey> {
  const keys = unique([...before.keys(), ...after.keys()]);
  return new Set(keys.filter((key) => ratesOf(before.get(key) ?? []) !== ratesOf(after.get(key) ?? [])));
}

const ratesOf = memoised((items: Limit[]): string =>
  items
    .map(({ name, max_value, seconds }) => JSON.stringify([name || "", `${max_value}`, `${seconds}`]))
    .sort()
    .join(),
);

/** By namespace, then identifier, then position in `rates`. */
export function sortedLimits(limits: LimitsByKey): Limit[] {
  return [...limits].sort(([left], [right]) => compareText(left, right)).flatMap(([, items]) => items);
}
