// What the wasm module does with a request, given a gateway's action sets.
import { mostSpecific } from "../../../shared/gateway-api/hostnames.ts";
import type { HttpRequest } from "../../../shared/gateway-api/matches.ts";
import { groupBy } from "../../../shared/util/collections.ts";
import type { Evaluate } from "../expressions/evaluate.ts";
import type { Action, ActionSet } from "../wasm/config.ts";

/** The request's `host` is as the module gets it. */
export type PickActions = (request: HttpRequest, evaluate: Evaluate) => Action[];

/** A predicate that fails makes the module answer 500, so no action runs. */
export function moduleWith(sets: ActionSet[]): PickActions {
  const spread = sets.flatMap((set) =>
    (set.routeRuleConditions?.hostnames ?? []).map((name) => ({ name, set, start: pathStartOf(set) })),
  );
  const byHostname = groupBy(spread, ({ name }) => name);
  return ({ host, path }, evaluate) => {
    for (const { set, start } of mostSpecific(byHostname, host.replace(/:.*/, "")) ?? []) {
      if (!path.startsWith(start)) continue;
      const unmet = set.routeRuleConditions?.predicates?.find((predicate) => evaluate(predicate) !== true);
      if (unmet === undefined) return set.actions;
      if (evaluate(unmet) !== false) return [];
    }
    return [];
  };
}

/** How every path that a set takes must start. It spares evaluating most of the sets of a large hostname. */
function pathStartOf({ routeRuleConditions }: ActionSet): string {
  const literal = /^\(?request\.url_path(?: == |\.startsWith\()'([^'\\]*)'/;
  return routeRuleConditions?.predicates?.flatMap((predicate) => literal.exec(predicate)?.[1] ?? [])[0] ?? "";
}

/** What a request's line and headers do not show. An expression that reads it is taken to hold. */
const UNSEEN = /BodyJSON\(|\bauth\b(?!-)|\bsource\.|\brequest\.(id|protocol|size|time)\b/;

/** The descriptor keys of the limits that count a request. If one expression fails, the module skips the whole action. */
export function limitsCounting({ conditionalData = [] }: Action, evaluate: Evaluate): string[] {
  const resultOf = (expression: string): unknown => evaluate(expression) ?? (UNSEEN.test(expression) || undefined);
  const applying = conditionalData.filter(({ predicates = [] }) => !predicates.some((one) => resultOf(one) === false));
  const expressions = applying.flatMap(({ predicates = [], data }) => [
    ...predicates,
    ...data.map(({ expression }) => expression.value),
  ]);
  if (expressions.some((one) => resultOf(one) === undefined)) return [];
  return applying.flatMap(({ data }) => data[0]?.expression.key ?? []);
}
