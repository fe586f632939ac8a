// What becomes of one request, by the same route tables that the action sets are made from.
import { type HttpRequest, hostnameOf, meets } from "../../../shared/gateway-api/matches.ts";
import { candidatesFor, type RouteTable, routeTables } from "../../../shared/gateway-api/routing.ts";
import type { Cache } from "../../../shared/kube/cache.ts";
import { unique } from "../../../shared/util/collections.ts";
import { authActionIn } from "../auth/actions.ts";
import { decideAuth, decideAuthForRequest, type RequestAuth } from "../auth/decisions.ts";
import { createEvaluator } from "../expressions/evaluate.ts";
import type { GatewayPlan } from "../planning/gateway-plan.ts";
import type { PathPlan } from "../planning/path-plan.ts";
import { oversizedRoute } from "../planning/sizes.ts";
import { istio } from "../providers/istio.ts";
import { decideForRequest, decideLimits, type RequestDecision } from "../rate-limit/decisions.ts";
import { type CompiledMatch, matchesOn } from "../wasm/matches.ts";
import { moduleWith } from "./module.ts";

/** For one gateway that has routes for the request's hostname. */
export interface RequestTrace {
  plan: GatewayPlan;
  servedBy: PathPlan | undefined;
  /** Undefined if the rule has no auth action. */
  auth: RequestAuth | undefined;
  /** Set if the rule has an AuthPolicy, but Sluice cannot give the gateway an auth action for this request. */
  isUnprotected: boolean;
  limits: RequestDecision[];
}

/** A gateway of another provider is taken to route as Istio does. */
export function tablesOf({ gateway, paths, provider = istio }: GatewayPlan, cache: Cache): RouteTable<CompiledMatch>[] {
  const compiled = paths.filter(({ path }) => !cache.memo(oversizedRoute, path.route, cache));
  const matches = compiled.flatMap(({ path }) => matchesOn(path, provider.router, cache));
  return routeTables(gateway, matches, provider.router);
}

export function traceRequest(
  decisions: { gateways: GatewayPlan[]; cache: Cache },
  request: HttpRequest,
): RequestTrace[] {
  const evaluateOn = createEvaluator();
  const evaluate = evaluateOn(request);
  return decisions.gateways.flatMap((plan) => {
    const tables = tablesOf(plan, decisions.cache);
    // A load balancer may change the port, so one that no listener has stands for any.
    const ports = tables.some(({ port }) => port === request.port)
      ? [request.port]
      : unique(tables.map(({ port }) => port));
    const serverName = request.serverName ?? hostnameOf(request);
    const candidates = ports
      .map((port) => candidatesFor(tables, { ...request, port, serverName }))
      .find(({ length }) => length > 0);
    if (!candidates) return [];
    const served = candidates.find(({ match }) => meets(request, match));
    const servedBy = plan.paths.find(({ path }) => path === served?.path);
    const decision = servedBy && decideAuth(servedBy);
    const auth = decision && decideAuthForRequest(decision, evaluate);
    const afterAuth = auth?.isSkipped ? evaluateOn(request, undefined, { auth: null }) : evaluate;
    const limits = (servedBy?.effectives ?? []).flatMap(decideLimits).map((one) => decideForRequest(one, afterAuth));
    const isAsStored = !plan.form || plan.pinned.has(servedBy?.path.route.name ?? "");
    const isUnprotected =
      Boolean(auth) && isAsStored && !authActionIn({ actions: moduleWith(plan.sets)(request, evaluate) });
    return { plan, servedBy, isUnprotected, auth, limits };
  });
}
