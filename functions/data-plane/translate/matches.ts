// The matches of a route, each with the predicates by which the module recognises its requests.
import { formatRef } from "../../../shared/api/object.ts";
import { newProblem, type Problem } from "../../../shared/api/problem.ts";
import type { Route } from "../../../shared/gateway-api/graph.ts";
import type { RequestMatch } from "../../../shared/gateway-api/matches.ts";
import type { Path } from "../../../shared/gateway-api/paths.ts";
import type { RouteMatch, Router } from "../../../shared/gateway-api/routing.ts";
import { present } from "../../../shared/util/collections.ts";
import { formatField } from "../../../shared/util/format.ts";
import type { Predicate } from "../model/config.ts";
import type { ProxySettings } from "../output/providers/envoy-proxy.ts";
import type { Provider } from "../output/providers/provider.ts";
import { predicatesOf } from "../output/wasm/predicates.ts";
import { envoyGatewayRouter, unsortedEnvoyGatewayRouter } from "./routers/envoy-gateway.ts";
import { istioRouter } from "./routers/istio.ts";

const ROUTERS: Record<Provider["name"], Router> = { istio: istioRouter, envoyGateway: envoyGatewayRouter };

/** A gateway of another provider is taken to route as Istio does. */
export function routerOf(provider: Provider | undefined, proxy?: ProxySettings): Router {
  if (proxy?.preserveRouteOrder) return unsortedEnvoyGatewayRouter;
  return ROUTERS[provider?.name ?? "istio"];
}

/** The code of the problem with a match that may serve requests which the module cannot recognise. */
export const UNMATCHABLE = "UnmatchableRegularExpression";

export interface CompiledRule {
  /** `predicates` is undefined for a match with a bad regular expression. */
  matches: { match: RequestMatch; predicates: Predicate[] | undefined }[];
  /** Whether the gateway leaves the rule out. */
  isRefused: boolean;
  /** Whether any request can reach it. */
  isUsable: boolean;
  problems: Problem[];
}

export interface CompiledMatch extends RouteMatch {
  predicates: Predicate[] | undefined;
}

export function compileRules(route: Route, router: Router): CompiledRule[] {
  return router.rulesOf(route).map(({ matches, refusal }, ruleIndex) => {
    const compiled = matches.map((match) => ({ match, ...predicatesOf(match) }));
    const problems = compiled.map(({ problem }, index) => {
      if (!problem) return undefined;
      // A gRPC match has its patterns in `method`.
      const inside = route.kind === "GRPCRoute" && problem.field[0] === "path" ? ["method"] : problem.field;
      const field = ["spec", "rules", ruleIndex, "matches", index, ...inside];
      const message = `${formatRef(route.object)} ${formatField(field)}: ${problem.text}`;
      return newProblem(route.object, problem.isServed ? UNMATCHABLE : "BadRegularExpression", message, { field });
    });
    return {
      matches: compiled.map(({ match, value }) => ({ match, predicates: value })),
      isRefused: refusal !== undefined,
      isUsable: !refusal && compiled.some(({ problem }) => problem?.isServed ?? true),
      problems: refusal ? [refusal] : present(problems),
    };
  });
}

/** One for each match of the path's rule on each of its hostnames. */
export function matchesOn(path: Path, rule: CompiledRule | undefined): CompiledMatch[] {
  const matches = rule && !rule.isRefused ? rule.matches : [];
  return path.hostnames.flatMap((hostname) =>
    matches.map(({ match, predicates }, index) => ({ path, hostname, index, match, predicates })),
  );
}
