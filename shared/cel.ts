import { Environment, ParseError } from "@marcbachmann/cel-js";
import { messageOf } from "./errors.ts";

/** The limits of Kuadrant's own parser, so that whatever it accepted is accepted here. */
const LONGEST_EXPRESSION = 100_000;
const DEEPEST_NESTING = 250;

/** An environment for checking expressions, in which each of `names` can have any type. */
export function celEnvironment(names: string[]): Environment {
  const limits = { maxDepth: DEEPEST_NESTING, maxListElements: LONGEST_EXPRESSION, maxMapEntries: LONGEST_EXPRESSION };
  const environment = new Environment({ homogeneousAggregateLiterals: false, limits });
  for (const name of names) environment.registerVariable(name, "dyn");
  return environment;
}

const parser = celEnvironment([]);

export function syntaxProblem(expression: string): string | undefined {
  if (expression.length > LONGEST_EXPRESSION) return `longer than the limit of ${LONGEST_EXPRESSION} characters`;
  try {
    parser.parse(expression);
    return undefined;
  } catch (error) {
    if (!(error instanceof ParseError)) return messageOf(error);
    return `${error.summary}${error.range ? ` at character ${error.range.start + 1}` : ""}`;
  }
}

const ESCAPES: Record<string, string> = { "\n": "\\n", "\r": "\\r" };

/** Escapes no more than it must: Limitador keys its counters by the exact text of an expression. */
export function celString(text: string, quote: "'" | '"' = "'"): string {
  const special = quote === "'" ? /['\\\n\r]/g : /["\\\n\r]/g;
  return quote + text.replace(special, (character) => ESCAPES[character] ?? `\\${character}`) + quote;
}
