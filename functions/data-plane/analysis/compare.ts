// What going from one stored state to another means for requests. `diff`, `plan` and `plan --against` all ask this.
import { listenerId } from "../../../shared/gateway-api/graph.ts";
import type { HttpRequest } from "../../../shared/gateway-api/matches.ts";
import type { Path } from "../../../shared/gateway-api/paths.ts";
import { groupBy, present, sortBy, unique } from "../../../shared/util/collections.ts";
import type { Limit } from "../model/config.ts";
import { ruleIdOf } from "../model/identity.ts";
import type { Decisions } from "./decisions.ts";
import { contentOf, type Difference, differencesBetween } from "./differences.ts";
import { withComparedValues, withNeededHeaders } from "./examples.ts";
import { listenerOf, type Pair, pairsOf, rulesOf } from "./pairs.ts";
import { type RequestResult, resultOf } from "./request.ts";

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
  const alike = groupBy(changes, ({ rule, fate, takesFrom, differences }) =>
    [rule, fate, takesFrom, ...differences.map(contentOf)].join(),
  );
  const merged = [...alike.values()].flatMap(([first, ...more]) => {
    if (!first) return [];
    const paths = unique([first, ...more].flatMap((change) => change.paths));
    const all = pathsByRule[first.fate === "removed" ? "removed" : "other"].get(first.rule) ?? [];
    const listeners = unique(paths.map(({ listener }) => listenerId(listener)));
    const isPartial = listeners.length < unique(all.map(listenerOf)).length;
    return { ...first, paths, listeners: isPartial ? listeners : undefined };
  });
  return sortBy(merged, ({ rule }) => rule);
}

/** Each difference comes with a request that shows it, if one is found. */
function differencesOf({ before, after, request }: Pair): Difference[] {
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
    return { ...difference, example: candidates.find((one) => staysOnRules(one) && shows(difference, resultsOf(one))) };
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
    return { subject: "limit", change, [change === "gained" ? "after" : "before"]: limit, example };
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
