// Splits a regular expression in RE2's syntax into its parts. Any text can be split, valid or not.

const ESCAPE = String.raw`\\(?:[xpP]\{\^?\w*\}|x\w\w|[pP]\w|[0-7]{1,3}|.)`;
const COUNT = String.raw`(?:0|[1-9]\d*)`;

const SYNTAX = {
  quoted: String.raw`\\Q.*?(?:\\E|$)`,
  escape: ESCAPE,
  class: String.raw`\[\^?\]?(?:\[:\^?[a-z]+:\]|\\.?|[^\]\\])*(?:\]|$)`,
  flags: String.raw`\(\?[imsU-]*\)`,
  open: String.raw`\((?:\?P?<\w+>|\?[imsU-]*:)?`,
  close: String.raw`\)`,
  repeat: String.raw`(?:[*+?]|\{${COUNT}(?:,${COUNT}?)?\})\??`,
  or: String.raw`\|`,
  anchor: "[$^]",
  dot: String.raw`\.`,
  literal: ".",
};

export interface Token {
  type: keyof typeof SYNTAX;
  text: string;
}

const TYPES = Object.keys(SYNTAX).filter((type): type is Token["type"] => type in SYNTAX);
const TOKEN = new RegExp(TYPES.map((type) => `(${SYNTAX[type]})`).join("|"), "gsu");

export function tokensOf(pattern: string): Token[] {
  return Array.from(pattern.matchAll(TOKEN), (found) => ({
    type: TYPES[found.indexOf(found[0], 1) - 1] ?? "literal",
    text: found[0],
  }));
}

const NAMED_CLASS = String.raw`\[:\^?[a-z]+:\]|\\[dDsSwW]|\\[pP](?:\{\^?\w*\}|\w)`;
const CLASS_ITEM = new RegExp(`(${NAMED_CLASS})|(${ESCAPE}|.)(?:-(${ESCAPE}|.))?`, "gsu");

/** A class such as `\d` or `[:alpha:]`, one character, or a range. */
type ClassItem = { named?: string; from?: string; to?: string };

export function itemsOf(bracketed: string): { isNegated: boolean; items: ClassItem[] } {
  const isNegated = bracketed.startsWith("[^");
  const found = bracketed.slice(isNegated ? 2 : 1, -1).matchAll(CLASS_ITEM);
  return { isNegated, items: Array.from(found, ([, named, from, to]) => ({ named, from, to })) };
}

/** The characters between `\Q` and `\E`. */
export function quotedText(quoted: string): string {
  return quoted.slice(2).replace(/\\E$/, "");
}

/** How often a `repeat` token takes its operand. An open end counts as one more than the least. */
export function countsOf(repeat: string): { least: number; most: number } {
  const [least = Number(repeat.startsWith("+")), most = least + 1] = (repeat.match(/\d+/g) ?? []).map(Number);
  return { least, most: /^\{\d+\}/.test(repeat) ? least : most };
}
