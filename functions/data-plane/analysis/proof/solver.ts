// Finds a request for which a formula holds, or shows that there is none. It takes the tests that must hold, finds a value
// for each field, and branches only on an "any" that those values break.

import type { HttpRequest } from "../../../../shared/gateway-api/matches.ts";
import { type Automaton, findText, regexAutomaton, textAutomaton } from "../../../../shared/regex/automata.ts";
import { compileRegex, type Regex } from "../../../../shared/regex/re2.ts";
import { groupBy } from "../../../../shared/util/collections.ts";
import { type Arrival, domainOf } from "./domains.ts";
import { type Field, type Formula, hasPlaceholder, keyOfFormula, not, type Pattern, type Test } from "./formula.ts";
import { isOfTarget, overTarget, paramOf, partOf } from "./target.ts";

/** The steps that one question may take. They are counted, and not timed, so the answer is the same on every machine. */
const STEPS = 1_000_000;
/** After this many questions have run out of steps, the others get few. */
const MOST_LONG_FAILURES = 10;
const FEW_STEPS = 10_000;

/** It has no request if the steps ran out, so that there may be one or none. */
export type Found = { request?: HttpRequest };

type Values = Map<Field, string | undefined>;
type Branch = { tests: Test[]; choices: Formula[]; known: Set<string>; values: Values };

class OutOfSteps extends Error {}

/** Remembers the patterns that it has compiled, so one solver should answer many questions. */
export class Solver {
  readonly #regexes = new Map<string, { regex: Regex | undefined; automaton?: Automaton }>();
  #failures = 0;
  #stepsLeft = 0;

  find(formulas: Formula[], arrival: Arrival): Found | undefined {
    this.#stepsLeft = this.#failures < MOST_LONG_FAILURES ? STEPS : FEW_STEPS;
    try {
      const values = this.#search(formulas, { tests: [], choices: [], known: new Set(), values: new Map() }, arrival);
      return values && { request: requestOf(values, arrival) };
    } catch (error) {
      if (!(error instanceof OutOfSteps)) throw error;
      this.#failures++;
      return {};
    }
  }

  /** For a formula without unknowns. */
  holdsFor(formula: Formula, { method, host, path, query, headers, port, serverName }: HttpRequest): boolean {
    const values: Values = new Map(Array.from(headers, ([name, value]) => [`header ${name}`, value]));
    values
      .set("method", method)
      .set("host", host)
      .set("target", query === undefined ? path : `${path}?${query}`);
    return this.#holds(formula, (field) => valueIn(values, field, { port, serverName, host, hostTests: () => [] }));
  }

  #spend = (steps: number): void => {
    this.#stepsLeft -= steps;
    if (this.#stepsLeft < 0) throw new OutOfSteps();
  };

  #search(added: Formula[], parent: Branch, arrival: Arrival): Values | undefined {
    const formulas = added.flatMap((one) => (one.op === "all" ? one.parts : one));
    const known = new Set([...parent.known, ...formulas.map(keyOfFormula)]);
    const isExcluded = (one: Formula): boolean => known.has(keyOfFormula(not(one)));
    this.#spend(known.size + 100);
    if (formulas.some(isExcluded)) return undefined;

    const newTests = formulas.filter((one) => one.op === "test");
    const tests = [...parent.tests, ...newTests];
    const values = new Map(parent.values);
    const changed = new Set(newTests.map(wholeFieldOf));
    for (const [field, own] of groupBy(tests, wholeFieldOf)) {
      if (!changed.has(field)) continue;
      const found = field === "target" ? this.#targetFor(own, arrival) : this.#valueFor(field, own, arrival);
      if (!found) return undefined;
      values.set(field, found.value);
    }

    const choices = [...parent.choices, ...formulas.filter(({ op }) => op === "any")];
    const broken = choices.find((one) => !this.#holds(one, (field) => valueIn(values, field, arrival)));
    if (!broken || broken.op === "test") return values;
    const branch = { tests, choices: choices.filter((one) => one !== broken), known, values };
    const tried: Formula[] = [];
    for (const part of broken.parts.filter((one) => !isExcluded(one))) {
      const found = this.#search([part, ...tried.map(not)], branch, arrival);
      if (found) return found;
      tried.push(part);
    }
    return undefined;
  }

  #valueFor(field: Field, tests: Test[], arrival: Arrival): { value: string | undefined } | undefined {
    const usual = domainOf(field, arrival);
    // A placeholder in a file stands for text that a request can have.
    const domain = field === "path" && textsIn(tests).some(hasPlaceholder) ? { ...usual, tests: [] } : usual;
    const meets = (value: string | undefined, some: Test[]): boolean =>
      some.every((one) => this.#holds(one, () => value));
    const fits = (value: string | undefined): boolean =>
      meets(value, tests) && (value === undefined || meets(value, domain.tests));
    for (const value of [...domain.examples, ...textsIn(tests)]) if (fits(value)) return { value };
    return this.#textFor([...tests, ...domain.tests], ({ pattern }) => this.#automatonOf(pattern));
  }

  /** The path and the parameters are independent, and so quick to find, unless a test reads across them. */
  #targetFor(tests: Test[], arrival: Arrival): { value: string } | undefined {
    const params: string[] = [];
    let path = "/";
    for (const [field, own] of groupBy(tests, ({ field }) => field)) {
      if (field === "target" || field === "query") continue;
      const found = this.#valueFor(field, own, arrival);
      if (!found) return undefined;
      if (field === "path") path = found.value ?? path;
      else if (found.value !== undefined) params.push(`${paramOf(field)}=${found.value}`);
    }
    const value = params.length > 0 ? `${path}?${params.join("&")}` : path;
    if (tests.every((one) => this.#holds(one, (field) => partOf(value, field)))) return { value };
    const domains = [...domainOf("path", arrival).tests, ...domainOf("target", arrival).tests];
    return this.#textFor([...tests, ...domains], ({ field, pattern }) => overTarget(field, this.#automatonOf(pattern)));
  }

  #textFor(tests: Test[], automatonOf: (one: Test) => Automaton): { value: string } | undefined {
    const demands = tests.map((one) => ({ automaton: automatonOf(one), mustAccept: !one.isNegated }));
    const value = findText(demands, this.#spend);
    return value === undefined ? undefined : { value };
  }

  #holds(formula: Formula, valueAt: (field: Field) => string | undefined): boolean {
    if (formula.op !== "test")
      return formula.parts[formula.op === "all" ? "every" : "some"]((part) => this.#holds(part, valueAt));
    const value = valueAt(formula.field);
    return (value !== undefined && this.#matches(formula.pattern, value)) !== formula.isNegated;
  }

  #matches({ type, text }: Pattern, value: string): boolean {
    if (type === "regex") return this.#compiled(text).regex?.testExact(value) ?? false;
    return type === "exact" ? value === text : value.startsWith(text);
  }

  #automatonOf({ type, text }: Pattern): Automaton {
    if (type !== "regex") return textAutomaton(text, type === "prefix");
    const compiled = this.#compiled(text);
    if (!compiled.regex) throw new OutOfSteps();
    compiled.automaton ??= regexAutomaton(compiled.regex);
    return compiled.automaton;
  }

  #compiled(text: string): { regex: Regex | undefined; automaton?: Automaton } {
    const compiled = this.#regexes.get(text) ?? { regex: compileRegex(text).value };
    this.#regexes.set(text, compiled);
    return compiled;
  }
}

function wholeFieldOf({ field }: Test): Field {
  return isOfTarget(field) ? "target" : field;
}

function textsIn(tests: Test[]): string[] {
  const named = tests.filter(({ isNegated, pattern }) => !isNegated && pattern.type !== "regex");
  return named.slice(0, 4).map(({ pattern }) => pattern.text);
}

/** A field that no test has asked for has its plainest value. */
function valueIn(values: Values, field: Field, arrival: Arrival): string | undefined {
  if (isOfTarget(field)) return partOf(values.get("target") ?? "/", field);
  return values.has(field) ? values.get(field) : domainOf(field, { ...arrival, hostTests: () => [] }).examples[0];
}

function requestOf(values: Values, arrival: Arrival): HttpRequest {
  const [method = "", host = "", path = "", query] = (["method", "host", "path", "query"] as const).map((field) =>
    valueIn(values, field, arrival),
  );
  const headers = [...values].flatMap(([field, value]) =>
    field.startsWith("header ") && value !== undefined ? [[field.slice("header ".length), value] as const] : [],
  );
  return { method, port: arrival.port, serverName: arrival.serverName, host, path, query, headers: new Map(headers) };
}
