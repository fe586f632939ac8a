// What the rules of an AuthConfig mean.

import { METHODS } from "../../../shared/api/kuadrant/auth-rules.ts";
import { fieldAt, listAt, ownField, recordAt, sameJson } from "../../../shared/util/json.ts";
import { requiredFields } from "../expressions/fields.ts";
import type { Auth, AuthRule, Limit } from "./config.ts";

export const AUTHENTICATION = ["authentication"];
export const AUTHORIZATION = ["authorization"];
export const PATTERNS = ["patterns"];
/** The success filters, whose results limits can read as `auth.<name>`. */
export const FILTERS = ["response", "success", "dynamicMetadata"];

/** An AuthPolicy and an AuthConfig have their rules in the same fields, but for the filters. */
export function familyAt(policyField: string[]): string[] {
  return policyField.at(-1) === "filters" ? FILTERS : policyField;
}

export function keyOf({ family, name }: Pick<AuthRule, "family" | "name">): string {
  return `${family.join(".")}/${name}`;
}

export function rulesIn<Rule extends AuthRule>(family: string[], rules: Rule[] = []): Rule[] {
  return rules.filter((rule) => sameJson(rule.family, family));
}

/** Such as `apiKey` or `opa`. A valid rule has one. Undefined if its family has no methods. */
export function methodsOf({ family, value }: AuthRule): string[] | undefined {
  const methods = ownField<object>(METHODS, family.length > 1 ? "success" : (family[0] ?? ""));
  return methods && Object.keys(methods).filter((method) => fieldAt(value, [method]));
}

export function isAnonymous({ value }: AuthRule): boolean {
  return fieldAt(value, ["anonymous"]) !== undefined;
}

/** Whether it has a `when` of its own, which Authorino evaluates. */
export function isConditional({ value }: AuthRule): boolean {
  return Boolean(fieldAt(value, ["when"]));
}

/** Whether a request that is checked needs credentials. `maybe`: an anonymous rule has a `when` of its own. */
export function needsCredentials({ rules }: Auth): "yes" | "no" | "maybe" {
  if (!rules) return "yes";
  const authentication = rulesIn(AUTHENTICATION, rules);
  const anonymous = authentication.filter(isAnonymous);
  if (authentication.length === 0 || anonymous.some((rule) => !isConditional(rule))) return "no";
  return anonymous.length > 0 ? "maybe" : "yes";
}

/** The higher, the fewer requests pass without credentials. */
export function strictnessOf(auth: Auth | undefined): number {
  return auth ? ["no", "maybe", "yes"].indexOf(needsCredentials(auth)) : -1;
}

/** The name under which limits read a filter's result, and its properties. Only a `json` filter lists those. */
export function exportOf({ name, value }: AuthRule): { name: string; properties?: string[] } {
  const properties = fieldAt(value, ["json"]) ? Object.keys(recordAt(value, ["json", "properties"])) : undefined;
  return { name: String(fieldAt(value, ["key"]) || name), properties };
}

/** The parts of `auth` without which a limit counts no request, such as `["auth", "identity", "user"]`. */
export function authFieldsOf({ presence }: Pick<Limit, "presence">): string[][] {
  return requiredFields(presence).filter((field) => field[0] === "auth" && field.length <= 3);
}

/** The first of these fields that no filter among the rules exports. */
export function firstUnexported(fields: string[][], rules: AuthRule[]): string[] | undefined {
  const exports = fields.length > 0 ? rulesIn(FILTERS, rules).map(exportOf) : [];
  const isExported = ([, filter, property]: string[]): boolean =>
    exports.some(
      ({ name, properties }) => name === filter && (property === undefined || (properties?.includes(property) ?? true)),
    );
  return fields.find((field) => !isExported(field));
}

/** The patterns of the rule that Sluice adds to evaluate another rule's `when`. They allow a request whatever its value. */
export function whenCheckOf(when: unknown): unknown[] {
  return [{ any: [{ all: when }, { predicate: "true" }] }];
}

export function isWhenCheck({ name, value }: AuthRule): boolean {
  const patterns = listAt(value, ["patternMatching", "patterns"]);
  return name.endsWith("-when") && sameJson(patterns, whenCheckOf(fieldAt(listAt(patterns[0], ["any"])[0], ["all"])));
}
