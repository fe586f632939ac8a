// Envoy matches with RE2, and the module with Rust's `regex`. The two look alike, but Rust refuses some of RE2's syntax
// and reads some of it otherwise. A pattern that it refuses makes the module answer 500 for a whole hostname.
import type { Parsed } from "../../../shared/api/parse.ts";
import { compileRegex, TOO_MANY_INSTRUCTIONS } from "../../../shared/regex/re2.ts";
import { itemsOf, quotedText, type Token, tokensOf } from "../../../shared/regex/tokens.ts";

/** Rust allows 250 levels, and counts up to four for a group. */
const DEEPEST_NESTING = 60;

/** RE2 means only these by `\d`, `\s` and `\w`. Rust means those of all scripts. */
const ASCII_CLASSES: Record<string, string> = { d: "[:digit:]", s: "\\t\\n\\f\\r ", w: "[:word:]" };
/** `\S` inside brackets, where RE2's syntax has no way to negate a list. */
const NOT_SPACE = String.raw`\x00-\x08\x0B\x0E-\x1F!-\x{10FFFF}`;

export interface PatternFault {
  text: string;
  /** Whether Envoy may serve requests by this pattern all the same. */
  isServed: boolean;
}

/**
 * The same pattern in Rust's syntax, changed as little as possible. It can be put inside a group.
 * `isPath` says that the text to match is ASCII, since Envoy percent-encodes the rest of a path.
 */
export function inModuleSyntax(pattern: string, isPath: boolean): Parsed<string, PatternFault> {
  const beyondModule = (what: string): { problem: PatternFault } => ({
    problem: { text: `the wasm module cannot match ${what}`, isServed: true },
  });
  const tokens = tokensOf(pattern);
  if (tokens.some(({ text }) => text === "\\C")) return beyondModule("single bytes with \\C");
  const { problem } = compileRegex(pattern);
  if (problem === TOO_MANY_INSTRUCTIONS) return beyondModule(problem);
  if (problem) return { problem: { text: `not a regular expression: ${problem}`, isServed: false } };

  // Rust's `\d` is large, but only a counted repetition can make that matter.
  const keepsDigits = isPath && !pattern.includes("{");
  const parts = tokens.map((token) => (keepsDigits && token.text === "\\d" ? token.text : translate(token)));
  let depth = 0;
  for (const [index, { type, text }] of tokens.entries()) {
    depth += Number(type === "open") - Number(type === "close");
    if (depth > DEEPEST_NESTING) return beyondModule(`groups nested over ${DEEPEST_NESTING} deep`);
    const repeatsNothing = type === "repeat" && (tokens[index - 1]?.type === "flags" || parts[index - 1] === "");
    if (repeatsNothing) return beyondModule(`a ${text} that is apart from what it repeats`);
    if (type !== "quoted" && /\\x\{0*d[89a-f]\w\w\}|\\p\{\^?Cs\}/i.test(text)) return beyondModule("surrogates");
  }
  return { value: parts.join("") };
}

/** RE2's word edges are ASCII ones without being told. */
export function withPlainWordEdges(pattern: string): string {
  return pattern.replaceAll("(?-u:", "(?:");
}

function translate({ type, text }: Token): string {
  if (type === "literal") return literal(text);
  if (type === "quoted") return Array.from(quotedText(text), literal).join("");
  if (type === "class") return bracketed(text);
  if (type === "open" && text.endsWith(">")) return "(?:";
  if ((type === "open" || type === "flags") && text.startsWith("(?")) return withPlainFlags(text);
  if (type !== "escape") return text;
  if (/^\\b$/i.test(text)) return `(?-u:${text})`;
  const members = ASCII_CLASSES[text.slice(1).toLowerCase()];
  return members ? `[${/[A-Z]/.test(text) ? "^" : ""}${members}]` : escaped(text);
}

function literal(character: string): string {
  return character.replace(/[\\.+*?()|[\]{}^$]/, "\\$&");
}

function escaped(text: string): string {
  if (/^\\[0-7]/.test(text)) return `\\x{${Number.parseInt(text.slice(1), 8).toString(16)}}`;
  if (/^\\[pP]\{\^/.test(text)) return `\\${text[1] === "p" ? "P" : "p"}{${text.slice(4)}`;
  // To Rust, `\<` and `\>` are the edges of a word.
  return text === "\\<" || text === "\\>" ? text.slice(1) : text;
}

/** Inside brackets Rust has nested classes, and the operators `&&`, `--` and `~~`. */
function bracketed(text: string): string {
  const { isNegated, items } = itemsOf(text);
  const member = (one: string): string => (one.startsWith("\\") ? escaped(one) : one.replace(/[[\]&~^:-]/, "\\$&"));
  const members = items.map(({ named, from = "", to }) => {
    if (!named) return to ? `${member(from)}-${member(to)}` : member(from);
    const ascii = ASCII_CLASSES[named.slice(1).toLowerCase()];
    if (!ascii) return escaped(named);
    if (/[a-z]/.test(named)) return ascii;
    return named === "\\S" ? NOT_SPACE : ascii.replace("[:", "[:^");
  });
  return `[${isNegated ? "^" : ""}${members.join("")}]`;
}

/** Rust refuses a flag that is named twice, and an empty list of flags. */
function withPlainFlags(text: string): string {
  const [on = "", off = ""] = text.slice(2, -1).split("-");
  const set = new Set([...on].filter((flag) => !off.includes(flag)));
  const cleared = new Set(off);
  const flags = [...set, ...(off ? ["-", ...cleared] : [])].join("");
  return flags || text.endsWith(":") ? `(?${flags}${text.at(-1)}` : "";
}

/** Syntax that only Rust has. Sluice cannot judge a pattern that uses it. */
const RUST_ONLY = /\(\?[a-zA-Z-]*[xuR]|\\[uU<>]|\\b\{|\\[pP]\{[^}]*[^\w}]|\[.*\[|\{[\d,]*[\s0]/s;

/** Why the module is sure to refuse a pattern that was written for it, in a `matches()` of a policy. */
export function refusalByModule(pattern: string): string | undefined {
  if (RUST_ONLY.test(pattern)) return undefined;
  const tokens = tokensOf(pattern);
  if (tokens.some(({ text }) => text === "{")) return "a { that starts no count must be written \\{";
  if (tokens.some(({ type }) => type === "quoted")) return "the wasm module has no \\Q";
  if (tokens.some(({ text }) => /^\\\d/.test(text))) return "the wasm module has no back references or octal escapes";
  // Only the structure is compiled, since a policy can hold thousands of patterns, and counts and classes take long.
  const skeleton = tokens.map(({ type, text }) => {
    if (type === "escape" || (type === "class" && text.endsWith("]"))) return "a";
    return type === "repeat" && text.startsWith("{") ? "*" : text;
  });
  const { problem = "" } = compileRegex(skeleton.join(""));
  if (/`\(\?<?[=!]/.test(problem)) return "the wasm module cannot look ahead or behind";
  return /^(missing|unexpected|trailing)[^:]*/.exec(problem)?.[0];
}
