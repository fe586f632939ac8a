// What the action sets that a gateway has now mean for those that it should get.
import { groupBy, indexBy } from "../../../shared/util/collections.ts";
import { sameJson } from "../../../shared/util/json.ts";
import type { ActionSet } from "./config.ts";

/** Whether every request meets the same actions in both lists. Kuadrant orders tied sets at random, and that is no reason to reload Envoy. */
export function actAlike(left: ActionSet[], right: ActionSet[]): boolean {
  // Within a run of neighbours that have the same actions, the order makes no difference.
  const normalised = (sets: ActionSet[]): unknown => {
    const spread = sets.flatMap((set) => (set.routeRuleConditions?.hostnames ?? []).map((name) => ({ name, set })));
    const byHostname = [...groupBy(spread, ({ name }) => name)].map(([hostname, inOrder]) => {
      let run = 0;
      const runs = inOrder.map(({ set }, index) => {
        if (!sameJson(set.actions, inOrder[index - 1]?.set.actions)) run++;
        return [set.name, { run, predicates: set.routeRuleConditions?.predicates, actions: set.actions }];
      });
      return [hostname, Object.fromEntries(runs)];
    });
    return Object.fromEntries(byHostname);
  };
  return left.length === right.length && sameJson(normalised(left), normalised(right));
}

/** Adds some of the stored sets, each behind the set that it followed. */
export function withStoredSets(wanted: ActionSet[], stored: ActionSet[], some: ActionSet[]): ActionSet[] {
  if (some.length === 0) return wanted;
  // A gateway that is changing form has each set twice. An HTTP rule and a gRPC rule can share a name, but not predicates.
  const distinct = new Set(indexBy(some, (set) => JSON.stringify([set.name, set.routeRuleConditions])).values());
  const wantedNames = new Set(wanted.map(({ name }) => name));
  const kept: { after: string; set: ActionSet }[] = [];
  let after = "";
  for (const set of stored) {
    if (wantedNames.has(set.name)) after = set.name;
    else if (distinct.has(set)) kept.push({ after, set });
  }
  const followers = groupBy(kept, (item) => item.after);
  const behind = (name: string): ActionSet[] => (followers.get(name) ?? []).map(({ set }) => set);
  return [...behind(""), ...wanted.flatMap((set) => [set, ...behind(set.name)])];
}

/** Whether a set has one of the shorter, inexact predicates that Kuadrant and Sluice 0.1 write. */
export function isInexact({ routeRuleConditions }: ActionSet): boolean {
  const inexact = /^request\.(url_path\.startsWith\('(?!\/'\))|headers\.exists\()/;
  return routeRuleConditions?.predicates?.some((predicate) => inexact.test(predicate)) ?? false;
}
