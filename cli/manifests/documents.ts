// From YAML or JSON text to plain values, as kubectl would read it.
import { isMap, isNode, isScalar, isSeq, LineCounter, type ScalarTag } from "yaml";
import { messageOf } from "../../shared/util/errors.ts";
import type { FieldPath } from "../../shared/util/format.ts";
import { isRecord, ownField } from "../../shared/util/json.ts";
import type { TextFile } from "./files.ts";
import { Findings, type Origin } from "./findings.ts";
import { streamDocuments } from "./yaml-stream.ts";

const MOST_ALIASES = 10_000;
const DEEPEST_NESTING = 100;
/** All documents together, once their aliases are expanded. Each value counts for at least a few bytes. */
const LARGEST_EXPANSION = 64 * 2 ** 20;
const BYTES_OF_A_VALUE = 16;

export const PLACEHOLDER = /\$\{\w+\}/;
const PLACEHOLDERS = /\$\{(\w+)(?::?[-=]([^{}\n]*))?\}/g;
/** Private-use characters stand in for a placeholder's braces, which would end a `{ flow: map }`. */
const MASKED = /\$\uE000(\w+)\uE001/g;

/** Kubernetes reads YAML 1.1's booleans and integers, but not its dates and base 60. */
const OLD_BOOLEAN: ScalarTag = {
  tag: "tag:yaml.org,2002:bool",
  default: true,
  test: /^(?:[yYnN]|[Yy]es|YES|[Nn]o|NO|[Oo]n|ON|[Oo]ff|OFF)$/,
  resolve: (text) => /^(y|on)/i.test(text),
};

/** Such as `1_000`, `0b11`, and `010` for 8. */
const OLD_INTEGER: ScalarTag = {
  tag: "tag:yaml.org,2002:int",
  default: true,
  test: /^[-+]?(?:0[0-7_]+|[1-9][\d_]*|0b_*[01][01_]*|0o_*[0-7][0-7_]*|0x_*[\da-fA-F][\da-fA-F_]*)$/,
  resolve(text) {
    const size = BigInt(text.replace(/[-+_]/g, "").replace(/^0(?=\d)/, "0o"));
    return text.startsWith("-") ? -size : size;
  },
};

/** Why a file with this text in it may have failed to parse. */
const HINTS = [
  ["{{", ". If this is a Helm template, give Sluice the folder of its Chart.yaml"],
  ["\u00A0", ". The file has a no-break space (U+00A0), which YAML does not take for a space"],
] as const;

export type Entry = { value: unknown; origin: Origin };

class TooLarge extends Error {}

/** The line of a value and, by key or index, those of the values inside it. */
type Lines = { line: number; inside?: Record<string, Lines> };

/** By its text, what each document that parsed holds. Its lines are counted from its own start. */
export type ParsedDocuments = Map<string, Entry[]>;

/**
 * Every document, with the items of a list each on its own. A bad one is a finding, and hides no other.
 * Null fields are dropped, as the API server does, unless `keepsNulls` is set. The two sides of a comparison share `parsed`.
 */
export function readDocuments(
  files: TextFile[],
  findings: Findings,
  keepsNulls = false,
  parsed?: ParsedDocuments,
): Entry[] {
  const budget = { bytes: LARGEST_EXPANSION, keepsNulls };
  return files.flatMap(({ name: file, text, isBuilt }) => {
    let firstLine = 0;
    // A directive belongs to the document behind it.
    return (/^%/m.test(text) ? [text] : text.split(/^(?=---\s)/m)).flatMap((piece) => {
      const offset = firstLine;
      firstLine += piece.split("\n").length - 1;
      const inFile = (line: number | undefined): number | undefined => (isBuilt || !line ? undefined : line + offset);
      const own = new Findings();
      const entries = parsed?.get(piece) ?? parsePiece(file, piece, own, budget);
      if (!own.has("error")) parsed?.set(piece, entries);
      for (const finding of own.inOrder()) findings.add({ ...finding, line: inFile(finding.line) });
      for (const assumption of own.assumptions) findings.assume(assumption);
      return entries.map(
        ({ value, origin }): Entry => ({ value, origin: { file, lineOf: (path) => inFile(origin.lineOf(path)) } }),
      );
    });
  });
}

function parsePiece(
  file: string,
  text: string,
  findings: Findings,
  budget: { bytes: number; keepsNulls: boolean },
): Entry[] {
  const lineCounter = new LineCounter();
  const masked = text.replace(PLACEHOLDERS, (_whole, name, fallback) => fallback ?? `$\uE000${name}\uE001`);
  for (const [whole, , fallback] of text.matchAll(PLACEHOLDERS)) {
    findings.assume(fallback === undefined ? `${whole} stays as text` : `${whole} takes its default`);
  }
  // The library's check for repeated keys is quadratic, so `repeatedKey` makes it.
  const options = { merge: true, intAsBigInt: true, uniqueKeys: false };
  const documents = streamDocuments(masked, lineCounter, {
    ...options,
    customTags: (tags) => [OLD_INTEGER, ...tags, OLD_BOOLEAN],
    logLevel: "error",
  });
  const lineAt = (offset: number): number => lineCounter.linePos(offset).line;
  const entries = Array.from(documents, (document) => {
    const start = document.contents?.range[0] ?? 0;
    const refuse = (offset: number, why: string): [] => {
      const hint = HINTS.find(([sign]) => text.includes(sign))?.[1] ?? "";
      findings.add({ severity: "error", file, line: lineAt(offset), message: `${why}${hint}` });
      return [];
    };
    const [error] = document.errors;
    if (error) return refuse(error.pos[0], `not valid YAML: ${error.message}`);
    try {
      const repeated = repeatedKey(document.contents);
      if (repeated) return refuse(repeated.offset, `the key ${repeated.key} is given twice. Is a --- missing?`);
      const value = plain(document.toJS({ maxAliasCount: MOST_ALIASES }), budget);
      return itemsOf(value, file, linesOf(document.contents, start, lineAt));
    } catch (cause) {
      if (cause instanceof TooLarge) throw new Error(`${file}: ${cause.message}`);
      const isAliasing = /Excessive alias/.test(messageOf(cause));
      const why = isAliasing ? `aliases expand past the limit of ${MOST_ALIASES}` : messageOf(cause);
      return refuse(start, why);
    }
  });
  return entries.flat();
}

function repeatedKey(node: unknown): { key: string; offset: number } | undefined {
  if (isSeq(node)) return node.items.map(repeatedKey).find(Boolean);
  if (!isMap(node)) return undefined;
  const seen = new Set<unknown>();
  for (const { key } of node.items) {
    if (!isScalar(key)) continue;
    if (seen.has(key.value)) return { key: String(key.value), offset: key.range?.[0] ?? 0 };
    seen.add(key.value);
  }
  return node.items.map(({ value }) => repeatedKey(value)).find(Boolean);
}

/** Copies a value with its aliases expanded. */
function plain(value: unknown, budget: { bytes: number; keepsNulls: boolean }, depth = 0): unknown {
  budget.bytes -= BYTES_OF_A_VALUE + (typeof value === "string" ? value.length : 0);
  if (budget.bytes < 0)
    throw new TooLarge(`aliases expand the input past the limit of ${LARGEST_EXPANSION / 2 ** 20} MiB`);
  if (depth > DEEPEST_NESTING) throw new Error(`nested past the limit of ${DEEPEST_NESTING} levels`);
  if (typeof value === "string") return value.replace(MASKED, (_whole, name) => `\${${name}}`);
  if (typeof value === "bigint") return Number.isSafeInteger(Number(value)) ? Number(value) : value;
  if (Array.isArray(value)) return value.map((item) => plain(item, budget, depth + 1));
  if (!isRecord(value)) return value;
  const fields = Object.entries(value).filter(([, field]) => field !== null || budget.keepsNulls);
  return Object.fromEntries(fields.map((field) => field.map((part) => plain(part, budget, depth + 1))));
}

function itemsOf(value: unknown, file: string, lines: Lines): Entry[] {
  if (value === null) return [];
  const isList = isRecord(value) && /List$/.test(String(value.kind)) && Array.isArray(value.items);
  const items = isList ? value.items : value;
  const holdsObjects = Array.isArray(items) && (isList || items.some((item) => isRecord(item) && item.kind));
  if (!holdsObjects) return [{ value, origin: { file, lineOf: (path) => linesAt(lines, path).line } }];
  return items.flatMap((item, index) => itemsOf(item, file, linesAt(lines, isList ? ["items", index] : [index])));
}

/** A field's line is that of its key. */
function linesOf(node: unknown, offset: number, lineAt: (offset: number) => number): Lines {
  const entryOf = (step: unknown, start: unknown, value: unknown): [string, Lines] => [
    String(step),
    linesOf(value, (isNode(start) && start.range?.[0]) || offset, lineAt),
  ];
  const ofFields = isMap(node) && node.items.map(({ key, value }) => entryOf(isScalar(key) && key.value, key, value));
  const entries = ofFields || (isSeq(node) && node.items.map((item, index) => entryOf(index, item, item)));
  return { line: lineAt(offset), inside: entries ? Object.fromEntries(entries) : undefined };
}

function linesAt(lines: Lines, [step, ...rest]: FieldPath): Lines {
  const inner = step === undefined ? undefined : ownField(lines.inside, String(step));
  return inner ? linesAt(inner, rest) : lines;
}
