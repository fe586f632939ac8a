// Which rules' requests gain or lose a limit when a gateway gets new action sets.
// Example requests are run through the old sets and the new, so this finds the usual differences and proves nothing.
import type { HttpRequest } from "../../../shared/gateway-api/matches.ts";
import type { Path } from "../../../shared/gateway-api/paths.ts";
import type { Cache } from "../../../shared/kube/cache.ts";
import { indexBy, unique } from "../../../shared/util/collections.ts";
import { sameJson } from "../../../shared/util/json.ts";
import type { GatewayPlan } from "../planning/gateway-plan.ts";
import { nameIn } from "../rate-limit/limits.ts";
import type { Action } from "../wasm/config.ts";
import { examplesAround } from "./examples.ts";
import { lowersHosts, pathServing, storedActionsOn, tablesOf } from "./gateway-model.ts";
import { limitsCounting } from "./module.ts";

export interface CountingChange {
  /** The rule that serves the example. */
  path: Path;
  change: "gain" | "lose";
  /** `route` is the one whose counter it is. */
  limit: { name: string; route: string };
  example: HttpRequest;
}

const MOST_HEADERS = 8;

type Planned = { gateways: GatewayPlan[]; cache: Cache };
type Counted = Map<string, CountingChange["limit"]>;

/** Both are compared by what their gateways store: `before` on the cluster as it is, and `after` once Sluice has run. */
export function countingChanges(before: Planned, after: Planned): CountingChange[] {
  const earlier = indexBy(before.gateways, ({ gateway }) => gateway.name);
  return after.gateways.flatMap((plan) => {
    const old = earlier.get(plan.gateway.name);
    return routeAlike(old, plan) ? [] : changesOn(old, plan, after.cache);
  });
}

/** Whether each request meets the same stored actions on both. */
export function routeAlike(old: GatewayPlan | undefined, plan: GatewayPlan): boolean {
  return sameJson(old?.stored.sets ?? [], plan.stored.sets) && lowersHosts(old) === lowersHosts(plan);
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

export function* servedExamples(plan: GatewayPlan, cache: Cache): Generator<{ example: HttpRequest; path: Path }> {
  const tables = tablesOf(plan, cache);
  const actions = new Map(plan.paths.map(({ path, actions }) => [path, actions]));
  const isLowered = lowersHosts(plan);
  // An example carries the headers that any limit on its virtual host reads, since the old sets may send it to any of them.
  const nearby = tables.flatMap(({ virtualHosts }) =>
    [...virtualHosts.values()].flatMap((matches) => {
      const headers = headersReadBy(matches.flatMap(({ path }) => actions.get(path) ?? []));
      return matches.map((match) => examplesAround(match, headers.slice(0, MOST_HEADERS)));
    }),
  );
  for (const plain of nearby) {
    // On another port, another route may serve the same request.
    const elsewhere = indexBy(tables, ({ port }) => port).values();
    const moved = [...elsewhere].flatMap(({ port, serverName }) =>
      plain.slice(0, 1).map((one) => ({ ...one, port, serverName: serverName && one.host })),
    );
    for (const example of [...plain, ...moved]) {
      const routed = isLowered ? { ...example, host: example.host.toLowerCase() } : example;
      const path = pathServing(tables, routed);
      if (path) yield { example, path };
    }
  }
}

function headersReadBy(actions: Action[]): string[] {
  const tests = actions.flatMap(({ conditionalData = [] }) =>
    conditionalData.flatMap(({ predicates = [] }) => predicates),
  );
  return unique(tests.flatMap((test) => /^'([\w-]+)' in request\.headers$/.exec(test)?.[1] ?? []));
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
