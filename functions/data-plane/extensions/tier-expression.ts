// The CEL by which Authorino sorts a caller into a tier. A fault in it makes Authorino refuse the whole AuthConfig.
import type { Environment } from "@marcbachmann/cel-js";
import type { Plan } from "../../../shared/api/kuadrant/extension-policies.ts";
import { celEnvironment, celString, syntaxProblem } from "../../../shared/cel/syntax.ts";
import { endingComment, variablesIn } from "../expressions/check.ts";

const VARIABLES = ["auth", "request", "source", "destination", "metadata"];
/** The types, and the namespaces of functions. */
const OTHER_NAMES = "bool bytes double int list map null_type string type uint google optional strings".split(" ");

let parser: Environment | undefined;

/** The text is kuadrant-operator's to the byte, so that a take-over rewrites no AuthConfig. */
export function tierExpression(plans: Plan[]): string {
  const tiers = plans.map(({ tier }) => celString(tier, '"'));
  return [
    `[${tiers.join(", ")}]`,
    "  .filter(i, i in",
    "    [{",
    ...plans.map(({ predicate }, index) => `    ${tiers[index]}: ${onOneLine(predicate)},`),
    "    }].map(m, m.filter(key, m[key]))[0])[0]",
  ].join("\n");
}

function onOneLine(predicate: string): string {
  return predicate.replaceAll("\n", "");
}

/** Authorino has all of CEL's grammar, optional fields included. */
export function predicateProblem(predicate: string): string | undefined {
  const text = onOneLine(predicate);
  if (endingComment(text) !== text) return "cannot hold a comment, since its lines are joined";
  parser ??= celEnvironment([], true);
  const unparsable = syntaxProblem(text, { parser, beyondTheGrammar: () => undefined });
  if (unparsable) return unparsable;
  const unknown = variablesIn(parser.parse(text).ast).find((name) => ![...VARIABLES, ...OTHER_NAMES].includes(name));
  return unknown && `Unknown variable: ${unknown}. Authorino has ${VARIABLES.join(", ")}`;
}
