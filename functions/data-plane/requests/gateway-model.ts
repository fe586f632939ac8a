// How one gateway treats a request: which rule serves it, and which of its stored actions the module runs.

import { type HttpRequest, meets } from "../../../shared/gateway-api/matches.ts";
import type { Path } from "../../../shared/gateway-api/paths.ts";
import { candidatesFor, type RouteMatch, type RouteTable, routeTables } from "../../../shared/gateway-api/routing.ts";
import type { Cache } from "../../../shared/kube/cache.ts";
import { sameJson } from "../../../shared/util/json.ts";
import { createEvaluator, type Evaluate } from "../expressions/evaluate.ts";
import { type GatewayPlan, storedObjectsOf } from "../planning/gateway-plan.ts";
import { oversizedRoute } from "../planning/sizes.ts";
import { hasHostFilter } from "../providers/host-filter.ts";
import { istio } from "../providers/istio.ts";
import type { Action } from "../wasm/config.ts";
import { type CompiledMatch, matchesOn } from "../wasm/matches.ts";
import { moduleWith } from "./module.ts";

/** A gateway of another provider is taken to route as Istio does. */
export function tablesOf({ gateway, paths, provider = istio }: GatewayPlan, cache: Cache): RouteTable<CompiledMatch>[] {
  const compiled = paths.filter(({ path }) => !cache.memo(oversizedRoute, path.route, cache));
  const matches = compiled.flatMap(({ path }) => matchesOn(path, provider.router, cache));
  return routeTables(gateway, matches, provider.router);
}

export function matchServing(tables: RouteTable[], request: HttpRequest): RouteMatch | undefined {
  return candidatesFor(tables, request).find(({ match }) => meets(request, match));
}

export function pathServing(tables: RouteTable[], request: HttpRequest): Path | undefined {
  return matchServing(tables, request)?.path;
}

export function lowersHosts(plan: GatewayPlan | undefined): boolean {
  return plan !== undefined && storedObjectsOf(plan).some(hasHostFilter);
}

/** The actions that a gateway's stored objects give a request. */
export function storedActionsOn(
  plan: GatewayPlan | undefined,
): (request: HttpRequest) => { actions: Action[]; evaluate: Evaluate } {
  const pickActions = moduleWith(plan?.stored.sets ?? []);
  const [isLowered, evaluatorFor] = [lowersHosts(plan), createEvaluator()];
  return (given) => {
    const request = isLowered ? { ...given, host: given.host.toLowerCase() } : given;
    const evaluate = evaluatorFor(request, plan?.proxyPorts(request.port)[0]);
    return { actions: pickActions(request, evaluate), evaluate };
  };
}

/** Whether each request meets the same stored actions on both. */
export function routeAlike(old: GatewayPlan | undefined, plan: GatewayPlan): boolean {
  return sameJson(old?.stored.sets ?? [], plan.stored.sets) && lowersHosts(old) === lowersHosts(plan);
}
