import type { Decisions } from "../../functions/data-plane/inspect.ts";
import {
  authRulesAmong,
  decideLimits,
  guardedLimits,
  isAuth,
  readTelemetryPolicy,
  rulesAmong,
} from "../../functions/data-plane/inspect.ts";
import { kinds } from "../../shared/api/kinds.ts";
import { formatRef, type KubeObject } from "../../shared/api/object.ts";
import { decideEntries, type EffectivePolicy, type Policy } from "../../shared/gateway-api/merging.ts";
import { groupBy, present } from "../../shared/util/collections.ts";
import { describeRules } from "./auth.ts";
import {
  describeLimit,
  describeOutcome,
  describePath,
  describeStatus,
  describeTiers,
  oneLine,
  section,
} from "./wording.ts";

const SHOWN_PATHS = 20;

export function explainPolicy(decisions: Decisions, object: KubeObject): string[] {
  const headline = `${formatRef(object)}: ${describeStatus(object, decisions)}`;
  const policy = decisions.attachment.valid.find((one) => formatRef(one.object) === formatRef(object));
  if (policy) return section(headline, explainMerged(policy, decisions));
  const { limitPolicy } = decisions.tiers.policies.find((one) => formatRef(one.object) === formatRef(object)) ?? {};
  const lines = [
    ...describeExtension(object, decisions),
    ...(limitPolicy ? explainPolicy(decisions, limitPolicy) : []),
  ];
  return lines.length > 0 ? section(headline, lines) : [headline];
}

/** A PlanPolicy's tiers, or a TelemetryPolicy's labels. */
export function describeExtension(object: KubeObject, { tiers }: Decisions): string[] {
  if (object.kind === kinds.TelemetryPolicy.kind) {
    return Array.from(readTelemetryPolicy(object).labels, ([name, text]) => `label ${name}: ${oneLine(text)}`);
  }
  const { plans = [] } = tiers.policies.find((one) => formatRef(one.object) === formatRef(object)) ?? {};
  return describeTiers(plans).map((line) => `tier ${line}`);
}

export function describeEntries({ object, entries }: Policy): string[] {
  return isAuth(object) ? describeRules(authRulesAmong(entries)) : guardedLimits(entries).map(describeLimit);
}

function explainMerged(policy: Policy, decisions: Decisions): string[] {
  const onPaths = decisions.gateways
    .flatMap(({ paths }) => paths)
    .flatMap(({ path, effectives }) => {
      const effective = effectives.find(({ outcomes }) => outcomes.some((outcome) => outcome.policy === policy));
      if (!effective) return [];
      const unserved = !path.isServed && "but the gateway's controller does not report this path as served";
      return { path, outcome: present([...outcomesOf(policy, effective), unserved]).join("; ") };
    });
  const outcomes = [...groupBy(onPaths, ({ outcome }) => outcome)].flatMap(([outcome, same]) => {
    const more = same.length > SHOWN_PATHS ? [`and ${same.length - SHOWN_PATHS} more`] : [];
    return section(`${outcome}:`, [...same.slice(0, SHOWN_PATHS).map(({ path }) => describePath(path)), ...more]);
  });
  const mode = `${policy.merges ? "merged" : "atomic"} ${policy.overrides ? "overrides" : "defaults"}`;
  return [
    ...section(`${mode} on ${policy.target}:`, describeEntries(policy)),
    ...(onPaths.length > 0 ? outcomes : ["no route that a gateway serves passes through that target"]),
  ];
}

function outcomesOf(policy: Policy, effective: EffectivePolicy): string[] {
  if (isAuth(policy.object)) {
    const own = decideEntries(effective, (entries) => entries).filter(({ entry }) => entry.source === policy.object);
    return own.map(
      (decision) =>
        `${rulesAmong([decision.entry])[0]?.name ?? decision.entry.key} ${describeOutcome(decision, "applies")}`,
    );
  }
  const own = decideLimits(effective).filter(({ limit }) => limit.source === policy.object);
  return own.map((decision) => `${decision.limit.name} ${describeOutcome(decision)}`);
}
