// All the routes of a gateway share one wasm object. If they outgrow it, the routes that grew most keep what they had,
// and the others are updated. So one tenant cannot block an object that all share.
import { formatRef } from "../../../shared/api/object.ts";
import { newProblem, type Problem, TOO_LARGE } from "../../../shared/api/problem.ts";
import type { Attachment } from "../../../shared/gateway-api/attachment.ts";
import type { Gateway } from "../../../shared/gateway-api/graph.ts";
import { chainsOn, leaveUnmerged, merge, type Policy } from "../../../shared/gateway-api/merging.ts";
import type { Path } from "../../../shared/gateway-api/paths.ts";
import type { Cache } from "../../../shared/kube/cache.ts";
import { indexBy } from "../../../shared/util/collections.ts";
import type { PlacedSet } from "../wasm/action-sets.ts";
import { isInexact } from "../wasm/stored-sets.ts";
import type { History } from "./last-good.ts";
import { type PathPlan, planPath, planWithoutActions } from "./path-plan.ts";
import type { HeldRoutes, RouteBytes } from "./sizes.ts";
import {
  bytesOfSet,
  estimateActions,
  estimateMatches,
  LARGEST_ESTIMATE_BYTES,
  LARGEST_SETS_BYTES,
  overgrownRoutes,
  oversizedRoute,
} from "./sizes.ts";

export interface FittingInputs {
  attachment: Attachment<Policy> | undefined;
  history: History;
  /** The routes that another limit holds already. */
  alreadyHeld: HeldRoutes;
  /** Undefined if Sluice does not write the gateway's wasm object. */
  writer: { isText: boolean; setsFor(paths: PathPlan[]): PlacedSet[] } | undefined;
  cache: Cache;
}

export interface Fitted {
  paths: PathPlan[];
  sets: PlacedSet[];
  /** The routes whose matches do not fit even with their last good actions. They keep their stored sets. */
  pinned: HeldRoutes;
}

export function fitPaths({ object }: Gateway, all: Path[], inputs: FittingInputs): Fitted {
  const { attachment, history, alreadyHeld, writer, cache } = inputs;
  const { setsByName } = history;
  const isText = writer?.isText ?? false;
  /** An empty set does not name its route, so `wanted` is asked. */
  const overgrown = (bytes: RouteBytes[], what: string, limit: number, wanted: PlacedSet[] = []): HeldRoutes => {
    const routes = overgrownRoutes(bytes, limit, () => {
      const byName = indexBy(wanted, ({ set }) => set.name);
      return [...setsByName.values()].map((set) => [
        set.actions[0]?.scope ?? byName.get(set.name)?.path?.route.name ?? "",
        cache.memo(bytesOfSet, set, isText, cache),
      ]);
    });
    const problem = newProblem(object, TOO_LARGE, `${what} would be over the limit of ${limit} bytes`);
    return new Map([...routes].map((route) => [route, problem]));
  };

  // 1. Estimates, so that nothing too large is ever written out.
  const refused = new Map<string, Problem>();
  const matchBytes = all.flatMap((path): RouteBytes[] => {
    const problem = cache.memo(oversizedRoute, path.route, cache);
    if (problem) refused.set(path.route.name, problem);
    return problem ? [] : [[path.route.name, estimateMatches(path, cache)]];
  });
  const matches = `the matches on ${formatRef(object)}, written out for each listener and hostname,`;
  for (const entry of overgrown(matchBytes, matches, LARGEST_ESTIMATE_BYTES)) refused.set(...entry);
  const chained = all.map((path) => ({ path, chains: attachment ? chainsOn(path, attachment, cache) : [] }));
  const actionBytes = chained.map(({ path, chains }) => cache.memo(estimateActions, path, chains, cache));
  const policies = `the policies on ${formatRef(object)}, written out for each route match,`;
  const unmergeable = overgrown(actionBytes, policies, LARGEST_ESTIMATE_BYTES);

  const plan = (held: HeldRoutes, pinned: HeldRoutes): Fitted => {
    const paths = chained.map(({ path, chains }) => {
      const { name } = path.route;
      const effectives = chains.map((chain) => cache.memo(unmergeable.has(name) ? leaveUnmerged : merge, chain));
      const problem = refused.get(name) ?? unmergeable.get(name) ?? pinned.get(name) ?? held.get(name);
      if (!writer || pinned.has(name)) return planWithoutActions(path, effectives, problem);
      return planPath(path, effectives, problem, history, cache);
    });
    return { paths, pinned, sets: writer?.setsFor(paths.filter(({ path }) => !pinned.has(path.route.name))) ?? [] };
  };
  const unfitIn = ({ sets, pinned }: Fitted): HeldRoutes => {
    const kept =
      pinned.size === 0 ? [] : [...setsByName.values()].filter(({ actions }) => pinned.has(actions[0]?.scope ?? ""));
    const bytes = [...sets, ...kept.map((set): PlacedSet => ({ set }))].map(
      ({ path, set }): RouteBytes => [
        path?.route.name ?? set.actions[0]?.scope ?? "",
        cache.memo(bytesOfSet, set, isText, cache),
      ],
    );
    return overgrown(bytes, `the action sets of ${formatRef(object)}`, LARGEST_SETS_BYTES, sets);
  };

  // 2. All as it is wanted. If that does not fit, some routes keep their last good actions, and then their stored sets.
  const wanted = plan(alreadyHeld, refused);
  const unfit = unfitIn(wanted);
  if (unfit.size === 0) return wanted;
  const held = new Map([...alreadyHeld, ...unfit]);
  const holding = plan(held, refused);
  const stillUnfit = unfitIn(holding);
  return stillUnfit.size === 0 ? holding : plan(held, new Map([...withAllInexact(stillUnfit, history), ...refused]));
}

/** Exact predicates are longer. If an upgrade to them does not fit, it is put off for all routes, and the stored sets stay whole. */
function withAllInexact(unfit: HeldRoutes, { setsByName }: History): HeldRoutes {
  const inexact = [...setsByName.values()].filter(isInexact).map(({ actions }) => actions[0]?.scope ?? "");
  const problem = inexact.map((route) => unfit.get(route)).find(Boolean);
  return problem ? new Map([...inexact.map((route) => [route, problem] as const), ...unfit]) : unfit;
}
