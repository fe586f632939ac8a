// A statement about a request: tests of its fields, joined by "all" and "any".

/**
 * `target` is the path with its query. A field that starts with `?` is an unknown, such as the result of some Rego. It can
 * have any value, but has the same one wherever its name is the same.
 */
export type Field =
  | "method"
  | "scheme"
  | "port"
  | "host"
  | "path"
  | "query"
  | "target"
  | `header ${string}`
  | `param ${string}`
  | `?${string}`;

/** A regular expression must match the whole value. A field without a value matches nothing. */
export type Pattern = { type: "exact" | "prefix" | "regex"; text: string };

export interface Test {
  op: "test";
  field: Field;
  pattern: Pattern;
  isNegated: boolean;
  /** For an unknown that reads nothing but `auth`: its expression. */
  cel?: string;
}

export type Formula = Test | { op: "all" | "any"; parts: Formula[] };

export const TRUE: Formula = { op: "all", parts: [] };
export const FALSE: Formula = { op: "any", parts: [] };

export function test(field: Field, type: Pattern["type"], text: string): Test {
  return { op: "test", field, pattern: { type, text }, isNegated: false };
}

export function isPresent(field: Field): Test {
  return test(field, "prefix", "");
}

function join(op: "all" | "any", formulas: Formula[]): Formula {
  const parts = formulas.flatMap((one) => (one.op === op ? one.parts : one));
  const [neutral, decisive] = op === "all" ? [TRUE, FALSE] : [FALSE, TRUE];
  if (parts.includes(decisive)) return decisive;
  return parts.length > 1 ? { op, parts } : (parts[0] ?? neutral);
}

export function all(formulas: Formula[]): Formula {
  return join("all", formulas);
}

export function any(formulas: Formula[]): Formula {
  return join("any", formulas);
}

export function negated(one: Test): Test {
  return { ...one, isNegated: !one.isNegated };
}

const negations = new WeakMap<Formula, Formula>();
const keys = new WeakMap<Formula, string>();

export function not(formula: Formula): Formula {
  const result =
    negations.get(formula) ??
    (formula.op === "test" ? negated(formula) : join(formula.op === "all" ? "any" : "all", formula.parts.map(not)));
  negations.set(formula, result);
  return result;
}

/** Equal for two formulas that are spelt alike. */
export function keyOfFormula(formula: Formula): string {
  const key =
    keys.get(formula) ??
    (formula.op === "test"
      ? JSON.stringify([formula.field, formula.pattern.type, formula.pattern.text, formula.isNegated])
      : `${formula.op}(${formula.parts.map(keyOfFormula)})`);
  keys.set(formula, key);
  return key;
}

export function replaceTests(formula: Formula, replace: (one: Test) => Formula): Formula {
  if (formula.op === "test") return replace(formula);
  return join(
    formula.op,
    formula.parts.map((part) => replaceTests(part, replace)),
  );
}

export function isUnknown({ field }: Test): boolean {
  return field.startsWith("?");
}

/** True only where the formula holds whatever the unknowns are. */
export function surely(formula: Formula): Formula {
  return replaceTests(formula, (one) => (isUnknown(one) ? FALSE : one));
}

/** False only where the formula fails whatever the unknowns are. */
export function possibly(formula: Formula): Formula {
  return replaceTests(formula, (one) => (isUnknown(one) ? TRUE : one));
}

export function quoteRegex(text: string): string {
  return text.replace(/[\\.+*?()|[\]{}^$]/g, "\\$&");
}

export function testsIn(formula: Formula): Test[] {
  return formula.op === "test" ? [formula] : formula.parts.flatMap(testsIn);
}

export function hasPlaceholder(text: string): boolean {
  return /\$\{\w+\}/.test(text);
}
