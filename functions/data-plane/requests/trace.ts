// What becomes of one request: the rule that serves it, and what the gateway's stored actions do with it.
import { hostnameOf } from "../../../shared/gateway-api/matches.ts";
import { candidatesFor } from "../../../shared/gateway-api/routing.ts";
import { indexBy, sortBy, unique } from "../../../shared/util/collections.ts";
import { type ClientRequest, createEvaluator, type Evaluate, type Evaluated } from "../expressions/evaluate.ts";
import type { GatewayPlan } from "../planning/gateway-plan.ts";
import { decideLimits, type LimitDecision } from "../rate-limit/decisions.ts";
import { authOfRequest, type RequestAuth } from "./auth-in-force.ts";
import { pathServing, storedActionsOn, tablesOf } from "./gateway-model.ts";
import type { LimitInForce, StoredLimit } from "./limits-in-force.ts";
import { type Planned, type RuleState, stateReader } from "./rule-states.ts";

export interface RequestLimit {
  limit: LimitInForce;
  /** `maybe`: a predicate, or a counter that reads `auth`, needs more than the request shows. */
  counts: "yes" | "no" | "maybe";
  /** The predicates that decided it, and the counters. A value is undefined if the request does not give it. */
  values: Evaluated[];
  /** Set if the module skips it, because this other limit of the same call reads what the request lacks. */
  skippedBecauseOf?: LimitInForce;
}

/** For one gateway that has routes for the request's hostname. */
export interface RequestTrace {
  plan: GatewayPlan;
  /** Undefined if no rule matches the request. */
  rule: RuleState | undefined;
  /** Undefined if no auth action is stored for it. */
  auth: RequestAuth | undefined;
  limits: RequestLimit[];
  /** What the limits would do that the policies ask for, and that are not stored as such. */
  unstored: RequestLimit[];
  /** The limits on the rule's path that other policies displace. */
  displaced: LimitDecision[];
}

/** Prepares the route tables once, so one tracer should serve many requests. */
export function requestTracer(planned: Planned): (request: ClientRequest) => RequestTrace[] {
  const [stateOf, evaluatorFor] = [stateReader(planned), createEvaluator()];
  const gateways = planned.gateways.map((plan) => ({
    plan,
    tables: tablesOf(plan, planned.cache),
    run: storedActionsOn(plan),
    byPath: indexBy(plan.paths, ({ path }) => path),
  }));
  return (given) =>
    gateways.flatMap(({ plan, tables, run, byPath }): RequestTrace[] => {
      // A load balancer may change the port or end TLS, so a port that no listener has stands for any.
      const ports = unique(tables.map(({ port }) => port));
      const arrivals = (ports.includes(given.port) ? [given.port] : ports).map((port) => {
        const isSecure = tables.some((table) => table.port === port && table.serverName !== undefined);
        return { ...given, port, serverName: given.serverName ?? (isSecure ? hostnameOf(given) : undefined) };
      });
      const request = arrivals.find((one) => candidatesFor(tables, one).length > 0);
      if (!request) return [];
      const path = pathServing(tables, request);
      const pathPlan = path && byPath.get(path);
      if (!pathPlan) return [{ plan, rule: undefined, auth: undefined, limits: [], unstored: [], displaced: [] }];

      const { actions, evaluate } = run(request);
      const rule = stateOf(plan, pathPlan, actions);
      const auth = rule.stored.auth && authOfRequest(rule.stored.auth, evaluate);
      const evaluateAfter = (met: RequestAuth | undefined): Evaluate =>
        met && !met.isSkipped ? evaluate : evaluatorFor({ ...request, auth: null }, plan.proxyPorts(request.port)[0]);
      const wanted = rule.differences.flatMap((one) => (one.subject === "limit" && one.after) || []);
      return [
        {
          plan,
          rule,
          auth,
          limits: countingOfAll(
            sortBy(rule.stored.limits, ({ name }) => name),
            evaluateAfter(auth),
          ),
          unstored: wanted.map((limit) =>
            countingOf(limit, evaluateAfter(rule.wanted.auth && authOfRequest(rule.wanted.auth, evaluate))),
          ),
          displaced: pathPlan.effectives.flatMap(decideLimits).filter(({ outcome }) => outcome !== "won"),
        },
      ];
    });
}

function countingOfAll(limits: StoredLimit[], evaluate: Evaluate): RequestLimit[] {
  const isFalse = (expression: string): boolean => evaluate(expression) === false;
  const failing = limits.filter(({ untested, predicates }) => untested.some(isFalse) && !predicates.some(isFalse));
  return limits.map((limit) => {
    const own = countingOf(limit, evaluate);
    const skippedBecauseOf = own.counts !== "no" && failing.find(({ action }) => action === limit.action);
    return skippedBecauseOf ? { limit, counts: "no", values: [], skippedBecauseOf } : own;
  });
}

function countingOf(limit: LimitInForce, evaluate: Evaluate): RequestLimit {
  if (limit.rates.length === 0) return { limit, counts: "no", values: [] };
  const valuesOf = (expressions: string[]): Evaluated[] =>
    expressions.map((expression) => ({ expression, value: evaluate(expression) }));
  const [predicates, presence] = [valuesOf(limit.predicates), valuesOf(limit.presence)];
  const unmet = [...predicates, ...presence].find(({ value }) => value === false);
  if (unmet) return { limit, counts: "no", values: [unmet] };
  if (limit.unexported) return { limit, counts: "no", values: [] };
  const open = predicates.filter(({ value }) => value === undefined);
  // Every request has a source address, but Authorino may export nothing for a caller.
  const needsIdentity = presence.some(({ expression, value }) => value === undefined && /^auth\b/.test(expression));
  return {
    limit,
    counts: open.length > 0 || needsIdentity ? "maybe" : "yes",
    values: [...open, ...valuesOf(limit.counters)],
  };
}
