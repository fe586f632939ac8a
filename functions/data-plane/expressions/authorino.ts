// Checks CEL that Authorino evaluates. One fault makes it refuse the whole AuthConfig, and go on with the version before.

import type { ASTNode, Environment } from "@marcbachmann/cel-js";
import { celEnvironment, syntaxProblem } from "../../../shared/cel/syntax.ts";
import { childrenOf, dottedName } from "../../../shared/cel/tree.ts";
import { didYouMean, nearest } from "../../../shared/util/spelling.ts";
import { variablesIn } from "./check.ts";

/** The fields of an auth rule that hold CEL. */
export const CEL_FIELDS = ["predicate", "expression", "urlExpression"];

const VARIABLES = ["auth", "request", "source", "destination", "metadata"];
/** The types, and the namespaces of functions. */
const OTHER_NAMES = "bool bytes double int list map null_type string type uint google optional strings".split(" ");

/** Every request has these, as text. */
const CERTAIN = ["method", "path", "url_path", "host", "scheme"].map((field) => `request.${field}`);
const TOTAL_OPERATORS = ["value", "list", "==", "!=", "in", "&&", "||", "!_"];
const TOTAL_METHODS = ["startsWith", "endsWith", "contains"];

let parser: Environment | undefined;

/** False only for a predicate that has a value for every request. */
export function mayFailInAuthorino(text: string): boolean {
  const isTotal = (node: ASTNode): boolean =>
    CERTAIN.includes(dottedName(node) ?? "") ||
    ((node.op === "rcall" ? TOTAL_METHODS.includes(node.args[0]) : TOTAL_OPERATORS.includes(node.op)) &&
      childrenOf(node).every(isTotal));
  return refusalByAuthorino(text) !== undefined || !parser || !isTotal(parser.parse(text).ast);
}

/** Authorino has all of CEL's grammar, optional fields included. Functions and types are not checked. */
export function refusalByAuthorino(text: string): string | undefined {
  parser ??= celEnvironment([], true);
  const unparsable = syntaxProblem(text, { parser, beyondTheGrammar: () => undefined });
  if (unparsable) return unparsable;
  const unknown = variablesIn(parser.parse(text).ast).find((name) => ![...VARIABLES, ...OTHER_NAMES].includes(name));
  return (
    unknown &&
    didYouMean(`Unknown variable: ${unknown}. Authorino has ${VARIABLES.join(", ")}`, nearest(unknown, VARIABLES))
  );
}
