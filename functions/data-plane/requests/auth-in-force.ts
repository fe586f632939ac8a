// The rules that an auth action has Authorino apply, read back from an AuthConfig.

import { kinds } from "../../../shared/api/kinds.ts";
import { DENIALS, NAMED_RULES } from "../../../shared/api/kuadrant/auth-policy.ts";
import type { KubeObject } from "../../../shared/api/object.ts";
import type { EffectivePolicy } from "../../../shared/gateway-api/merging.ts";
import { fieldAt, recordAt } from "../../../shared/util/json.ts";
import { comparableSpec, rulesOf } from "../auth/auth-configs.ts";
import { type AuthRules, anonymousAmong, authRulesAmong } from "../auth/decisions.ts";
import { FILTERS, keyOf, PATTERNS, type RuleEntry, unreadableAmong, whenAmong } from "../auth/policy.ts";
import type { Evaluate, Evaluated } from "../expressions/evaluate.ts";
import { WHEN } from "../policy-kind.ts";
import { unnamedPolicy } from "./unnamed.ts";

export interface AuthInForce extends AuthRules {
  /** Every rule, named pattern and denial. */
  rules: RuleEntry[];
  /** Set if there is no AuthConfig, so that Authorino denies every request. */
  isDenied: boolean;
  /** That of the AuthConfig. */
  spec: unknown;
}

export interface RequestAuth extends AuthInForce {
  /** `maybe`: a predicate, or an anonymous rule's `when`, needs more than the request shows. */
  isAuthenticated: "yes" | "no" | "maybe";
  /** Set if its `when` is false, so that Authorino is not asked. */
  isSkipped?: true;
  /** The predicates of `when` that are not known to hold. */
  values: Evaluated[];
}

const FAMILIES = [...NAMED_RULES.map((path) => (path.at(-1) === "filters" ? FILTERS : path)), PATTERNS];
const UNKNOWN_POLICY = unnamedPolicy(kinds.AuthPolicy);

/** Undefined if the policies on the path cannot be read, or are too large to merge. */
export function wantedAuth(effective: EffectivePolicy, tierRule: unknown): AuthInForce | undefined {
  const { entries, isMerged } = effective;
  if (!isMerged || unreadableAmong(entries.values())) return undefined;
  const { sources } = authRulesAmong(entries.values());
  return authIn(rulesOf(effective, tierRule), whenAmong(entries.values())?.predicates, sources, effective);
}

/** `spec` is undefined if the AuthConfig does not exist. `effective` only helps to name the policy of each rule. */
export function authIn(
  spec: unknown,
  predicates: string[] | undefined,
  sources: KubeObject[],
  effective: EffectivePolicy | undefined,
): AuthInForce {
  const [first = UNKNOWN_POLICY] = sources;
  const sourceOf = (key: string): KubeObject =>
    sources.find((one) => one === effective?.entries.get(key)?.source) ?? first;
  const comparable = comparableSpec(spec);
  const named = FAMILIES.flatMap((family) =>
    Object.keys(recordAt(comparable, family)).map((name) => [...family, name]),
  );
  const rules = [...named, ...DENIALS.filter((path) => fieldAt(comparable, path))].map((field): RuleEntry => {
    const [family, name = ""] = [field.slice(0, -1), field.at(-1)];
    const key = keyOf(family, name);
    return { key, source: sourceOf(key), family, name, value: fieldAt(comparable, field), field, patternRefs: [] };
  });
  return {
    ...authRulesAmong(rules),
    sources: sources.length > 0 ? sources : [first],
    when: predicates?.length ? { source: sourceOf(WHEN), predicates: predicates.map((one) => one.trim()) } : undefined,
    isDenied: spec === undefined,
    rules,
    spec,
  };
}

/** Whether a request that is checked needs credentials. `maybe`: an anonymous rule has a `when` of its own. */
export function needsCredentials(auth: AuthInForce): RequestAuth["isAuthenticated"] {
  if (auth.isDenied) return "yes";
  const anonymous = anonymousAmong(auth);
  if (auth.authentication.length === 0 || anonymous.some(({ isConditional }) => !isConditional)) return "no";
  return anonymous.length > 0 ? "maybe" : "yes";
}

/** The higher, the fewer requests pass without credentials. */
export function strictnessOf(auth: AuthInForce): number {
  return ["no", "maybe", "yes"].indexOf(needsCredentials(auth));
}

export function authOfRequest(auth: AuthInForce, evaluate: Evaluate): RequestAuth {
  const all = (auth.when?.predicates ?? []).map((expression) => ({ expression, value: evaluate(expression) }));
  const unmet = all.find(({ value }) => value === false);
  if (unmet) return { ...auth, isAuthenticated: "no", isSkipped: true, values: [unmet] };
  const [values, answer] = [all.filter(({ value }) => value !== true), needsCredentials(auth)];
  if (answer === "no") return { ...auth, isAuthenticated: "no", values: [] };
  return { ...auth, isAuthenticated: values.length > 0 ? "maybe" : answer, values };
}
