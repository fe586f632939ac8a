import { indexBy, unique } from "./collections.ts";
import { type FieldPath, formatField, oneLine } from "./format.ts";
import { isRecord, ownField, recordAt, sameJson, stringifyJson } from "./json.ts";

/** What became of one item. Only `changed` always has both sides. */
export interface Delta<Item> {
  change: "gained" | "changed" | "lost";
  /** Set for a loss that can be neither shown nor ruled out. */
  isUncertain?: true;
  before?: Item;
  after?: Item;
}

/** Pairs the items of two lists by key, and leaves out the pairs whose content is the same. */
export function deltasBetween<Item>(
  earlier: Item[],
  later: Item[],
  keyOf: (item: Item) => string,
  contentOf: (item: Item) => unknown,
): Delta<Item>[] {
  const was = indexBy(earlier, keyOf);
  const is = indexBy(later, keyOf);
  return unique([...was.keys(), ...is.keys()]).flatMap((key): Delta<Item>[] => {
    const before = was.get(key);
    const after = is.get(key);
    if (!before || !after) return [{ change: before ? "lost" : "gained", before, after }];
    return sameJson(contentOf(before), contentOf(after)) ? [] : [{ change: "changed", before, after }];
  });
}

export type FieldChange = { field: string; before: unknown; after: unknown };

/** The fields in which two values differ. A list counts as one field, unless it holds as many objects on both sides. */
export function differingFields(before: unknown, after: unknown, field: FieldPath = []): FieldChange[] {
  if (sameJson(before, after)) return [];
  if (Array.isArray(before) && Array.isArray(after) && before.length === after.length && before.every(isRecord))
    return before.flatMap((item, index) => differingFields(item, after[index], [...field, index]));
  if (!isRecord(before) || !isRecord(after)) return [{ field: formatField(field), before, after }];
  return Object.keys({ ...before, ...after }).flatMap((key) =>
    differingFields(ownField(before, key), ownField(after, key), [...field, key]),
  );
}

/** The innermost values as text, by their fields. A list of plain values is one value. */
export function leavesOf(value: unknown, field: FieldPath = []): Map<string, string> {
  const holdsObjects = Array.isArray(value) && value.some(isRecord);
  const children = holdsObjects ? [...value.entries()] : Object.entries(recordAt(value, []));
  if (children.length > 0) return new Map(children.flatMap(([key, child]) => [...leavesOf(child, [...field, key])]));
  return new Map(
    value === undefined
      ? []
      : [[formatField(field), typeof value === "string" ? oneLine(value) : stringifyJson(value)]],
  );
}
