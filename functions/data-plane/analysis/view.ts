// How one gateway treats a request now: which route's rule serves it, and what its stored configuration does with it.
import { formatRef } from "../../../shared/api/object.ts";
import { mostSpecific } from "../../../shared/gateway-api/hostnames.ts";
import { type HttpRequest, meets } from "../../../shared/gateway-api/matches.ts";
import { candidatesFor, type RouteTable, routeTables } from "../../../shared/gateway-api/routing.ts";
import { groupBy, indexBy, unique } from "../../../shared/util/collections.ts";
import type { ClientRequest, Evaluate, Evaluator } from "../expressions/evaluate.ts";
import { allRulesOf, type GatewayConfig, type Protection, type RuleConfig, UNPROTECTED } from "../model/config.ts";
import { routeIdOf, ruleNameOf } from "../model/identity.ts";
import { pathStartOf } from "../model/match.ts";
import { runningConfig } from "../output/gateway.ts";
import { effectOf } from "../output/wasm/calls.ts";
import { type CompiledMatch, compileRules, matchesOn, routerOf } from "../translate/matches.ts";
import { type GatewayPlan, type PathPlan, protectionOf, proxyPortsOf } from "../translate/plan.ts";
import { type Backends, completeStored, completeWanted } from "./complete.ts";
import { type Difference, differencesBetween } from "./differences.ts";

/** One route's rule on one listener, for those of its requests that meet the same stored protection. */
export interface RuleState {
  plan: GatewayPlan;
  pathPlan: PathPlan;
  stored: Protection;
  wanted: Protection;
  /** From what is stored to what the policies ask for. */
  differences: Difference[];
  /** Why Sluice leaves them so. With none, it has not yet come to write them. */
  causes: string[];
  /** Set if only some of its requests meet these differences: one of them. */
  example?: HttpRequest;
}

export interface Served {
  match: CompiledMatch;
  /** Undefined if no stored rule takes the request. */
  rule: RuleConfig | undefined;
  state: RuleState;
}

export interface GatewayView {
  plan: GatewayPlan;
  tables: RouteTable<CompiledMatch>[];
  /** Undefined if no route's rule matches, or the module answers with an error. Equal states are the same object. */
  serve(request: HttpRequest): Served | undefined;
  /** For a rule whose requests others all take: its state by the stored rule of its name. */
  stateByName(pathPlan: PathPlan): RuleState;
  evaluatorFor(request: ClientRequest): Evaluate;
}

/** `causes` keep Sluice from writing to any gateway. */
type Surroundings = Backends & { evaluator: Evaluator; causes: string[] };

export function viewOf(plan: GatewayPlan, surroundings: Surroundings): GatewayView {
  const config = runningConfig(plan.stored);
  const router = routerOf(plan.provider, plan.proxy);
  const tables = routeTables(plan.gateway, allMatchesOn(plan), router);
  const byPath = indexBy(plan.paths, ({ path }) => path);
  const byName = groupBy(config.rules, ({ name }) => name);
  const ruleFor = ruleFinder(config);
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
  return {
    plan,
    tables,
    evaluatorFor,
    serve(request) {
      const match = candidatesFor(tables, request).find((one) => meets(asSeen(request), one.match));
      const pathPlan = match && byPath.get(match.path);
      if (!pathPlan) return undefined;
      const rule = ruleFor(
        asSeen(request),
        evaluatorFor({ ...request, routeName: router.routeNamesOf(match.path)[0] }),
      );
      return rule === "error" ? undefined : { match, rule, state: stateOf(pathPlan, rule?.protection) };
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
}

/** A reconcile leaves routes uncompiled that are only too large together, but the gateway serves them all the same. */
function allMatchesOn({ paths, oversized, provider }: GatewayPlan): CompiledMatch[] {
  const uncompiled = unique(paths.flatMap(({ path, rule }) => (rule ? [] : path.route)));
  const affordable = uncompiled.filter((route) => oversized.get(routeIdOf({ route }))?.object !== route.object);
  const compiled = new Map(affordable.map((route) => [route, compileRules(route, routerOf(provider))]));
  return paths.flatMap(({ path, rule }) => matchesOn(path, rule ?? compiled.get(path.route)?.[path.ruleIndex]));
}

/** The module ends a host at its first colon, and answers 500 if a predicate fails. */
function ruleFinder(
  config: GatewayConfig,
): (request: HttpRequest, evaluate: Evaluate) => RuleConfig | "error" | undefined {
  const spread = allRulesOf(config).flatMap((rule) =>
    rule.hostnames.map((hostname) => ({ hostname, rule, start: pathStartOf(rule.match) })),
  );
  const byHostname = groupBy(spread, ({ hostname }) => hostname);
  return ({ host, path }, evaluate) => {
    for (const { rule, start } of mostSpecific(byHostname, host.replace(/:.*/, "")) ?? []) {
      // This spares evaluating most of the rules of a large hostname.
      if (!path.startsWith(start)) continue;
      const unmet = rule.match.find(({ cel }) => evaluate(cel) !== true);
      if (!unmet) return rule;
      if (evaluate(unmet.cel) !== false) return "error";
    }
    return undefined;
  };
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
  return { plan, pathPlan, stored, wanted, differences: differencesBetween(stored, wanted), causes };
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
