// What becomes of one request on each gateway: the rule that serves it, and what the stored configuration does with it.

import { hostnameOf } from "../../../shared/gateway-api/matches.ts";
import { decideEntries, type EffectivePolicy, type EntryDecision } from "../../../shared/gateway-api/merging.ts";
import { candidatesFor, normalPath } from "../../../shared/gateway-api/routing.ts";
import { unique } from "../../../shared/util/collections.ts";
import type { ClientRequest } from "../expressions/evaluate.ts";
import type { Limit } from "../model/config.ts";
import { type LimitEntry, limitOf, limitsAmong } from "../policies/rate-limit/policy.ts";
import { effectivesOf, type GatewayPlan } from "../translate/plan.ts";
import type { Decisions } from "./decisions.ts";
import { type LimitResult, type RequestResult, resultOf } from "./request.ts";
import { type Rival, rivalsOf } from "./rivals.ts";
import type { RuleState } from "./serving.ts";
import type { GatewayView } from "./view.ts";

/** For one gateway that has routes for the request's hostname. */
export interface RequestTrace extends RequestResult {
  plan: GatewayPlan;
  /** The request's path, once the gateway has normalised it. */
  path: string;
  /** Undefined if no rule matches the request. */
  rule: RuleState | undefined;
  /** What the limits would do that the policies ask for, and that are not stored as such. */
  unstored: LimitResult[];
  /** The limits on the rule's path that other policies displace. */
  displaced: LimitDecision[];
  /** Why the other rules do not serve it. */
  rivals(): Rival[];
}

export function traceRequest({ views }: Decisions, request: ClientRequest): RequestTrace[] {
  return views.flatMap((view) => {
    const arrival = arrivalAt(view, request);
    return arrival ? traceOn(view, arrival) : [];
  });
}

/** A load balancer may change the port or end TLS, so a port that no listener has stands for any. */
function arrivalAt({ tables }: GatewayView, request: ClientRequest): ClientRequest | undefined {
  const ports = unique(tables.map(({ port }) => port));
  const arrivals = (ports.includes(request.port) ? [request.port] : ports).map((port) => {
    const isSecure = tables.some((table) => table.port === port && table.serverName !== undefined);
    return { ...request, port, serverName: request.serverName ?? (isSecure ? hostnameOf(request) : undefined) };
  });
  return arrivals.find((one) => candidatesFor(tables, one).length > 0);
}

function traceOn(view: GatewayView, sent: ClientRequest): RequestTrace {
  const { plan, serve, router } = view;
  const path = normalPath(sent.path, router);
  const request = { ...sent, path };
  const { state: rule, match } = serve(request) ?? {};
  const rivals = (): Rival[] => rivalsOf(view, request, match);
  if (!rule) return { plan, path, rule, rivals, auth: undefined, limits: [], unstored: [], displaced: [] };
  const differing = rule.differences.flatMap((one) => (one.subject === "limit" && one.after) || []);
  return {
    plan,
    path,
    rule,
    rivals,
    ...resultOf(rule.stored, request, view),
    unstored: resultOf({ auth: rule.wanted.auth, limits: differing }, request, view).limits,
    displaced: effectivesOf(rule.pathPlan)
      .flatMap(decideLimits)
      .filter(({ outcome }) => outcome !== "won"),
  };
}

export interface LimitDecision extends Omit<EntryDecision<LimitEntry>, "entry"> {
  limit: Limit;
}

/** How every limit of every policy on the path fared in the merge. */
export function decideLimits(effective: EffectivePolicy): LimitDecision[] {
  return decideEntries(effective, limitsAmong).map(({ entry, ...decision }) => ({
    ...decision,
    limit: limitOf(entry),
  }));
}
