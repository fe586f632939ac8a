// How one gateway treats a request now: which route's rule serves it, and what its stored configuration does with it.

import { formatRef } from "../../../shared/api/object.ts";
import { mostSpecific } from "../../../shared/gateway-api/hostnames.ts";
import { meets } from "../../../shared/gateway-api/matches.ts";
import { candidatesFor, routeTables } from "../../../shared/gateway-api/routing.ts";
import { groupBy, indexBy, unique } from "../../../shared/util/collections.ts";
import type { ClientRequest, Evaluate, Evaluator } from "../expressions/evaluate.ts";
import { allRulesOf, type Protection, type RuleConfig, rulesBy, UNPROTECTED } from "../model/config.ts";
import { routeIdOf, ruleNameOf } from "../model/identity.ts";
import { runningConfig } from "../output/gateway.ts";
import { effectOf } from "../output/wasm/calls.ts";
import { type CompiledMatch, compileRules, matchesOn, routerOf } from "../translate/matches.ts";
import { type GatewayPlan, type PathPlan, protectionOf, proxyPortsOf } from "../translate/plan.ts";
import { differencesBetween } from "./compare/protections.ts";
import { type Backends, completeStored, completeWanted } from "./complete.ts";
import { ANYWHERE } from "./proof/domains.ts";
import { Regions } from "./proof/regions.ts";
import { RequestSet } from "./proof/request-set.ts";
import type { Solver } from "./proof/solver.ts";
import type { RuleState, Served, Serving } from "./serving.ts";

export interface GatewayView extends Serving {
  /** The same answers as `serve`, for all requests at once. */
  regions: Regions;
}

/** `causes` keep Sluice from writing to any gateway. */
type Surroundings = Backends & { evaluator: Evaluator; solver: Solver; causes: string[] };

export function viewOf(plan: GatewayPlan, surroundings: Surroundings): GatewayView {
  const config = runningConfig(plan.stored);
  const router = routerOf(plan.provider, plan.proxy);
  // Only a placeholder in a file, such as `${DOMAIN}`, gives a hostname capitals.
  const tables = routeTables(plan.gateway, allMatchesOn(plan), router).map(
    ({ serverName, virtualHosts, ...table }) => ({
      ...table,
      serverName: serverName?.toLowerCase(),
      virtualHosts: new Map(Array.from(virtualHosts, ([hostname, matches]) => [hostname.toLowerCase(), matches])),
    }),
  );
  const byPath = indexBy(plan.paths, ({ path }) => path);
  const byName = groupBy(config.rules, ({ name }) => name);
  const byHostname = rulesBy(allRulesOf(config), ({ hostnames }) => hostnames.map((one) => one.toLowerCase()));
  // The module ends a host at its first colon.
  const rulesFor = (host: string): RuleConfig[] =>
    mostSpecific(byHostname, (plan.stored.lowersHosts ? host.toLowerCase() : host).replace(/:.*/, "")) ?? [];
  const asSeen = (request: ClientRequest): ClientRequest =>
    plan.stored.lowersHosts ? { ...request, host: request.host.toLowerCase() } : request;
  const evaluatorFor = (request: ClientRequest): Evaluate =>
    surroundings.evaluator(asSeen(request), proxyPortsOf(plan, request.port)[0]);

  const states = new Map(plan.paths.map((pathPlan) => [pathPlan, new Map<string, RuleState>()]));
  const stateOf = (pathPlan: PathPlan, protection = UNPROTECTED): RuleState => {
    const effect = effectOf(protection);
    const state = states.get(pathPlan)?.get(effect) ?? newState(plan, pathPlan, protection, surroundings);
    states.get(pathPlan)?.set(effect, state);
    return state;
  };
  const served = (match: CompiledMatch, rule: RuleConfig | undefined): Served | undefined => {
    const pathPlan = byPath.get(match.path);
    return pathPlan && { match, rule, state: stateOf(pathPlan, rule?.protection) };
  };
  const { items, solver } = surroundings;
  const view: Serving = {
    plan,
    router,
    tables,
    config,
    items,
    solver,
    rulesFor,
    served,
    evaluatorFor,
    serve(request) {
      const match = candidatesFor(tables, request).find((one) => meets(asSeen(request), one.match));
      if (!match) return undefined;
      const evaluate = evaluatorFor({ ...request, routeName: router.routeNamesOf(match.path)[0] });
      const rule = firstMet(rulesFor(request.host), request.path, evaluate);
      return rule === "error" ? undefined : served(match, rule);
    },
    stateByName(pathPlan) {
      const { path } = pathPlan;
      const named = byName.get(ruleNameOf({ path, index: 0, hostname: path.hostnames[0] ?? "" }));
      return stateOf(
        pathPlan,
        named?.find(({ routes }) => routes.length === 0 || routes.includes(routeIdOf(path)))?.protection,
      );
    },
  };
  return { ...view, regions: new Regions(view) };
}

/** A reconcile leaves routes uncompiled that are only too large together, but the gateway serves them all the same. */
function allMatchesOn({ paths, oversized, provider }: GatewayPlan): CompiledMatch[] {
  const uncompiled = unique(paths.flatMap(({ path, rule }) => (rule ? [] : path.route)));
  const affordable = uncompiled.filter((route) => oversized.get(routeIdOf({ route }))?.object !== route.object);
  const compiled = new Map(affordable.map((route) => [route, compileRules(route, routerOf(provider))]));
  return paths.flatMap(({ path, rule }) => matchesOn(path, rule ?? compiled.get(path.route)?.[path.ruleIndex]));
}

/** The module answers 500 if a predicate fails. */
function firstMet(rules: RuleConfig[], path: string, evaluate: Evaluate): RuleConfig | "error" | undefined {
  for (const rule of rules) {
    // This spares evaluating most of the rules of a large hostname.
    if (!rule.match.every((predicate) => !("path" in predicate) || path.startsWith(predicate.path))) continue;
    const unmet = rule.match.find(({ cel }) => evaluate(cel) !== true);
    if (!unmet) return rule;
    if (evaluate(unmet.cel) !== false) return "error";
  }
  return undefined;
}

function newState(
  plan: GatewayPlan,
  pathPlan: PathPlan,
  protection: Protection,
  surroundings: Surroundings,
): RuleState {
  const asked = protectionOf(pathPlan, "asked");
  const stored = completeStored(protection, asked, plan.stored, surroundings);
  const wanted = completeWanted(asked, stored.auth);
  const causes = [...surroundings.causes, ...causesOn(plan, pathPlan)];
  return {
    plan,
    pathPlan,
    stored,
    wanted,
    differences: differencesBetween(stored, wanted, new RequestSet(surroundings.solver, ANYWHERE)),
    causes,
  };
}

function causesOn({ gateway, provider, frozen }: GatewayPlan, { policies }: PathPlan): string[] {
  if (frozen) return [frozen.message];
  if (!provider) return [`${formatRef(gateway.object)} is neither Istio's nor Envoy Gateway's`];
  const causes = policies.flatMap(({ badExpressions: [badExpression], blockedBy, isLastGood }) => {
    const cause = badExpression ? `${formatRef(badExpression.object)} ${badExpression.message}` : blockedBy?.message;
    return cause ? `${isLastGood ? "the rule keeps its last good actions: " : ""}${cause}` : [];
  });
  return unique(causes);
}
