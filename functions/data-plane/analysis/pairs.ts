// Pairs the rules of two states by the requests that they serve. So a rule that is only renamed or moved meets itself, and
// a new rule meets the one whose requests it takes.
import { listenerId } from "../../../shared/gateway-api/graph.ts";
import type { HttpRequest } from "../../../shared/gateway-api/matches.ts";
import { groupBy, indexBy, unique } from "../../../shared/util/collections.ts";
import { ruleIdOf } from "../model/identity.ts";
import type { PathPlan } from "../translate/plan.ts";
import { examplesOn, otherArrivals } from "./examples.ts";
import type { GatewayView, RuleState } from "./view.ts";

type Side = { view: GatewayView; state: RuleState };

/** A state before and a state after, with a request that meets both if one is known. */
export type Pair = { before?: Side; after?: Side; request?: HttpRequest };

export function pairsOf(earlier: GatewayView[], later: GatewayView[]): Pair[] {
  const nameOf = ({ plan }: GatewayView): string => plan.gateway.name;
  const earlierByName = indexBy(earlier, nameOf);
  const laterByName = indexBy(later, nameOf);
  const names = unique([...laterByName.keys(), ...earlierByName.keys()]);
  const met = names.flatMap((name) => pairsOn(earlierByName.get(name), laterByName.get(name)));
  const both = met.filter(({ before, after }) => before && after);

  // A rule that shares no request with the other side is compared with the rule of its name, if there is one.
  const paired = new Set(both.flatMap(({ before, after }) => [before?.state.pathPlan, after?.state.pathPlan]));
  const alone = groupBy(met, ({ before, after }) => (after ?? before)?.state.pathPlan);
  const earlierRules = rulesOf(earlier);
  const laterRules = rulesOf(later);
  const added = [...laterRules].flatMap(([id, rules]) =>
    rules.flatMap((rule): Pair[] => {
      if (paired.has(rule.pathPlan)) return [];
      const namesakes = earlierRules.get(id) ?? [];
      const namesake = namesakes.find((one) => listenerOf(one) === listenerOf(rule)) ?? namesakes[0];
      const pairs = alone.get(rule.pathPlan) ?? [{ after: byName(rule) }];
      return pairs.map((pair) => ({ ...pair, before: namesake && byName(namesake) }));
    }),
  );
  const gone = [...earlierRules].flatMap(([id, rules]) => (laterRules.has(id) ? [] : rules));
  const removed = gone.flatMap((rule) =>
    paired.has(rule.pathPlan) ? [] : (alone.get(rule.pathPlan) ?? { before: byName(rule) }),
  );
  return [...both, ...added, ...removed];
}

/** One route's rule on one listener. */
type Rule = { view: GatewayView; pathPlan: PathPlan };

/** By the rule's printed reference. */
export function rulesOf(views: GatewayView[]): Map<string, Rule[]> {
  const all = views.flatMap((view) => view.plan.paths.map((pathPlan) => ({ view, pathPlan })));
  return groupBy(all, ({ pathPlan }) => ruleIdOf(pathPlan.path));
}

export function listenerOf({ pathPlan }: Rule): string {
  return listenerId(pathPlan.path.listener);
}

function byName({ view, pathPlan }: Rule): Side {
  return { view, state: view.stateByName(pathPlan) };
}

/** Sends the examples of both sides of one gateway through both, and keeps the first request of each pair of states. */
function pairsOn(earlier: GatewayView | undefined, later: GatewayView | undefined): Pair[] {
  const examples = [...(later ? examplesOn(later, earlier) : []), ...(earlier ? examplesOn(earlier, later) : [])];
  const views = earlier && later ? [earlier, later] : [];
  const moved = examples.flatMap((request) => views.flatMap((view) => otherArrivals(view, request)));
  const distinct = indexBy([...examples, ...moved], (request) =>
    JSON.stringify({ ...request, headers: [...request.headers] }),
  );
  const sideOf = (view: GatewayView | undefined, request: HttpRequest): Side | undefined => {
    const state = view?.serve(request)?.state;
    return view && state && { view, state };
  };
  const all = Array.from(distinct.values(), (request) => ({
    request,
    before: sideOf(earlier, request),
    after: sideOf(later, request),
  }));
  return [...groupBy(all, ({ after }) => after?.state).values()].flatMap((sameAfter) =>
    [...groupBy(sameAfter, ({ before }) => before?.state).values()].flatMap((same) => same.slice(0, 1)),
  );
}
