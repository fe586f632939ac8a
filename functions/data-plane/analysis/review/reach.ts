// Rules, tiers and API keys that are in the files, and that nothing will ever use.

import { bodyOf } from "../../../../shared/api/kuadrant/policy.ts";
import type { KubeObject, Ref } from "../../../../shared/api/object.ts";
import { fieldWarning, type Problem } from "../../../../shared/api/problem.ts";
import type { Path } from "../../../../shared/gateway-api/paths.ts";
import { groupBy, unique } from "../../../../shared/util/collections.ts";
import { fieldAt, recordAt } from "../../../../shared/util/json.ts";
import { didYouMean, nearest } from "../../../../shared/util/spelling.ts";
import { AUTHENTICATION, rulesIn } from "../../model/auth.ts";
import { ruleIdOf } from "../../model/identity.ts";
import { rulesAmong } from "../../policies/auth/policy.ts";
import { limitsOf } from "../../policies/rate-limit/policy.ts";
import { hasKey, rulesSelecting, WATCHED, whyUnseen } from "../api-keys.ts";
import type { Decisions } from "../decisions.ts";
import { TIER, truthOfCel } from "../proof/cel.ts";
import { testsIn } from "../proof/formula.ts";
import { arrivalsAt } from "../proof/regions.ts";

export function unreachableRules(decisions: Decisions, isWanted: (ref: Ref) => boolean): Problem[] {
  return whyUnreachable(decisions).flatMap(({ path: { route, ruleIndex }, why }) => {
    const text = `no request can reach the rule ${route.ruleNames[ruleIndex]}: ${why}`;
    return isWanted(route.object)
      ? fieldWarning(route.object, ["spec", "rules", ruleIndex], "UnreachableRule", text)
      : [];
  });
}

/** One path of each rule that takes no request on any of its listeners. */
export function whyUnreachable({ views }: Decisions): { path: Path; why: string }[] {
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
    if (!path || reached.has(rule)) return [];
    const rival = rivals.get(rule);
    const why = rival
      ? `${ruleIdOf(rival)} is tried first`
      : "none that gets to its listeners has its hostname and matches";
    return { path, why };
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

/** Finds the Secrets that look like API keys, and that no rule would take. */
export function unseenApiKeys({ attachment, kuadrant }: Decisions, secrets: KubeObject[]): Problem[] {
  const rules = attachment.valid.flatMap(({ entries }) => rulesIn(AUTHENTICATION, rulesAmong(entries)));
  const hasTakers = rules.some(({ value }) => fieldAt(value, ["apiKey"]));
  return secrets.flatMap((secret) => {
    const isWatched = secret.metadata.labels?.[WATCHED.key] === WATCHED.value;
    const reasons = rulesSelecting(secret, rules).map((rule) => whyUnseen(secret, rule, kuadrant?.metadata.namespace));
    const unselected = { field: ["metadata", "labels"], why: "no apiKey rule in the files selects its labels" };
    const isNear = hasKey(secret) && isWatched && hasTakers;
    const reason = reasons.length > 0 ? reasons.every(Boolean) && reasons[0] : isNear && unselected;
    return reason && (isWatched || hasKey(secret))
      ? fieldWarning(secret, reason.field, "ApiKeyNotSeen", `Authorino will not see this API key: ${reason.why}`)
      : [];
  });
}
