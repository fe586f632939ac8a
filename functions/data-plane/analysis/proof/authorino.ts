// Turns the conditions and methods of an AuthConfig's rules into formulas.

import { compileRegex } from "../../../../shared/regex/re2.ts";
import { sortBy } from "../../../../shared/util/collections.ts";
import { fieldAt, isRecord, listAt, recordAt, stringifyJson } from "../../../../shared/util/json.ts";
import { CEL_FIELDS } from "../../expressions/authorino.ts";
import { isAnonymous, isConditional, PATTERNS, rulesIn } from "../../model/auth.ts";
import type { AuthRule } from "../../model/config.ts";
import {
  allOf,
  anyOf,
  canonicalCel,
  certain,
  opposite,
  requestField,
  searchPattern,
  type Truth,
  truthOfCel,
  unknown,
} from "./cel.ts";
import { any, FALSE, type Formula, isPresent, not, TRUE, test } from "./formula.ts";

/** `rules` are all those of the AuthConfig, for their named patterns. */
export function truthOfConditions(items: unknown[], rules: AuthRule[]): Truth {
  const truthOf = (item: unknown): Truth => {
    const { patternRef, predicate, operator } = recordAt(item, []);
    const named = rulesIn(PATTERNS, rules).find(({ name }) => name === patternRef);
    const every = listAt(item, ["all"]);
    const some = listAt(item, ["any"]);
    const own = operator
      ? [truthOfSelector(item)]
      : typeof predicate === "string"
        ? [truthOfCel(predicate, "authorino")]
        : [];
    return allOf([
      ...(patternRef ? listAt(named?.value, []).map(truthOfSelector) : own),
      ...every.map(truthOf),
      ...(some.length > 0 ? [anyOf(some.map(truthOf))] : []),
    ]);
  };
  return allOf(items.map(truthOf));
}

/** A selector that finds nothing gives the empty text. */
function truthOfSelector(item: unknown): Truth {
  const [selector = "", operator, value = ""] = ["selector", "operator", "value"].map((key) =>
    fieldAt(item, [key])?.toString(),
  );
  const path = selector.replace(/^context\.request\.http\./, "request.");
  const field = /^[\w.-]+$/.test(path) ? requestField(path.split(".")) : undefined;
  const isEquality = operator === "eq" || operator === "neq";
  const pattern = isEquality ? { type: "exact" as const, text: value } : operator === "matches" && searchPattern(value);
  const isNegated = operator === "neq" || operator === "excl";
  const positive = isEquality ? "eq" : operator?.replace("excl", "incl");
  let truth = certain(unknown(stringifyJson([selector, positive, value])).holds);
  if (field && pattern) {
    const takesEmpty = isEquality ? value === "" : compileRegex(pattern.text).value?.testExact("");
    truth = certain(any([test(field, pattern.type, pattern.text), takesEmpty ? not(isPresent(field)) : FALSE]));
  }
  return isNegated ? opposite(truth) : truth;
}

/** Whether the rule's method accepts a request, whatever its `when` says. */
export function acceptedBy(rule: AuthRule, rules: AuthRule[]): Formula {
  const { when, priority, metrics, ...method } = recordAt(rule.value, []);
  if (isAnonymous(rule)) return TRUE;
  // With a cache, the answer may be that of another request.
  if (method.patternMatching && !method.cache)
    return truthOfConditions(listAt(method, ["patternMatching", "patterns"]), rules).holds;
  const rego = canonicalRego(String(fieldAt(method, ["opa", "rego"]) ?? ""));
  const [, constant] = /^(?:default )?allow (?:(?:: )?=|\{) (true|false)(?: \})?$/.exec(rego) ?? [];
  if (constant) return constant === "true" ? TRUE : FALSE;
  const patterns = method.patternMatching ? rulesIn(PATTERNS, rules).map(({ name, value }) => [name, value]) : [];
  return unknown(`${rule.family} ${canonicalValue([method, patterns])}`).holds;
}

export function refusesAll(rule: AuthRule, rules: AuthRule[]): boolean {
  return !isConditional(rule) && acceptedBy(rule, rules) === FALSE;
}

/** Equal for two parts of a rule that differ only in the order of their keys, or in the layout of their CEL or Rego. */
export function canonicalValue(value: unknown): string {
  const canonical = (one: unknown, key: string): unknown => {
    if (Array.isArray(one)) return one.map((item) => canonical(item, ""));
    if (isRecord(one)) {
      const fields = sortBy(Object.entries(one), ([name]) => name).filter(([, field]) => field !== undefined);
      return fields.map(([name, field]) => [name, key === "value" ? field : canonical(field, name)]);
    }
    if (typeof one === "string" && CEL_FIELDS.includes(key)) return canonicalCel(one);
    return typeof one === "string" && key === "rego" ? canonicalRego(one) : one;
  };
  return stringifyJson(canonical(value, ""));
}

/** Its tokens without comments. A line break between two statements is a `;`. */
function canonicalRego(rego: string): string {
  const all = rego.match(/"(?:\\.|[^"\\])*"|`[^`]*`|#.*|\w+|\S|\n/g) ?? [];
  const tokens = all.filter((token) => token[0] !== "#").map((token) => (token === "\n" ? ";" : token));
  const single = tokens.filter((token, index) => token !== ";" || tokens[index - 1] !== ";");
  const separates = (index: number): boolean =>
    !"{[(,".includes(single[index - 1] ?? "{") && !"}])".includes(single[index + 1] ?? "}");
  return single.filter((token, index) => token !== ";" || separates(index)).join(" ");
}
