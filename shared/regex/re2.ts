// Regular expressions as Envoy reads them. JavaScript's engine has another syntax, and can take exponential time.
import { RE2JS } from "re2js";
import type { Parsed } from "../api/parse.ts";
import { sumOf } from "../util/collections.ts";
import { messageOf } from "../util/errors.ts";
import { countsOf, itemsOf, type Token, tokensOf } from "./tokens.ts";

/** Istio's proxy refuses a program of more instructions. */
export const LARGEST_PROGRAM = 32_768;

/** About how many instructions one character of each sort takes, since the engines work on the bytes of UTF-8. */
const INSTRUCTIONS = { any: 10, ascii: 3, unicodeClass: 1500 };

const LAST_WITH_CASE = 0x1e943;

export type Regex = RE2JS;

/** The problem with a pattern that is not compiled at all. It may well be valid. */
export const TOO_MANY_INSTRUCTIONS = `a pattern of over ${LARGEST_PROGRAM} instructions`;

export function compileRegex(pattern: string): Parsed<Regex, string> {
  if (programSize(pattern) > LARGEST_PROGRAM) return { problem: TOO_MANY_INSTRUCTIONS };
  try {
    return { value: RE2JS.compile(pattern) };
  } catch (error) {
    return { problem: messageOf(error).replace("error parsing regexp: ", "").slice(0, 200) };
  }
}

/** About how many instructions a pattern compiles to. It takes linear time, whatever the pattern repeats. */
export function programSize(pattern: string): number {
  const outer: number[] = [];
  const ignoresCase = /\(\?[a-zA-Z]*i/.test(pattern);
  let size = 0;
  let last = 0;
  for (const token of tokensOf(pattern)) {
    if (token.type === "open") {
      outer.push(size);
      size = 0;
    } else if (token.type === "close") {
      last = size;
      size += outer.pop() ?? 0;
    } else if (token.type === "repeat") {
      // RE2 refuses a count over 1,000 without building anything.
      const { most } = countsOf(token.text);
      size += most > 1001 ? 1 : last * Math.max(most - 1, 0) + 1;
    } else {
      last = sizeOf(token);
      size += last + (ignoresCase && token.type === "class" ? foldingCost(token.text) : 0);
    }
  }
  return outer.reduce((sum, more) => sum + more, size);
}

function sizeOf({ type, text }: Token): number {
  if (type === "literal" || type === "quoted") return Buffer.byteLength(text);
  const unicodeClasses = text.match(/\\[pP]/g)?.length ?? 0;
  if (unicodeClasses > 0) return unicodeClasses * INSTRUCTIONS.unicodeClass;
  return type === "dot" || /^\[\^|\\[DSW]/.test(text)
    ? INSTRUCTIONS.any
    : Math.max(INSTRUCTIONS.ascii, text.length / 3);
}

/** To ignore case, the engine visits each character of a range. Thirty of them take as long as one instruction. */
function foldingCost(bracketed: string): number {
  const codeOf = (character: string): number =>
    character.startsWith("\\x{") ? Number.parseInt(character.slice(3), 16) : (character.codePointAt(0) ?? 0);
  const spans = itemsOf(bracketed).items.map(
    ({ from = "", to = from }) => Math.min(codeOf(to), LAST_WITH_CASE) - codeOf(from),
  );
  return sumOf(spans, (span) => (span > 0 ? span / 30 : 0));
}
