import {
  type Decisions,
  decideLimits,
  effectivesOf,
  isAuth,
  policiesIn,
  ruleStates,
  rulesAmong,
} from "../../../functions/data-plane/inspect.ts";
import { formatRef, type KubeObject } from "../../../shared/api/object.ts";
import { decideEntries, type EffectivePolicy, type Policy } from "../../../shared/gateway-api/merging.ts";
import type { Path } from "../../../shared/gateway-api/paths.ts";
import { groupBy, present } from "../../../shared/util/collections.ts";
import { driftSection } from "../differences.ts";
import { policyJson, ruleJson } from "../json.ts";
import { describeEntries, describeExtension, expansionOf } from "../policies.ts";
import { describeOutcome, describePath, indented, section, statusLine } from "../wording.ts";
import type { Answer } from "./answer.ts";

const SHOWN_PATHS = 20;

export function explainPolicy(decisions: Decisions, object: KubeObject, whyNotRunning?: string): Answer {
  const own = [object, ...expansionOf(object, decisions)].map(formatRef);
  const isOwn = (source: KubeObject): boolean => own.includes(formatRef(source));
  const rules = ruleStates(decisions).flatMap((rule) => {
    const differences = rule.differences.filter((one) => policiesIn(one).some(isOwn));
    const isOnPath = effectivesOf(rule.pathPlan).some(({ outcomes }) =>
      outcomes.some(({ policy }) => isOwn(policy.object)),
    );
    return isOnPath || differences.length > 0 ? { ...rule, differences } : [];
  });
  const drifts = [...groupBy(rules, (rule) => JSON.stringify(driftSection(rule, whyNotRunning))).values()].flatMap(
    (same) => {
      const lines = same.slice(0, 1).flatMap((rule) => driftSection(rule, whyNotRunning));
      return lines.length > 0
        ? [...lines, ...indented(section("on:", describePaths(same.map(({ pathPlan }) => pathPlan.path))))]
        : [];
    },
  );
  return {
    lines: [...describePolicy(decisions, object), ...indented(drifts)],
    json: { ...policyJson(object), rules: rules.map(ruleJson) },
  };
}

function describePaths(paths: Path[]): string[] {
  const hidden = paths.length - SHOWN_PATHS;
  return present([...paths.slice(0, SHOWN_PATHS).map(describePath), hidden > 0 && `and ${hidden} more`]);
}

function describePolicy(decisions: Decisions, object: KubeObject): string[] {
  const headline = statusLine(object, decisions);
  const policy = decisions.attachment.valid.find((one) => formatRef(one.object) === formatRef(object));
  if (policy) return section(headline, explainMerged(policy, decisions));
  const lines = [
    ...describeExtension(object, decisions),
    ...expansionOf(object, decisions).flatMap((one) => describePolicy(decisions, one)),
  ];
  return [headline, ...indented(lines)];
}

function explainMerged(policy: Policy, decisions: Decisions): string[] {
  const onPaths = decisions.gateways
    .flatMap(({ target }) => target.paths)
    .flatMap((plan) => {
      const { path } = plan;
      const effective = effectivesOf(plan).find(({ outcomes }) =>
        outcomes.some((outcome) => outcome.policy === policy),
      );
      if (!effective) return [];
      const unserved = !path.isServed && "but the gateway's controller does not report this path as served";
      return { path, outcome: present([...outcomesOf(policy, effective), unserved]).join("; ") };
    });
  const outcomes = [...groupBy(onPaths, ({ outcome }) => outcome)].flatMap(([outcome, same]) =>
    section(`${outcome}:`, describePaths(same.map(({ path }) => path))),
  );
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
  const own = decideLimits(effective).filter(({ limit }) => limit.sources[0] === policy.object);
  return own.map((decision) => `${decision.limit.name} ${describeOutcome(decision)}`);
}
