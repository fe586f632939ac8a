import { type ASTNode, Environment, ParseError } from "@marcbachmann/cel-js";
import { messageOf } from "../util/errors.ts";
import { beyondTheGrammar } from "./grammar.ts";
import { childrenOf } from "./tree.ts";

/** The limits of Kuadrant's own parser. */
export const LONGEST_EXPRESSION = 100_000;
const DEEPEST_NESTING = 250;

/** The checker of cel-js recurses for each operator of `a || b || ...`, so a longer chain could overflow the stack. */
const LONGEST_CHAIN = 1000;
const TOO_DEEP = `chains more than the limit of ${LONGEST_CHAIN} operators`;

/** An environment for checking expressions, in which each of `names` can have any type. */
export function celEnvironment(names: string[], enableOptionalTypes = false, maxDepth = DEEPEST_NESTING): Environment {
  // The default bounds of cel-js would refuse lists, maps and calls that Limitador and the wasm module accept.
  const most = LONGEST_EXPRESSION;
  const limits = { maxDepth, maxListElements: most, maxMapEntries: most, maxCallArguments: most };
  const environment = new Environment({ homogeneousAggregateLiterals: false, limits, enableOptionalTypes });
  for (const name of names) environment.registerVariable(name, "dyn");
  return environment;
}

const parser = celEnvironment([]);

/** The tree of an expression, or undefined if it does not parse. */
export function treeOf(expression: string): ASTNode | undefined {
  return syntaxProblem(expression) ? undefined : parser.parse(expression).ast;
}

/** Why an expression is not valid CEL, or undefined if it is. */
export function syntaxProblem(expression: string, dialect = { parser, beyondTheGrammar }): string | undefined {
  if (expression.length > LONGEST_EXPRESSION) return `longer than the limit of ${LONGEST_EXPRESSION} characters`;
  try {
    const nodes = [{ node: dialect.parser.parse(expression).ast, depth: 1 }];
    for (const { node, depth } of nodes) {
      if (depth > LONGEST_CHAIN) return TOO_DEEP;
      const problem = dialect.beyondTheGrammar(node);
      if (problem) return `${problem} at character ${node.start + 1}`;
      for (const child of childrenOf(node)) nodes.push({ node: child, depth: depth + 1 });
    }
    return undefined;
  } catch (error) {
    if (error instanceof RangeError) return TOO_DEEP;
    if (!(error instanceof ParseError)) return messageOf(error);
    const [, deepest] = /maxDepth \((\d+)\)/.exec(error.summary) ?? [];
    if (deepest) return `nested deeper than the limit of ${deepest} levels`;
    return `${error.summary}${error.range ? ` at character ${error.range.start + 1}` : ""}`;
  }
}

const ESCAPES: Record<string, string> = { "\n": "\\n", "\r": "\\r" };

/** Quotes with as few escapes as possible, since Limitador keys its counters by the exact text of an expression. */
export function celString(text: string, quote: "'" | '"' = "'"): string {
  const special = quote === "'" ? /['\\\n\r]/g : /["\\\n\r]/g;
  return quote + text.replace(special, (character) => ESCAPES[character] ?? `\\${character}`) + quote;
}
