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

export function unique<Item>(items: Iterable<Item>): Item[] {
  return [...new Set(items)];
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
