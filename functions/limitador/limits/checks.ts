import type { Limit } from "../../../shared/api/kuadrant/limitador.ts";
import type { KubeObject } from "../../../shared/api/object.ts";
import { newProblem, type Problem } from "../../../shared/api/problem.ts";
import { celEnvironment, LONGEST_EXPRESSION, syntaxProblem } from "../../../shared/cel/syntax.ts";
import { groupBy, unique } from "../../../shared/util/collections.ts";
import { type FieldPath, formatField } from "../../../shared/util/format.ts";
import { respelled } from "./cel-compatibility.ts";

/** The variables that Limitador defines for each field. */
const ENVIRONMENTS = {
  conditions: celEnvironment(["descriptors", "limit"]),
  variables: celEnvironment(["descriptors"]),
};
const EXPRESSION_FIELDS = ["conditions", "variables"] as const;
type ExpressionField = keyof typeof ENVIRONMENTS;

/** The form that policies generate. It is always valid and makes up most of a large file, so it is not parsed. */
const FROM_A_POLICY = /^descriptors\[0\]\["[\w.]{1,1000}"\]( == "1")?$/;

/** A limit with its position in `spec.limits`. */
type Item = { limit: Limit; index: number };

/** Such as `spec.limits[3].seconds (limit "per-user")`, since an index alone is hard to find in a long list. */
function describeField({ limit, index }: Item, field: FieldPath): string {
  const name = limit.name ? ` (limit ${JSON.stringify(limit.name)})` : "";
  return formatField(["spec", "limits", index, ...field]) + name;
}

/** What a check finds wrong with one field of a limit. */
type Fault = [item: Item, field: FieldPath, text: string];

function asProblems(limitador: KubeObject, faults: Fault[], code: string, severity: Problem["severity"]): Problem[] {
  return faults.map(([item, path, text]) => {
    const field = ["spec", "limits", item.index, ...path];
    return newProblem(limitador, code, `${describeField(item, path)}: ${text}`, { field, severity });
  });
}

function checkExpressions(item: Item, check: (text: string, field: ExpressionField) => string | undefined): Fault[] {
  return EXPRESSION_FIELDS.flatMap((field) =>
    item.limit[field].flatMap((expression, index): Fault[] => {
      if (FROM_A_POLICY.test(expression)) return [];
      const text = check(expression.length > LONGEST_EXPRESSION ? expression : respelled(expression), field);
      return text ? [[item, [field, index], text]] : [];
    }),
  );
}

/** Finds the limits that would make Limitador refuse the whole file. */
export function unloadableLimits(limitador: KubeObject, limits: Limit[]): Problem[] {
  const faults = limits.flatMap((limit, index) => [
    ...(["max_value", "seconds"] as const)
      .filter((field) => limit[field] < 0)
      .map((field): Fault => [{ limit, index }, [field], "must not be negative"]),
    ...checkExpressions({ limit, index }, (expression) => {
      const text = syntaxProblem(expression);
      return text && `not valid CEL: ${text}`;
    }),
  ]);
  return asProblems(limitador, faults, "UnloadableLimit", "error");
}

/** Finds the limits that Limitador would load without an error, but never enforce. */
export function ineffectiveLimits(limitador: KubeObject, limits: Limit[]): Problem[] {
  const items = limits.map((limit, index) => ({ limit, index }));
  const unbound = items.flatMap((item) => checkExpressions(item, unboundName));
  const shadowed = [...groupBy(items, ({ limit }) => identityOf(limit)).values()].flatMap(([first, ...repeats]) =>
    repeats.flatMap((item): Fault[] => {
      if (!first || item.limit.max_value === first.limit.max_value) return [];
      const text = `ignored, since ${describeField(first, ["max_value"])} is for the same requests and window`;
      return [[item, ["max_value"], text]];
    }),
  );
  return asProblems(limitador, [...unbound, ...shadowed], "NeverEnforced", "warning");
}

function unboundName(expression: string, field: ExpressionField): string | undefined {
  const { error } = ENVIRONMENTS[field].check(expression);
  if (error?.code !== "unknown_variable" || !error.range) return undefined;
  const name = expression.slice(error.range.start, error.range.end);
  return `never matches, since Limitador 2 does not know ${name}: write descriptors[0].${name}`;
}

export function identityOf({ namespace, seconds, conditions, variables }: Limit): string {
  return JSON.stringify([namespace, String(seconds), unique(conditions).sort(), unique(variables).sort()]);
}
