import { compileRegex } from "./re2.ts";
import { countsOf, quotedText, type Token, tokensOf } from "./tokens.ts";

/** Tried in turn for a class of characters. */
const CHARACTERS = [..."x1abcdefghijklmnopqrstuvwyz023456789XABCDEFGHIJKLMNOPQRSTUVWYZ-_./~:@,;=+ "];

/** A short text that the whole pattern matches, made from the first of each list of alternatives. Undefined if that fails. */
export function exampleOf(pattern: string): string | undefined {
  const regex = compileRegex(pattern).value;
  if (!regex) return undefined;
  const outer: (typeof group)[] = [];
  let group = { parts: [""], isChosen: false };
  for (const token of tokensOf(pattern)) {
    if (token.type === "open") {
      outer.push(group);
      group = { parts: [], isChosen: false };
    } else if (token.type === "close") {
      const text = group.parts.join("");
      group = outer.pop() ?? group;
      if (!group.isChosen) group.parts.push(text);
    } else if (token.type === "or") {
      group.isChosen = true;
    } else if (!group.isChosen) {
      const isRepeat = token.type === "repeat";
      group.parts.push(isRepeat ? (group.parts.pop() ?? "").repeat(countsOf(token.text).least) : textFor(token));
    }
  }
  const example = group.parts.join("");
  return regex.testExact(example) ? example : undefined;
}

function textFor({ type, text }: Token): string {
  if (type === "literal") return text;
  if (type === "quoted") return quotedText(text);
  const regex = compileRegex(text).value;
  return [...CHARACTERS, text.slice(-1)].find((character) => regex?.testExact(character)) ?? "";
}
