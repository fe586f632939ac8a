// Which rules' requests gain or lose a limit when a gateway gets new action sets.
// Example requests are run through the old sets and the new, so this finds the usual differences and proves nothing.

import type { HttpRequest } from "../../../shared/gateway-api/matches.ts";
import type { Path } from "../../../shared/gateway-api/paths.ts";
import type { Cache } from "../../../shared/kube/cache.ts";
import { indexBy } from "../../../shared/util/collections.ts";
import type { GatewayPlan } from "../planning/gateway-plan.ts";
import { nameIn } from "../rate-limit/limits.ts";
import { servedExamples } from "./examples.ts";
import { routeAlike, storedActionsOn } from "./gateway-model.ts";
import { limitsCounting } from "./module.ts";
import type { Planned } from "./rule-states.ts";

export interface CountingChange {
  /** The rule that serves the example. */
  path: Path;
  change: "gain" | "lose";
  /** `route` is the one whose counter it is. */
  limit: { name: string; route: string };
  example: HttpRequest;
}

type Counted = Map<string, CountingChange["limit"]>;

/** Both are compared by what their gateways store: `before` on the cluster as it is, and `after` once Sluice has run. */
export function countingChanges(before: Planned, after: Planned): CountingChange[] {
  const earlier = indexBy(before.gateways, ({ gateway }) => gateway.name);
  return after.gateways.flatMap((plan) => {
    const old = earlier.get(plan.gateway.name);
    return routeAlike(old, plan) ? [] : changesOn(old, plan, after.cache);
  });
}

function changesOn(old: GatewayPlan | undefined, plan: GatewayPlan, cache: Cache): CountingChange[] {
  // Typed actions do not show their predicates, so then only the choice of set is compared.
  const readsPredicates = !old?.stored.isTyped;
  const [countBefore, countAfter] = [counterFor(old, readsPredicates), counterFor(plan, readsPredicates)];
  const found = new Map<string, CountingChange>();
  for (const { example, path } of servedExamples(plan, cache)) {
    const note = (change: CountingChange["change"], these: Counted, notThose: Counted): void => {
      for (const [id, limit] of these) {
        const key = [path.nodes.at(-1), change, id].join();
        if (!notThose.has(id) && !found.has(key)) found.set(key, { path, change, limit, example });
      }
    };
    const [was, is] = [countBefore(example), countAfter(example)];
    note("gain", is, was);
    note("lose", was, is);
  }
  return [...found.values()];
}

function counterFor(plan: GatewayPlan | undefined, readsPredicates: boolean): (request: HttpRequest) => Counted {
  const run = storedActionsOn(plan);
  return (request) => {
    const { actions, evaluate } = run(request);
    const counted = actions.flatMap((action) =>
      limitsCounting(action, readsPredicates ? evaluate : () => true).map((key) => {
        const limit = { name: nameIn(key), route: action.scope };
        return [`${action.scope} ${key}`, limit] as const;
      }),
    );
    return new Map(counted);
  };
}
