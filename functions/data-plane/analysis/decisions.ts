// The compiled model, with a view of each gateway. Every command reads the data plane through this.

import { formatRef } from "../../../shared/api/object.ts";
import { isPaused, pauseProblem } from "../../../shared/kuadrant/pause.ts";
import { indexBy, present } from "../../../shared/util/collections.ts";
import { createEvaluator } from "../expressions/evaluate.ts";
import { locatorOf } from "../model/identity.ts";
import type { Compiled } from "../rollout/compiled.ts";
import { effectivesOf } from "../translate/plan.ts";
import type { Backends } from "./complete.ts";
import { Solver } from "./proof/solver.ts";
import { type GatewayView, viewOf } from "./view.ts";

export interface Decisions extends Compiled {
  views: GatewayView[];
  backends: Backends;
  solver: Solver;
  /** By printed reference, the policies that have lost an entry to another policy on a path that is served. */
  displaced: Set<string>;
}

export function decisionsOf(compiled: Compiled): Decisions {
  const { snapshot, kuadrant, limitador, gateways } = compiled;
  const backends = { items: limitador?.items ?? new Map(), policies: indexBy(snapshot.policies, locatorOf) };
  const causes = present([
    !kuadrant && "there is no Kuadrant, so no policy takes effect",
    ...present([kuadrant, limitador?.object]).map((one) => isPaused(one) && pauseProblem(one).message),
  ]);
  const surroundings = { ...backends, causes, evaluator: createEvaluator(), solver: new Solver() };
  const served = gateways.flatMap(({ target }) => target.paths.filter(({ path }) => path.isServed));
  const losers = served
    .flatMap(effectivesOf)
    .flatMap(({ outcomes }) => outcomes.filter(({ lostTo }) => lostTo.length > 0));
  return {
    ...compiled,
    views: gateways.map(({ target }) => viewOf(target, surroundings)),
    backends,
    solver: surroundings.solver,
    displaced: new Set(losers.map(({ policy }) => formatRef(policy.object))),
  };
}
