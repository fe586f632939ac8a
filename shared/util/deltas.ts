import { indexBy, unique } from "./collections.ts";
import { type FieldPath, formatField } from "./format.ts";
import { isRecord, ownField, sameJson } from "./json.ts";

/** What became of one item. Only `changed` always has both sides. */
export interface Delta<Item> {
  change: "gained" | "changed" | "lost";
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

/** The fields in which two values differ. A list counts as one field. */
export function differingFields(left: unknown, right: unknown, field: FieldPath = []): string[] {
  if (sameJson(left, right)) return [];
  if (!isRecord(left) || !isRecord(right)) return [formatField(field)];
  return Object.keys({ ...left, ...right }).flatMap((key) =>
    differingFields(ownField(left, key), ownField(right, key), [...field, key]),
  );
}
