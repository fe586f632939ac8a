// What a change means for the requests of each rule. Rules are paired by the requests that they serve, so a rule that is
// only renamed or moved shows no change, and a new rule is compared with the one whose requests it takes.
import { listenerId } from "../../../shared/gateway-api/graph.ts";
import type { HttpRequest } from "../../../shared/gateway-api/matches.ts";
import { groupBy, indexBy, present, sortBy, unique } from "../../../shared/util/collections.ts";
import { stringifyJson } from "../../../shared/util/json.ts";
import { type Difference, differencesBetween } from "./differences.ts";
import { pathServing, tablesOf } from "./gateway-model.ts";
import { type Planned, ruleStates, type SampledRule } from "./rule-states.ts";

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

type Pair = [before: SampledRule | undefined, after: SampledRule | undefined];

interface Side {
  rules: SampledRule[];
  byRule: Map<string, SampledRule[]>;
  /** The rules that serve the examples of a rule of the other side. */
  serving(other: SampledRule): SampledRule[];
  /** The rule of the same name, on the same listener if it is there. */
  namesake(other: SampledRule): SampledRule | undefined;
}

const ruleOf = ({ pathPlan }: SampledRule): string => pathPlan.path.nodes.at(-1) ?? "";
const listenerOf = ({ pathPlan }: SampledRule): string => listenerId(pathPlan.path.listener);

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
      return { ...change, listeners: listeners.length < all.length ? listeners : undefined };
    }),
  );
  return sortBy(merged, ({ rule }) => rule);
}

function sideOf(planned: Planned): Side {
  const rules = ruleStates(planned);
  const [byPath, byRule] = [indexBy(rules, ({ pathPlan }) => pathPlan.path), groupBy(rules, ruleOf)];
  const plans = indexBy(planned.gateways, ({ gateway }) => gateway.name);
  const serve = (gateway: string, request: HttpRequest): SampledRule | undefined => {
    const plan = plans.get(gateway);
    const path = plan && pathServing(planned.cache.memo(tablesOf, plan, planned.cache), request);
    return path && byPath.get(path);
  };
  return {
    rules,
    byRule,
    serving: ({ plan, examples }) => unique(present(examples.map((example) => serve(plan.gateway.name, example)))),
    namesake(other) {
      const namesakes = byRule.get(ruleOf(other)) ?? [];
      return namesakes.find((one) => listenerOf(one) === listenerOf(other)) ?? namesakes[0];
    },
  };
}

/** Equal for two differences that mean the same. */
function contentOf({ change, before, after }: Difference): unknown {
  const sides = [before, after].map((side) => {
    if (!side || "rates" in side)
      return side && [side.identifier, side.isShadow, side.rates, side.counters, side.predicates];
    return "rules" in side ? [side.when?.predicates, side.rules.map(({ key }) => key)] : [side.key, side.value];
  });
  return [change, sides];
}
