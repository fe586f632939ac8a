// What a change means for the requests of each rule. Rules are paired by the requests that they serve, so a rule that is
// only renamed or moved shows no change, and a new rule is compared with the one whose requests it takes.

import { listenerId } from "../../../shared/gateway-api/graph.ts";
import type { HttpRequest } from "../../../shared/gateway-api/matches.ts";
import type { RouteMatch, RouteTable } from "../../../shared/gateway-api/routing.ts";
import { groupBy, indexBy, present, sortBy, unique } from "../../../shared/util/collections.ts";
import { sameJson, stringifyJson } from "../../../shared/util/json.ts";
import type { GatewayPlan } from "../planning/gateway-plan.ts";
import { contentOf, type Difference, differencesBetween } from "./differences.ts";
import { variationsOf } from "./examples.ts";
import { matchServing, storedActionsOn, tablesOf } from "./gateway-model.ts";
import { type Planned, type RulePart, ruleParts } from "./rule-states.ts";

export interface RuleChange {
  /** Such as `HTTPRoute shop/toys#admin`. */
  rule: string;
  /** `added`: no rule served its requests before. `removed`: none serves them now. */
  fate?: "added" | "removed";
  /** The other rule that served these requests before. */
  takesFrom?: string;
  /** Set if the change holds on only some of the rule's listeners. */
  listeners?: string[];
  differences: Difference[];
}

type Pair = [before: RulePart | undefined, after: RulePart | undefined];

interface Side {
  rules: RulePart[];
  byRule: Map<string, RulePart[]>;
  /** The rules that serve the examples of a rule of the other side. */
  serving(other: RulePart): RulePart[];
  /** The rule of the same name, on the same listener if it is there. */
  namesake(other: RulePart): RulePart | undefined;
}

const ruleOf = ({ pathPlan }: RulePart): string => pathPlan.path.nodes.at(-1) ?? "";
const listenerOf = ({ pathPlan }: RulePart): string => listenerId(pathPlan.path.listener);

/** Both sides are compared by what is stored once Sluice has run. */
export function ruleChanges(before: Planned, after: Planned): RuleChange[] {
  const [was, is] = [sideOf(before), sideOf(after)];
  const pairs = [
    ...is.rules.flatMap((rule): Pair[] => {
      const earlier = was.serving(rule);
      return earlier.length > 0 ? earlier.map((old) => [old, rule]) : [[was.namesake(rule), rule]];
    }),
    ...was.rules.flatMap((old): Pair[] => {
      const later = is.serving(old);
      return later.length > 0 || is.namesake(old) ? later.map((rule) => [old, rule]) : [[old, undefined]];
    }),
  ];
  const changes = pairs.flatMap(([old, rule]) => {
    const [shown, differences] = [rule ?? old, differencesBetween(old?.stored, rule?.stored)];
    if (!shown || differences.length === 0) return [];
    const fate = old && rule ? undefined : rule ? "added" : "removed";
    const takesFrom = old && ruleOf(old) !== ruleOf(shown) ? ruleOf(old) : undefined;
    return {
      change: { rule: ruleOf(shown), fate, takesFrom, differences } satisfies RuleChange,
      listener: listenerOf(shown),
    };
  });
  const alike = groupBy(changes, ({ change }) =>
    stringifyJson({ ...change, differences: change.differences.map(contentOf) }),
  );
  const merged = [...alike.values()].flatMap((same) =>
    same.slice(0, 1).map(({ change }) => {
      const listeners = unique(same.map(({ listener }) => listener));
      const all = (change.fate === "removed" ? was : is).byRule.get(change.rule) ?? [];
      return { ...change, listeners: listeners.length < unique(all.map(listenerOf)).length ? listeners : undefined };
    }),
  );
  return sortBy(merged, ({ rule }) => rule);
}

function sideOf(planned: Planned): Side {
  const rules = ruleParts(planned);
  const [byPath, byRule] = [groupBy(rules, ({ pathPlan }) => pathPlan.path), groupBy(rules, ruleOf)];
  const plans = indexBy(planned.gateways, ({ gateway }) => gateway.name);
  const tablesFor = (plan: GatewayPlan): RouteTable[] => planned.cache.memo(tablesOf, plan, planned.cache);
  const runners = new Map(planned.gateways.map((plan) => [plan, storedActionsOn(plan)]));
  const serving = (other: RulePart): RulePart[] => {
    const plan = plans.get(other.plan.gateway.name);
    if (!plan) return [];
    const partOf = (request: HttpRequest, match = matchServing(tablesFor(plan), request)): RulePart | undefined => {
      const parts = (match && byPath.get(match.path)) ?? [];
      const actions = parts.length > 1 && runners.get(plan)?.(request).actions;
      return (actions && parts.find((one) => sameJson(one.actions, actions))) || parts[0];
    };
    const parts = other.samples.flatMap((sample) => {
      const match = matchServing(tablesFor(plan), sample.example);
      // A match that both sides have loses requests only to a rule that has changed, whose own samples show that.
      if (match && isSameMatch(match, sample.match)) return partOf(sample.example, match);
      return variationsOf(tablesFor(other.plan), sample).map((request) => partOf(request));
    });
    return unique(present(parts));
  };
  return {
    rules,
    byRule,
    serving,
    namesake(other) {
      const namesakes = byRule.get(ruleOf(other)) ?? [];
      return namesakes.find((one) => listenerOf(one) === listenerOf(other)) ?? namesakes[0];
    },
  };
}

function isSameMatch(left: RouteMatch, right: RouteMatch): boolean {
  return left.hostname === right.hostname && sameJson({ ...left.match, rank: [] }, { ...right.match, rank: [] });
}
