/** `Map.groupBy`, which Node 20 lacks. */
export function groupBy<Item, Key>(items: Iterable<Item>, keyOf: (item: Item) => Key): Map<Key, Item[]> {
  const groups = new Map<Key, Item[]>();
  for (const item of items) {
    const key = keyOf(item);
    const group = groups.get(key);
    if (group) group.push(item);
    else groups.set(key, [item]);
  }
  return groups;
}

/** Of several items with one key, the last wins. */
export function indexBy<Item, Key>(items: readonly Item[], keyOf: (item: Item) => Key): Map<Key, Item> {
  return new Map(items.map((item) => [keyOf(item), item]));
}

export function unique<Item>(items: Iterable<Item>): Item[] {
  return [...new Set(items)];
}

export function sameItems<Item>(left: Item[], right: Item[]): boolean {
  return left.length === right.length && left.every((item, index) => item === right[index]);
}

export function sumOf<Item>(items: readonly Item[], amountOf: (item: Item) => number): number {
  return items.reduce((sum, item) => sum + amountOf(item), 0);
}

/** A sorted copy. Items with equal keys keep their order. */
export function sortBy<Item>(items: Iterable<Item>, keyOf: (item: Item) => string): Item[] {
  const keyed = Array.from(items, (item) => ({ item, key: keyOf(item) }));
  return keyed.sort((left, right) => compareText(left.key, right.key)).map(({ item }) => item);
}

export function present<Item>(items: readonly (Item | undefined | false)[]): Item[] {
  return items.filter((item): item is Item => item !== undefined && item !== false);
}

/** For fields that the API leaves out when they are empty. */
export function unlessEmpty<Item>(items: Item[] | undefined): Item[] | undefined {
  return items?.length ? items : undefined;
}

/** Unlike `localeCompare`, gives the same order on every machine. */
export function compareText(left: string, right: string): number {
  if (left === right) return 0;
  return left < right ? -1 : 1;
}

/** The items of a comma-separated list, trimmed, without the empty ones. */
export function splitList(text: string): string[] {
  return text.split(",").flatMap((item) => item.trim() || []);
}
