// From YAML or JSON text to plain values, as kubectl would read it.
import { type Document, isMap, isNode, isScalar, isSeq, LineCounter, parseAllDocuments, type ScalarTag } from "yaml";
import { type FieldPath, messageOf } from "../../shared/util/errors.ts";
import { isRecord } from "../../shared/util/json.ts";
import type { TextFile } from "./files.ts";
import type { Findings, Origin } from "./findings.ts";

const MOST_ALIASES = 10_000;
const DEEPEST_NESTING = 100;
/** All documents together, once their aliases are expanded. Each value counts for at least a few bytes. */
const LARGEST_EXPANSION = 64 * 2 ** 20;
const BYTES_OF_A_VALUE = 16;

export const PLACEHOLDER = /\$\{\w+\}/;
const PLACEHOLDERS = /\$\{(\w+)(?::?[-=]([^{}\n]*))?\}/g;
/** Private-use characters stand in for a placeholder's braces, which would end a `{ flow: map }`. */
const MASKED = /\$\uE000(\w+)\uE001/g;

/** Kubernetes reads these as booleans. The rest of YAML 1.1, such as its dates and base 60, it does not. */
const OLD_BOOLEAN: ScalarTag = {
  tag: "tag:yaml.org,2002:bool",
  default: true,
  test: /^(?:[yYnN]|[Yy]es|YES|[Nn]o|NO|[Oo]n|ON|[Oo]ff|OFF)$/,
  resolve: (text) => /^(y|on)/i.test(text),
};

export type Entry = { value: unknown; origin: Origin };

class TooLarge extends Error {}

/** Every document, with the items of a list each on its own. A bad one is a finding, and hides no other. */
export function readDocuments(files: TextFile[], findings: Findings): Entry[] {
  const budget = { bytes: LARGEST_EXPANSION };
  return files.flatMap(({ name: file, text }) => {
    const lineCounter = new LineCounter();
    const masked = text.replace(PLACEHOLDERS, (_whole, name, fallback) => fallback ?? `$\uE000${name}\uE001`);
    for (const [whole, , fallback] of text.matchAll(PLACEHOLDERS)) {
      findings.assume(fallback === undefined ? `${whole} stays as text` : `${whole} takes its default`);
    }
    // The library's check for repeated keys is quadratic, so `repeatedKey` makes it.
    const options = { lineCounter, merge: true, intAsBigInt: true, uniqueKeys: false, prettyErrors: false };
    const documents = parseAllDocuments(masked, { ...options, customTags: [OLD_BOOLEAN], logLevel: "error" });
    return [...documents].flatMap((document) => {
      const refuse = (offset: number, why: string): [] => {
        const hint = text.includes("{{") ? ". If this is a Helm template, give Sluice the output of helm template" : "";
        findings.add({ severity: "error", file, line: lineCounter.linePos(offset).line, message: `${why}${hint}` });
        return [];
      };
      const [error] = document.errors;
      if (error) return refuse(error.pos[0], `not valid YAML: ${error.message}`);
      try {
        const repeated = repeatedKey(document.contents);
        if (repeated) return refuse(repeated.offset, `the key ${repeated.key} is given twice. Is a --- missing?`);
        const value = plain(document.toJS({ maxAliasCount: MOST_ALIASES }), budget);
        return itemsOf(value, { file, lineOf: (path) => lineCounter.linePos(offsetOf(document, path)).line });
      } catch (cause) {
        if (cause instanceof TooLarge) throw new Error(`${file}: ${cause.message}`);
        const isAliasing = /Excessive alias/.test(messageOf(cause));
        const why = isAliasing ? `aliases expand past the limit of ${MOST_ALIASES}` : messageOf(cause);
        return refuse(offsetOf(document, []), why);
      }
    });
  });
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

/** Copies a value with its aliases expanded, and drops null fields, as the API server does. */
function plain(value: unknown, budget: { bytes: number }, depth = 0): unknown {
  budget.bytes -= BYTES_OF_A_VALUE + (typeof value === "string" ? value.length : 0);
  if (budget.bytes < 0)
    throw new TooLarge(`aliases expand the input past the limit of ${LARGEST_EXPANSION / 2 ** 20} MiB`);
  if (depth > DEEPEST_NESTING) throw new Error(`nested past the limit of ${DEEPEST_NESTING} levels`);
  if (typeof value === "string") return value.replace(MASKED, (_whole, name) => `\${${name}}`);
  if (typeof value === "bigint") return Number.isSafeInteger(Number(value)) ? Number(value) : value;
  if (Array.isArray(value)) return value.map((item) => plain(item, budget, depth + 1));
  if (!isRecord(value)) return value;
  const fields = Object.entries(value).filter(([, field]) => field !== null);
  return Object.fromEntries(fields.map((field) => field.map((part) => plain(part, budget, depth + 1))));
}

function itemsOf(value: unknown, origin: Origin): Entry[] {
  if (value === null) return [];
  const isList = isRecord(value) && /List$/.test(String(value.kind)) && Array.isArray(value.items);
  const items = isList ? value.items : value;
  const holdsObjects = Array.isArray(items) && (isList || items.some((item) => isRecord(item) && item.kind));
  if (!holdsObjects) return [{ value, origin }];
  const under = isList ? ["items"] : [];
  return items.flatMap((item, index) =>
    itemsOf(item, { ...origin, lineOf: (path) => origin.lineOf([...under, index, ...path]) }),
  );
}

function offsetOf(document: Document, path: FieldPath): number {
  let node: unknown = document.contents;
  let offset = document.contents?.range?.[0] ?? 0;
  for (const step of path) {
    const pair = isMap(node) ? node.items.find(({ key }) => isScalar(key) && String(key.value) === step) : undefined;
    node = isSeq(node) && typeof step === "number" ? node.items[step] : pair?.value;
    const start = pair?.key ?? node;
    if (!isNode(start)) break;
    offset = start.range?.[0] ?? offset;
  }
  return offset;
}
