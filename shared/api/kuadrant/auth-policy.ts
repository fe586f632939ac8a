import * as z from "zod";
import { fieldAt, recordAt } from "../../util/json.ts";
import { type Rule, withRules } from "../fields.ts";
import { authRules, pattern } from "./auth-rules.ts";
import { anyTarget, exclusive, predicates, strategy } from "./policy.ts";

const bareBody = z
  .object({
    rules: authRules,
    patterns: z.record(z.string(), z.object({ allOf: z.array(pattern) })).describe("For patternRef, by name."),
    when: predicates.describe("CEL. Unless all hold, the request passes without any check."),
  })
  .partial();

const body = bareBody.extend({
  strategy: strategy.describe("atomic takes or leaves this policy whole; merge goes rule by rule."),
});

export type AuthBody = z.infer<typeof bareBody>;

const uncheckedSpec = bareBody.extend({
  targetRef: anyTarget,
  defaults: body.optional().describe("Rules that a more specific policy can replace."),
  overrides: body.optional().describe("Rules that replace those of more specific policies."),
});

/** The fields under `rules` that hold rules by name. */
export const NAMED_RULES = [
  ...["authentication", "metadata", "authorization", "callbacks"].map((family) => [family]),
  ...["headers", "filters"].map((family) => ["response", "success", family]),
];

export const DENIALS = ["unauthenticated", "unauthorized"].map((name) => ["response", name]);

function needsRules(...field: string[]): Rule<z.infer<typeof uncheckedSpec>> {
  const rules = [...field, "rules"];
  const selected = (path: string[]): string => ["self", ...path].join(".");
  const has = (path: string[]): string =>
    path.map((_, index) => `has(${selected(path.slice(0, index + 1))})`).join(" && ");
  const isOtherBody = field.length > 0 ? `!${has(field)}` : "has(self.defaults) || has(self.overrides)";
  const named = NAMED_RULES.map((path) => [...rules, ...path]);
  const denials = DENIALS.map((path) => [...rules, ...path]);
  const tests = [...named.map((path) => `${has(path)} && ${selected(path)}.size() != 0`), ...denials.map(has)];
  return {
    cel: [isOtherBody, ...tests].join(" || "),
    holds: (spec) =>
      Boolean(field.length > 0 ? !fieldAt(spec, field) : (spec.defaults ?? spec.overrides)) ||
      named.some((path) => Object.keys(recordAt(spec, path)).length > 0) ||
      denials.some((path) => fieldAt(spec, path)),
    message: `At least one spec.${rules.join(".")} must be defined`,
  };
}

const BARE_FIELDS = Object.keys(bareBody.shape);

export const authPolicySpec = withRules(uncheckedSpec, [
  exclusive("defaults", BARE_FIELDS, "Implicit and explicit defaults"),
  exclusive("overrides", BARE_FIELDS, "Implicit defaults and explicit overrides"),
  exclusive("overrides", ["defaults"], "Explicit overrides and explicit defaults"),
  needsRules(),
  needsRules("defaults"),
  needsRules("overrides"),
]);
