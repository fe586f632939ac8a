// The CEL by which Authorino sorts a caller into a tier.
import type { Plan } from "../../../../shared/api/kuadrant/extension-policies.ts";
import { celString } from "../../../../shared/cel/syntax.ts";
import { refusalByAuthorino } from "../../expressions/authorino.ts";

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

export function predicateProblem(predicate: string): string | undefined {
  const text = onOneLine(predicate);
  return endingComment(text) === text ? refusalByAuthorino(text) : "cannot hold a comment, since its lines are joined";
}

const COMMENTS_AND_STRINGS = /\/\/[^\n]*|\b[rR]("""|'''|"|').*?\1|("""|'''|"|')(?:\\.|[^\\])*?\2/gs;

/** A comment on an expression's last line would swallow what is pasted behind it. */
function endingComment(expression: string): string {
  const code = expression.replace(COMMENTS_AND_STRINGS, (part) => (part[0] === "/" ? "//" : ""));
  return code.endsWith("//") ? `${expression}\n` : expression;
}
