// The items of a Limitador's `spec.limits`, grouped by the requests that they count.
import { type Limit as LimitItem, limitSchema } from "../../../shared/api/kuadrant/limitador.ts";
import type { Rate } from "../../../shared/api/kuadrant/rate-limit-policy.ts";
import type { KubeObject } from "../../../shared/api/object.ts";
import { readableItems } from "../../../shared/api/parse.ts";
import { fileItem } from "../../../shared/kuadrant/limits-file.ts";
import { groupBy, sortBy, sumOf, unique } from "../../../shared/util/collections.ts";
import { durationMs, formatDuration } from "../../../shared/util/duration.ts";
import { fieldAt, sameJson, storedBytes } from "../../../shared/util/json.ts";
import { conditionFor, descriptorKeyIn, variableFor } from "../expressions/descriptors.ts";
import type { Limit, RuleConfig } from "../model/config.ts";
import { parseIdentifier } from "../model/identity.ts";

/** Identifies the requests that a limit counts. A limit gives one item for each of its rates, all with one key. */
export type LimitKey = string;
export type ItemsByKey = Map<LimitKey, LimitItem[]>;

type Selection = Pick<LimitItem, "namespace" | "conditions" | "variables">;

export function keyOfItem({ namespace, conditions, variables }: Selection): LimitKey {
  return JSON.stringify([namespace, conditions.toSorted(), variables.toSorted()]);
}

function selectionOf({ namespace, identifier, counters }: Limit): Selection {
  return { namespace, conditions: [conditionFor(identifier)], variables: counters.map(variableFor) };
}

export function keyOfLimit(limit: Limit): LimitKey {
  return keyOfItem(selectionOf(limit));
}

/** The limits that these rules send requests to. */
export function keysUsedBy(rules: RuleConfig[]): Set<LimitKey> {
  return new Set(unique(rules.flatMap(({ protection }) => protection.limits)).map(keyOfLimit));
}

/** Limitador counts in whole seconds. A longer window lets fewer requests through, and one of 0 lets all through. */
export function secondsOf(window: string): number {
  return Math.max(1, Math.ceil((durationMs(window) ?? 0) / 1000));
}

export function itemsOf(limit: Limit): LimitItem[] {
  const selection = selectionOf(limit);
  // Of two items with one window, Limitador would ignore the second.
  return Array.from(
    groupBy(limit.rates, ({ window }) => secondsOf(window)),
    ([seconds, rates]) => {
      const { limit: count } = rates.reduce((least, rate) => (rate.limit < least.limit ? rate : least));
      // biome-ignore lint/complexity/useMathMinMax: Math.max throws on a bigint.
      return { ...selection, name: limit.name || undefined, max_value: count < 0 ? 0 : count, seconds };
    },
  );
}

/** The reverse of `itemsOf`, with windows such as `1m` or `1h30m`, shortest first. */
export function ratesOf(items: Pick<LimitItem, "max_value" | "seconds">[]): Rate[] {
  return items
    .toSorted((left, right) => Number(left.seconds) - Number(right.seconds))
    .map(({ max_value, seconds }) => ({
      limit: max_value,
      window: formatDuration(Number(seconds) * 1000).replace(/(?<=[hm])(0m)?0s$/, ""),
    }));
}

const storedItems = readableItems(limitSchema);

export function storedItemsOf(limitador: KubeObject): ItemsByKey {
  return groupBy(storedItems.parse(fieldAt(limitador, ["spec", "limits"])), keyOfItem);
}

/** False for an item that a user or one of Kuadrant's extensions has added. */
export function isFromPolicy({ conditions: [condition = ""] }: LimitItem): boolean {
  return parseIdentifier(descriptorKeyIn(condition) ?? "") !== undefined;
}

/** Order means nothing to Limitador, so a list that Kuadrant shuffled is no change. */
export function changedKeys(before: ItemsByKey, after: ItemsByKey): Set<LimitKey> {
  const keys = unique([...before.keys(), ...after.keys()]);
  return new Set(keys.filter((key) => !haveSameRates(before.get(key) ?? [], after.get(key) ?? [])));
}

function haveSameRates(left: LimitItem[], right: LimitItem[]): boolean {
  const rateOf = ({ name = "", max_value, seconds }: LimitItem): string => `${max_value} ${seconds} ${name}`;
  return left === right || sameJson(left.map(rateOf).sort(), right.map(rateOf).sort());
}

/** By namespace, then identifier, then position in `rates`. */
export function sortedItems(limits: ItemsByKey): LimitItem[] {
  return sortBy(limits, ([key]) => key).flatMap(([, items]) => items);
}

/** The items must also fit in the Limitador resource, which stores some characters at more length than the file does. */
export function fileBytesOf(items: LimitItem[]): number {
  return sumOf(items, (item) => storedBytes(fileItem(item)));
}
