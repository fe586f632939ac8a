// Rules, tiers and API keys that are in the files, and that nothing will ever use.

import { labelSelector } from "../../../../shared/api/gateway-api.ts";
import { bodyOf } from "../../../../shared/api/kuadrant/policy.ts";
import { formatRef, type KubeObject, type Ref } from "../../../../shared/api/object.ts";
import { fieldWarning, type Problem } from "../../../../shared/api/problem.ts";
import { selects } from "../../../../shared/gateway-api/admission.ts";
import type { Path } from "../../../../shared/gateway-api/paths.ts";
import { groupBy, unique } from "../../../../shared/util/collections.ts";
import { fieldAt, recordAt } from "../../../../shared/util/json.ts";
import { didYouMean, nearest } from "../../../../shared/util/spelling.ts";
import { AUTHENTICATION, rulesIn } from "../../model/auth.ts";
import { ruleIdOf } from "../../model/identity.ts";
import { rulesAmong } from "../../policies/auth/policy.ts";
import { limitsOf } from "../../policies/rate-limit/policy.ts";
import type { Decisions } from "../decisions.ts";
import { TIER, truthOfCel } from "../proof/cel.ts";
import { testsIn } from "../proof/formula.ts";
import { arrivalsAt } from "../proof/regions.ts";

export function unreachableRules({ views }: Decisions, isWanted: (ref: Ref) => boolean): Problem[] {
  const reached = new Set<string>();
  const rivals = new Map<string, Path>();
  for (const view of views) {
    for (const arrival of arrivalsAt([view])) {
      const matches = view.regions.matchesAt(arrival);
      const everything = view.regions.everythingAt(arrival);
      for (const [position, { item, formula }] of matches.all.entries()) {
        const rule = ruleIdOf(item.path);
        if (reached.has(rule)) continue;
        if (matches.takenBy(position, everything).find()) {
          reached.add(rule);
          continue;
        }
        const request = everything.find(formula)?.request;
        const rival = request && view.serve(request)?.match.path;
        if (rival) rivals.set(rule, rival);
      }
    }
  }
  // A rule that the gateway leaves out has a finding of its own.
  const usable = views.flatMap(({ plan }) => plan.paths.flatMap(({ path, rule }) => (rule?.isUsable ? path : [])));
  return [...groupBy(usable, ruleIdOf)].flatMap(([rule, [path]]) => {
    if (!path || reached.has(rule) || !isWanted(path.route.object)) return [];
    const rival = rivals.get(rule);
    const why = rival
      ? `${ruleIdOf(rival)} is tried first`
      : "none that gets to its listeners has its hostname and matches";
    const text = `no request can reach the rule ${path.route.ruleNames[path.ruleIndex]}: ${why}`;
    return fieldWarning(path.route.object, ["spec", "rules", path.ruleIndex], "UnreachableRule", text);
  });
}

/** Without any PlanPolicy, the plans may be in other files. */
export function undefinedTiers({ attachment, plans }: Decisions, isWanted: (ref: Ref) => boolean): Problem[] {
  const defined = unique(plans.flatMap((one) => one.plans.map(({ tier }) => tier)));
  const policies = plans.length > 0 ? attachment.valid.filter(({ object }) => isWanted(object)) : [];
  return policies.flatMap(({ object, entries }) =>
    limitsOf(entries).flatMap(({ name, predicates }) => {
      const tests = predicates.flatMap((text) => testsIn(truthOfCel(text, "module").holds));
      const named = tests.filter(({ field, pattern }) => field === TIER && pattern.type === "exact");
      return unique(named.map(({ pattern }) => pattern.text)).flatMap((tier) => {
        const text = didYouMean(`no PlanPolicy defines the tier ${JSON.stringify(tier)}`, nearest(tier, defined));
        const field = [...bodyOf(recordAt(object, ["spec"])).field, "limits", name];
        return defined.includes(tier) ? [] : fieldWarning(object, field, "UnknownTier", text);
      });
    }),
  );
}

const WATCHED = { key: "authorino.kuadrant.io/managed-by", value: "authorino" };

/** Finds the Secrets that look like API keys, and that no rule would take. */
export function unseenApiKeys({ attachment, kuadrant }: Decisions, secrets: KubeObject[]): Problem[] {
  const home = kuadrant?.metadata.namespace;
  const rules = attachment.valid.flatMap(({ entries }) => rulesIn(AUTHENTICATION, rulesAmong(entries)));
  const takers = rules.flatMap(({ value, source }) => {
    const selector = labelSelector.safeParse(fieldAt(value, ["apiKey", "selector"])).data;
    return selector ? { selector, source, isClusterWide: fieldAt(value, ["apiKey", "allNamespaces"]) === true } : [];
  });
  return secrets.flatMap((secret) => {
    const { namespace, labels = {} } = secret.metadata;
    const hasKey = ["data", "stringData"].some((field) => fieldAt(secret, [field, "api_key"]) !== undefined);
    const isWatched = labels[WATCHED.key] === WATCHED.value;
    const selecting = takers.filter(({ selector }) => selects(selector, labels));
    const [taker] = selecting;
    const warn = (field: string[], why: string): Problem =>
      fieldWarning(secret, field, "ApiKeyNotSeen", `Authorino will not see this API key: ${why}`);
    if (!taker) {
      const isNear = hasKey && isWatched && takers.length > 0;
      return isNear ? warn(["metadata", "labels"], "no apiKey rule in the files selects its labels") : [];
    }
    if (!hasKey) return isWatched ? warn(["data"], "it has no entry api_key") : [];
    if (!isWatched) return warn(["metadata", "labels"], `it lacks the label ${WATCHED.key}: ${WATCHED.value}`);
    if (namespace === home || selecting.some(({ isClusterWide }) => isClusterWide)) return [];
    return warn(
      ["metadata", "namespace"],
      `${formatRef(taker.source)} takes keys only from ${home}, unless it sets allNamespaces`,
    );
  });
}
