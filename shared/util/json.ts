import { isInteger, isSafeNumber, parse, stringify } from "lossless-json";

export type JsonRecord = Record<string, unknown>;

const LONG_NUMBER = /\d{16}(?<=[:,[]\s*-?\d{16})\d*\s*[,\]}]/;

/** Integers past 2^53, such as a `max_value`, become bigints. Text without any goes to the quicker native parser. */
export function parseJson(text: string): unknown {
  if (!LONG_NUMBER.test(text)) return JSON.parse(text);
  return parse(text, null, (digits) => (isInteger(digits) && !isSafeNumber(digits) ? BigInt(digits) : Number(digits)));
}

export function stringifyJson(value: unknown, indent?: number): string {
  try {
    return JSON.stringify(value, null, indent) ?? "null";
  } catch {
    // `JSON.stringify` is tried first because it is far quicker, but it throws on a bigint.
    return stringify(value, null, indent) ?? "null";
  }
}

export function isRecord(value: unknown): value is JsonRecord {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

/** Users choose keys such as `constructor`, which plain indexing would find on every object. */
export function ownField<Value>(record: Readonly<Record<string, Value>> | undefined, key: string): Value | undefined {
  return record && Object.hasOwn(record, key) ? record[key] : undefined;
}

/** Deep equality in which an undefined field equals an absent one, as it does after serialisation. */
export function sameJson(left: unknown, right: unknown): boolean {
  if (left === right) return true;
  if (Array.isArray(left) && Array.isArray(right)) {
    return left.length === right.length && left.every((item, index) => sameJson(item, right[index]));
  }
  if (!isRecord(left) || !isRecord(right)) return false;
  for (const key in left) if (!sameJson(left[key], ownField(right, key))) return false;
  for (const key in right) if (!Object.hasOwn(left, key) && right[key] !== undefined) return false;
  return true;
}

export function fieldAt(value: unknown, path: readonly string[]): unknown {
  return path.reduce((parent, key) => (isRecord(parent) ? ownField(parent, key) : undefined), value);
}

/** Empty if the field is absent or is no object. */
export function recordAt(value: unknown, path: readonly string[]): JsonRecord {
  const field = fieldAt(value, path);
  return isRecord(field) ? field : {};
}

/** Empty if the field is absent or is no list. */
export function listAt(value: unknown, path: readonly string[]): unknown[] {
  const field = fieldAt(value, path);
  return Array.isArray(field) ? field : [];
}

/** A copy with one field replaced whole, or removed if `value` is undefined. */
export function withField<Parent extends JsonRecord>(parent: Parent, path: readonly string[], value: unknown): Parent {
  const [key, ...rest] = path;
  if (key === undefined || sameJson(fieldAt(parent, path), value)) return parent;
  return { ...parent, [key]: rest.length === 0 ? value : withField(recordAt(parent, [key]), rest, value) };
}

/** The RFC 7386 merge patch that turns `before` into `after`. */
export function mergePatch(before: JsonRecord, after: JsonRecord): JsonRecord {
  const patchOf = (from: unknown, to: unknown): unknown => (isRecord(from) && isRecord(to) ? mergePatch(from, to) : to);
  const changes = Object.keys({ ...before, ...after }).flatMap((key) => {
    const from = ownField(before, key);
    const to = ownField(after, key);
    return sameJson(from, to) ? [] : [[key, patchOf(from, to) ?? null]];
  });
  return Object.fromEntries(changes);
}

/** The size of JSON text as the API server stores it. Go escapes each of these characters, which takes six bytes. */
export function storedBytes(json: string): number {
  return Buffer.byteLength(json.replace(/[<>&\u2028\u2029]/g, "\\u0000"));
}
