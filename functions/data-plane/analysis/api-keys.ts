// What Authorino makes of one API key, and which counters that key's requests use.

import { labelSelector } from "../../../shared/api/gateway-api.ts";
import { formatRef, type KubeObject } from "../../../shared/api/object.ts";
import { selects } from "../../../shared/gateway-api/admission.ts";
import { present } from "../../../shared/util/collections.ts";
import type { FieldPath } from "../../../shared/util/format.ts";
import { fieldAt, type JsonRecord, recordAt } from "../../../shared/util/json.ts";
import type { Evaluate, Evaluated } from "../expressions/evaluate.ts";
import { fieldsIn } from "../expressions/fields.ts";
import { AUTHENTICATION, exportOf, FILTERS, rulesIn } from "../model/auth.ts";
import type { AuthRule, Limit } from "../model/config.ts";
import { isTierFilter, TIER_FILTER, tiersIn } from "../policies/plan/tier-filters.ts";
import { carrying, placeOf } from "./credentials.ts";
import type { Decisions } from "./decisions.ts";
import { treeWithOptionals } from "./proof/cel.ts";
import { ANYWHERE } from "./proof/domains.ts";
import { meaningOf } from "./proof/meaning.ts";
import { ruleStates } from "./rule-states.ts";
import type { RuleState } from "./serving.ts";
import type { GatewayView } from "./view.ts";

export const WATCHED = { key: "authorino.kuadrant.io/managed-by", value: "authorino" };

export function hasKey(secret: KubeObject): boolean {
  return ["data", "stringData"].some((field) => fieldAt(secret, [field, "api_key"]) !== undefined);
}

export function keyIn(secret: KubeObject): string {
  return Buffer.from(String(fieldAt(secret, ["data", "api_key"]) ?? ""), "base64").toString();
}

/** The apiKey rules among these whose selector the Secret's labels meet. */
export function rulesSelecting(secret: KubeObject, rules: AuthRule[]): AuthRule[] {
  return rulesIn(AUTHENTICATION, rules).filter(({ value }) => {
    const selector = labelSelector.safeParse(fieldAt(value, ["apiKey", "selector"])).data;
    return selector && selects(selector, secret.metadata.labels ?? {});
  });
}

/** Why a rule that selects the Secret does not get its key. `home` is Authorino's namespace. */
export function whyUnseen(
  secret: KubeObject,
  rule: AuthRule,
  home?: string,
): { field: FieldPath; why: string } | undefined {
  const { namespace, labels = {} } = secret.metadata;
  if (!hasKey(secret)) return { field: ["data"], why: "it has no entry api_key" };
  if (labels[WATCHED.key] !== WATCHED.value)
    return { field: ["metadata", "labels"], why: `it lacks the label ${WATCHED.key}: ${WATCHED.value}` };
  if (namespace === home || fieldAt(rule.value, ["apiKey", "allNamespaces"]) === true) return undefined;
  const why = `${formatRef(rule.source)} takes keys only from ${home}, unless it sets allNamespaces`;
  return { field: ["metadata", "namespace"], why };
}

/** One route's rule whose authentication selects the Secret. */
export interface KeyUse {
  state: RuleState;
  rule: AuthRule;
  /** Why Authorino does not take the key here. */
  unseen?: string;
  /** Why it takes the key, and refuses its requests all the same. */
  refusal?: string;
  /** Null if it has none. Undefined if there is no plan, or the tier depends on the request. */
  tier?: string | null;
  /** Those that can count its requests. A counter's value is undefined if the key does not decide it. */
  limits: { limit: Limit; counters: Evaluated[] }[];
}

export function usesOfKey(decisions: Decisions, secret: KubeObject): KeyUse[] {
  const home = decisions.kuadrant?.metadata.namespace;
  return ruleStates(decisions).flatMap((state): KeyUse | [] => {
    const selecting = rulesSelecting(secret, state.stored.auth?.rules ?? []);
    const rule = selecting.find((one) => !whyUnseen(secret, one, home)) ?? selecting[0];
    const view = decisions.views.find(({ plan }) => plan === state.plan);
    if (!rule || !view) return [];
    const unseen = whyUnseen(secret, rule, home)?.why;
    return { state, rule, ...(unseen ? { unseen, limits: [] } : useOn(view, state, rule, secret)) };
  });
}

function readsRequest(expression: string): boolean {
  const tree = treeWithOptionals(expression);
  return !tree || fieldsIn(tree).some(([root = ""]) => ["request", "source", "destination", "context"].includes(root));
}

function useOn(
  view: GatewayView,
  { stored }: RuleState,
  rule: AuthRule,
  secret: KubeObject,
): Omit<KeyUse, "state" | "rule"> {
  const key = keyIn(secret);
  const place = placeOf(rule);
  const request = { method: "", port: 0, host: "", path: "", headers: new Map(), ...(place && carrying(key, place)) };
  /** Only what the key alone decides. */
  const knowing = (auth: unknown): Evaluate => {
    const evaluate = view.evaluatorFor({ ...request, auth });
    return (expression) => {
      const value = evaluate(expression);
      return !readsRequest(expression) || (typeof value === "string" && value.includes(key)) ? value : undefined;
    };
  };
  /** Authorino's `{value}`, `{selector}` or `{expression}`. */
  const resolve = (source: unknown, auth: JsonRecord): unknown => {
    const { value, selector, expression } = recordAt(source, []);
    if (typeof expression === "string") return knowing(auth)(expression);
    if (typeof selector !== "string") return value;
    return fieldAt(
      { auth },
      selector.split(/(?<!\\)\./).map((step) => step.replaceAll("\\.", ".")),
    );
  };
  const resolveAll = (sources: JsonRecord, auth: JsonRecord): JsonRecord =>
    Object.fromEntries(Object.entries(sources).map(([name, source]) => [name, resolve(source, auth)]));

  const [defaults, overrides = {}] = ["defaults", "overrides"].map((field) =>
    resolveAll(recordAt(rule.value, [field]), { identity: secret }),
  );
  const failed = Object.keys(overrides).find((name) => {
    const expression = fieldAt(rule.value, ["overrides", name, "expression"]);
    return typeof expression === "string" && !readsRequest(expression) && overrides[name] === undefined;
  });
  if (failed) return { refusal: `the override ${failed} of ${formatRef(rule.source)} fails for it`, limits: [] };
  const known = { identity: { ...defaults, ...secret, ...overrides } };
  const { authorization } = meaningOf({ auth: stored.auth, limits: [] }, knowing(known));
  const [refusal] = [...authorization].find(([, passes]) => !view.solver.find([passes], ANYWHERE)) ?? [];

  const rules = stored.auth?.rules ?? [];
  const tiers = tiersIn(rules);
  const first = tiers.find(({ predicate }) => readsRequest(predicate) || knowing(known)(predicate) === true);
  const tier = first ? (readsRequest(first.predicate) ? undefined : first.tier) : tiers.length > 0 ? null : undefined;
  const exported = Object.fromEntries(
    rulesIn(FILTERS, rules).map((filter) => {
      const plain = fieldAt(filter.value, ["plain"]);
      const properties = resolveAll(recordAt(filter.value, ["json", "properties"]), known);
      const isOwn = isTierFilter(filter) && filter.name === TIER_FILTER && tiers.length > 0;
      return [exportOf(filter).name, plain ? resolve(plain, known) : { ...properties, ...(isOwn && { plan: tier }) }];
    }),
  );
  const evaluate = knowing(JSON.parse(JSON.stringify(exported)));
  const limits = present(
    stored.limits.map((limit) => {
      const isOut = limit.unexported ?? limit.predicates.some((predicate) => evaluate(predicate) === false);
      return !isOut && { limit, counters: limit.counters.map((one) => ({ expression: one, value: evaluate(one) })) };
    }),
  );
  const why = refusal ? `the authorization rule ${refusal.name} of ${formatRef(refusal.source)} refuses it` : undefined;
  return { tier, refusal: why, limits };
}
