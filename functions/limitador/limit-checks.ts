import type { Limit } from "../../shared/api/kuadrant/limitador.ts";
import { celEnvironment, LONGEST_EXPRESSION, syntaxProblem } from "../../shared/cel/syntax.ts";
import { groupBy, unique } from "../../shared/util/collections.ts";
import { respelled } from "./spellings.ts";

/** The names that the server binds. */
const ENVIRONMENTS = {
  conditions: celEnvironment(["descriptors", "limit"]),
  variables: celEnvironment(["descriptors"]),
};
const EXPRESSION_FIELDS = ["conditions", "variables"] as const;

/** Valid as it stands, and most of what a large file holds, so it is not parsed. */
const FROM_A_POLICY = /^descriptors\[0\]\["[\w.]{1,1000}"\]( == "1")?$/;

interface Located {
  limit: Limit;
  at(field: string): string;
}

function locate(limit: Limit, index: number): Located {
  return {
    limit,
    at: (field) => `spec.limits[${index}].${field}${limit.name ? ` (limit ${JSON.stringify(limit.name)})` : ""}`,
  };
}

function checkExpressions(
  { limit, at }: Located,
  problemOf: (expression: string, field: keyof typeof ENVIRONMENTS) => string | undefined,
): string[] {
  return EXPRESSION_FIELDS.flatMap((field) =>
    limit[field].flatMap((expression, index) => {
      const problem =
        !FROM_A_POLICY.test(expression) &&
        problemOf(expression.length > LONGEST_EXPRESSION ? expression : respelled(expression), field);
      return problem ? [`${at(`${field}[${index}]`)}: ${problem}`] : [];
    }),
  );
}

/** One of these makes the server refuse the whole file. */
export function unloadableLimits(limits: Limit[]): string[] {
  return limits.map(locate).flatMap((located) => [
    ...(["max_value", "seconds"] as const)
      .filter((field) => located.limit[field] < 0)
      .map((field) => `${located.at(field)}: must not be negative`),
    ...checkExpressions(located, (expression) => {
      const problem = syntaxProblem(expression);
      return problem && `not valid CEL: ${problem}`;
    }),
  ]);
}

/** The server loads these without a word and never enforces them. */
export function ineffectiveLimits(limits: Limit[]): string[] {
  const located = limits.map(locate);
  const unbound = located.flatMap((item) => checkExpressions(item, unboundName));
  const shadowed = [...groupBy(located, ({ limit }) => identityOf(limit)).values()].flatMap(([first, ...repeats]) =>
    repeats
      .filter(({ limit }) => limit.max_value !== first?.limit.max_value)
      .map(
        ({ at }) => `${at("max_value")}: ignored, since ${first?.at("max_value")} is for the same requests and window`,
      ),
  );
  return [...unbound, ...shadowed];
}

function unboundName(expression: string, field: keyof typeof ENVIRONMENTS): string | undefined {
  const { error } = ENVIRONMENTS[field].check(expression);
  if (error?.code !== "unknown_variable" || !error.range) return undefined;
  const name = expression.slice(error.range.start, error.range.end);
  return `never matches, since Limitador 2 does not know ${name}: write descriptors[0].${name}`;
}

export function identityOf({ namespace, seconds, conditions, variables }: Limit): string {
  return JSON.stringify([namespace, String(seconds), unique(conditions).sort(), unique(variables).sort()]);
}
