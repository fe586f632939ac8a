// What going from one stored state to another means for requests. `diff`, `plan` and `plan --against` all ask this.
// Rules are paired by the requests that they serve, so a rule that is only renamed or moved shows no change, and a new
// rule is compared with the one whose requests it takes.
import { listenerId } from "../../../shared/gateway-api/graph.ts";
import type { HttpRequest } from "../../../shared/gateway-api/matches.ts";
import type { Path } from "../../../shared/gateway-api/paths.ts";
import { groupBy, indexBy, present, sortBy, unique } from "../../../shared/util/collections.ts";
import type { Limit } from "../model/config.ts";
import { ruleIdOf } from "../model/identity.ts";
import type { PathPlan } from "../translate/plan.ts";
import type { Decisions } from "./decisions.ts";
import { contentOf, type Difference, differencesBetween } from "./differences.ts";
import { examplesOn, otherArrivals, withComparedValues, withNeededHeaders } from "./examples.ts";
import { type RequestResult, resultOf } from "./request.ts";
import type { GatewayView, RuleState } from "./view.ts";

export interface RuleChange {
  /** Such as `HTTPRoute shop/toys#admin`. */
  rule: string;
  /** `added`: no rule served its requests before. `removed`: none serves them now. */
  fate?: "added" | "removed";
  /** The other rule that served these requests before. */
  takesFrom?: string;
  /** Set if the change holds on only some of the rule's listeners. */
  listeners?: string[];
  /** Those on which it holds. */
  paths: Path[];
  differences: Difference[];
}

type Side = { view: GatewayView; state: RuleState };

/** The requests that meet one state before and one after. */
type Pair = { before?: Side; after?: Side; requests: HttpRequest[] };

export function compare(before: Decisions, after: Decisions): RuleChange[] {
  const pairs = pairsOf(before.views, after.views);
  const changes = pairs.flatMap((pair) => {
    const path = (pair.after ?? pair.before)?.state.pathPlan.path;
    const differences = differencesOf(pair);
    if (!path || differences.length === 0) return [];
    const rule = ruleIdOf(path);
    const earlier = pair.before && ruleIdOf(pair.before.state.pathPlan.path);
    const fate = pair.before && pair.after ? undefined : pair.after ? "added" : "removed";
    return {
      rule,
      fate,
      takesFrom: earlier === rule ? undefined : earlier,
      paths: [path],
      differences,
    } satisfies RuleChange;
  });

  const pathsByRule = { removed: rulesOf(before.views), other: rulesOf(after.views) };
  const listenersOf = (paths: Path[]): string[] => unique(paths.map(({ listener }) => listenerId(listener)));
  const alike = groupBy(changes, ({ rule, fate, takesFrom, differences }) =>
    [rule, fate, takesFrom, ...differences.map(contentOf)].join(),
  );
  const merged = [...alike.values()].flatMap(([first, ...more]) => {
    if (!first) return [];
    const paths = unique([first, ...more].flatMap((change) => change.paths));
    const all = pathsByRule[first.fate === "removed" ? "removed" : "other"].get(first.rule) ?? [];
    const listeners = listenersOf(paths);
    const isPartial = listeners.length < listenersOf(all.map(({ pathPlan }) => pathPlan.path)).length;
    return { ...first, paths, listeners: isPartial ? listeners : undefined };
  });
  return sortBy(merged, ({ rule }) => rule);
}

function rulesOf(views: GatewayView[]): Map<string, { view: GatewayView; pathPlan: PathPlan }[]> {
  const all = views.flatMap((view) => view.plan.paths.map((pathPlan) => ({ view, pathPlan })));
  return groupBy(all, ({ pathPlan }) => ruleIdOf(pathPlan.path));
}

function pairsOf(earlier: GatewayView[], later: GatewayView[]): Pair[] {
  const nameOf = ({ plan }: GatewayView): string => plan.gateway.name;
  const earlierByName = indexBy(earlier, nameOf);
  const laterByName = indexBy(later, nameOf);
  const met = unique([...laterByName.keys(), ...earlierByName.keys()]).flatMap((name) =>
    pairsOn(earlierByName.get(name), laterByName.get(name)),
  );
  const both = met.filter(({ before, after }) => before && after);
  const pairedPaths = new Set(both.flatMap(({ before, after }) => [before?.state.pathPlan, after?.state.pathPlan]));

  // A rule that shares no request with the other side is compared with the rule of its name, if there is one.
  const alone = groupBy(met, ({ before, after }) => (after ?? before)?.state.pathPlan);
  const unpaired = (views: GatewayView[], side: "before" | "after"): { own: Side; requests: HttpRequest[] }[] =>
    views.flatMap((view) =>
      view.plan.paths.flatMap((pathPlan) => {
        if (pairedPaths.has(pathPlan)) return [];
        const found = alone.get(pathPlan)?.flatMap(({ [side]: own, requests }) => (own ? { own, requests } : []));
        return found ?? { own: { view, state: view.stateByName(pathPlan) }, requests: [] };
      }),
    );
  const earlierRules = rulesOf(earlier);
  const laterRules = rulesOf(later);
  const added = unpaired(later, "after").map(({ own, requests }): Pair => {
    const { path } = own.state.pathPlan;
    const namesakes = earlierRules.get(ruleIdOf(path)) ?? [];
    const old =
      namesakes.find(({ pathPlan }) => listenerId(pathPlan.path.listener) === listenerId(path.listener)) ??
      namesakes[0];
    return { before: old && { view: old.view, state: old.view.stateByName(old.pathPlan) }, after: own, requests };
  });
  const removed = unpaired(earlier, "before").filter(({ own }) => !laterRules.has(ruleIdOf(own.state.pathPlan.path)));
  return [...both, ...added, ...removed.map(({ own, requests }) => ({ before: own, requests }))];
}

/** Sends the examples of both sides of one gateway through both. */
function pairsOn(earlier: GatewayView | undefined, later: GatewayView | undefined): Pair[] {
  const examples = [...(later ? examplesOn(later, earlier) : []), ...(earlier ? examplesOn(earlier, later) : [])];
  const moved =
    earlier && later
      ? examples.flatMap((request) => [earlier, later].flatMap((view) => otherArrivals(view, request)))
      : [];
  const sideOf = (view: GatewayView | undefined, request: HttpRequest): Side | undefined => {
    const state = view?.serve(request)?.state;
    return view && state && { view, state };
  };
  const distinct = groupBy([...examples, ...moved], (request) =>
    JSON.stringify({ ...request, headers: [...request.headers] }),
  );
  const all = [...distinct.values()].flatMap(([request]) =>
    request ? { request, before: sideOf(earlier, request), after: sideOf(later, request) } : [],
  );
  return [...groupBy(all, ({ after }) => after?.state).values()].flatMap((sameAfter) =>
    Array.from(groupBy(sameAfter, ({ before }) => before?.state).values(), (same) => ({
      before: same[0]?.before,
      after: same[0]?.after,
      requests: same.map(({ request }) => request),
    })),
  );
}

/** Each difference comes with a request that shows it, if one is found. */
function differencesOf({ before, after, requests: [request] }: Pair): Difference[] {
  const differences = differencesBetween(before?.state.stored, after?.state.stored);
  const limits = present([before, after]).flatMap(({ state }) => state.stored.limits);
  // Kuadrant's limits fail together on a request that lacks what one of them reads. So equal limits can count other requests.
  const mayFail = limits.some(({ untested }) => untested?.length);
  if (!request || (differences.length === 0 && !mayFail)) return differences;

  const [whole, ...lacking] = withNeededHeaders(request, limits);
  const resultsOf = (example: HttpRequest): (RequestResult | undefined)[] =>
    [before, after].map((side) => side && resultOf(side.state.stored, example, side.view.evaluatorFor));
  const staysOnRules = (example: HttpRequest): boolean =>
    present([before, after]).every(({ view, state }) => view.serve(example)?.state === state);
  const shown = differences.map((difference): Difference => {
    const predicates = present([difference.before, difference.after]).flatMap((side) =>
      "predicates" in side ? side.predicates : ("when" in side && side.when?.predicates) || [],
    );
    const candidates = [
      whole,
      request,
      withComparedValues(whole, predicates),
      ...predicates.map((one) => withComparedValues(whole, [one])),
    ];
    const example = candidates.find((one) => staysOnRules(one) && shows(difference, resultsOf(one)));
    return { ...difference, example: example ?? request, isShown: example !== undefined };
  });
  const unchanged = (after?.state.stored.limits ?? []).filter(
    (limit) => !differences.some((one) => one.after === limit),
  );
  const skipped = (mayFail ? unchanged : []).flatMap((limit): Difference | [] => {
    const example = lacking.find(
      (one) => staysOnRules(one) && shows({ subject: "limit", after: limit }, resultsOf(one)),
    );
    if (!example) return [];
    const change = isCounted(limit, resultsOf(example)[1]) ? "gained" : "lost";
    return { subject: "limit", change, [change === "gained" ? "after" : "before"]: limit, example, isShown: true };
  });
  return [...shown, ...skipped];
}

function isCounted({ name, unit, isShadow }: Limit, result: RequestResult | undefined): boolean {
  const isSame = (other: Limit): boolean => other.name === name && other.unit === unit && other.isShadow === isShadow;
  return result?.limits.some(({ limit, counts }) => isSame(limit) && counts !== "no") ?? false;
}

/** Whether the results of one request, before and after, differ in this subject. */
function shows(
  difference: Pick<Difference, "subject" | "before" | "after">,
  [was, is]: (RequestResult | undefined)[],
): boolean {
  const side = difference.after ?? difference.before;
  if (side && "identifier" in side) return isCounted(side, was) !== isCounted(side, is);
  return (was?.auth?.isAuthenticated ?? "no") !== (is?.auth?.isAuthenticated ?? "no");
}
