// The CEL by which an action finds out which of its set's rules a request meets.
//
// Each expression finds that out for itself. A `store` cannot do it once for all: in the module v0.14.1 a call waits for
// the action before it, and only a call ever counts as done, so a call behind a `store` is never made.
import { celString } from "../../../../shared/cel/syntax.ts";
import { present, unique } from "../../../../shared/util/collections.ts";
import type { Predicate } from "../../model/config.ts";
import type { Calls } from "./calls.ts";
import { isAmong } from "./predicates.ts";
import { callsIn, type RuleSet } from "./sets.ts";

/** CEL has no `let`. A variable also spares the module from looking an attribute up for each time that it is named. */
function bind(name: string, value: string, body: string): string {
  return `[${value}].map(${name},${body})[0]`;
}

/** `p` is the request's path with a slash behind it, so that one test tells whether it has a prefix. */
function testOf(predicate: Predicate): string {
  if (predicate.type === "Exact") return `p==${celString(`${predicate.path}/`)}`;
  if (predicate.type !== "PathPrefix") return `(${predicate.cel})`;
  return `p.startsWith(${celString(predicate.path === "/" ? "/" : `${predicate.path}/`)})`;
}

interface Case {
  tests: string[];
  value: string;
}

/** The value of the first case that has a true test. Without `otherwise`, one of them is known to have. */
function firstOf(cases: Case[], otherwise = cases.at(-1)?.value ?? "false"): string {
  const merged: Case[] = [];
  for (const { tests, value } of cases.slice(0, cases.findLastIndex((one) => one.value !== otherwise) + 1)) {
    if (merged.at(-1)?.value === value) merged.at(-1)?.tests.push(...tests);
    else merged.push({ tests: [...tests], value });
  }
  const inMiddle = (value: string): string => (value.includes("?") ? `(${value})` : value);
  return merged.map(({ tests, value }) => `${tests.join("||")}?${inMiddle(value)}:`).join("") + otherwise;
}

/** The values must be literals. */
function choose(set: RuleSet, literalOf: (calls: Calls) => string, otherwise?: string): string {
  const literals = unique(present([...callsIn(set).map(literalOf), otherwise]));
  const byHost = set.map(({ hostnames, branches }): Case => {
    const cases = branches.map(({ matches, calls }) => ({
      tests: matches.map((match) => match.map(testOf).join("&&") || "true"),
      value: literalOf(calls),
    }));
    const takesAll = cases.at(-1)?.tests.includes("true");
    return { tests: [isAmong("h", hostnames)], value: firstOf(cases, takesAll ? undefined : otherwise) };
  });
  const values = unique(byHost.map(({ value }) => value));
  const withHost = values.length > 1 ? bind("h", "request.host.split(':')[0]", firstOf(byHost)) : firstOf(byHost);
  return values.every((value) => literals.includes(value)) ? withHost : bind("p", "request.url_path+'/'", withHost);
}

/** Whether a request meets any rule of the set. */
export function meetsAny(set: RuleSet): string {
  return choose(set, () => "true", "false");
}

/** The one of these expressions that has this index. Halving keeps users' expressions from being nested deeply. */
function atIndex(index: string, expressions: string[], first = 0): string {
  if (expressions.length < 2) return expressions[0] ?? "false";
  const half = Math.ceil(expressions.length / 2);
  const lower = expressions.slice(0, half);
  const upper = expressions.slice(half);
  return `${index}<${first + half}?(${atIndex(index, lower, first)}):${atIndex(index, upper, first + half)}`;
}

/** Whether the condition of the request's rule holds. A rule without one gives false. */
export function ruleCondition(set: RuleSet, conditionOf: (calls: Calls) => string | undefined): string {
  const conditions = new Map(callsIn(set).map((calls) => [calls, conditionOf(calls) ?? "false"]));
  const distinct = unique(conditions.values());
  if (distinct.length === 1) return atIndex("i", distinct);
  const index = choose(set, (calls) => String(distinct.indexOf(conditions.get(calls) ?? "")));
  return bind("i", index, atIndex("i", distinct));
}

/** Rules that differ only in their names share their code. */
export interface Part {
  /** `code` reads these through `nameAt`. */
  names: string[];
  code: string;
}

export function nameAt(index: number): string {
  return `r[${index + 1}]`;
}

/** `around` the code of the request's rule. The result is not evaluated for a rule without a part. */
export function ruleValue(
  set: RuleSet,
  partOf: (calls: Calls) => Part | undefined,
  around: (code: string) => string,
): string {
  const parts = new Map(callsIn(set).map((calls) => [calls, partOf(calls)]));
  const having = set
    .map((host) => ({ ...host, branches: host.branches.filter(({ calls }) => parts.get(calls)) }))
    .filter(({ branches }) => branches.length > 0);
  const codes = unique(present([...parts.values()]).map(({ code }) => code));
  const record = choose(having, (calls) => {
    const { names = [], code = "" } = parts.get(calls) ?? {};
    return `[${[codes.indexOf(code), ...names.map((name) => celString(name))].join()}]`;
  });
  return bind("r", record, around(atIndex("r[0]", codes)));
}
