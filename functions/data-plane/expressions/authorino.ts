// Checks CEL that Authorino evaluates. One fault makes it refuse the whole AuthConfig, and go on with the version before.
import type { Environment } from "@marcbachmann/cel-js";
import { celEnvironment, syntaxProblem } from "../../../shared/cel/syntax.ts";
import { didYouMean, nearest } from "../../../shared/util/spelling.ts";
import { variablesIn } from "./check.ts";

const VARIABLES = ["auth", "request", "source", "destination", "metadata"];
/** The types, and the namespaces of functions. */
const OTHER_NAMES = "bool bytes double int list map null_type string type uint google optional strings".split(" ");

let parser: Environment | undefined;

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
