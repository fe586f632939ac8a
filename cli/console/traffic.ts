// The gateways, routes and policies, with what each rule meets. It only puts the analysis into words.

import {
  type Auth,
  type Decisions,
  decideLimits,
  deliveryOf,
  type Exposure,
  effectivesOf,
  exposures,
  type Gap,
  isAuth,
  isConditional,
  isWhenCheck,
  type Limit,
  matchesOn,
  type PathPlan,
  type RuleState,
  ruleIdOf,
  ruleStates,
  rulesAmong,
  whyUnreachable,
} from "../../functions/data-plane/inspect.ts";
import { formatRef, type KubeObject } from "../../shared/api/object.ts";
import { namedTarget, objectNode } from "../../shared/gateway-api/attachment.ts";
import { listenerId } from "../../shared/gateway-api/graph.ts";
import type { HttpRequest } from "../../shared/gateway-api/matches.ts";
import { decideEntries } from "../../shared/gateway-api/merging.ts";
import { groupBy, present, sortBy, unique } from "../../shared/util/collections.ts";
import { type Standing, standingOf } from "../on-call/standing.ts";
import { decidingRules, describeCredential, describeWhen, methodOf } from "../output/auth.ts";
import { driftSection } from "../output/differences.ts";
import { asSent, describeMatch, describeOutcome, describeStatus, limitParts } from "../output/wording.ts";

export interface Traffic {
  gateways: { id: string; listeners: string[]; frozen?: string; policies: PolicyView[] }[];
  routes: RouteView[];
}

export type PolicyView = { id: string; standing: Standing; status: string };

export interface RouteView {
  id: string;
  gateways: string[];
  hostnames: string[];
  policies: PolicyView[];
  /** A rule is here more than once if its listeners treat it differently. */
  rules: RuleView[];
}

export interface RuleView {
  id: string;
  name: string;
  listeners: string[];
  matches: string[];
  backends: string[];
  /** Set if it serves no request. */
  unreachable?: string;
  admitsAny: boolean;
  open?: GapView;
  unlimited?: GapView;
  example?: TypedRequest;
  auth: Entry[];
  limits: Entry[];
  overridden: Entry[];
  /** How what is stored differs from what the policies ask for. */
  drift: string[];
}

type GapView = { isAll: boolean; example?: TypedRequest };

/** As a person types it. `headers` has one on each line. */
export type TypedRequest = { method: string; url: string; headers?: string; auth?: string; sourceAddress?: string };

/** A limit or an auth rule, and the policy that it comes from. */
export type Entry = { name: string; text: string; policy: string; remark?: string };

export function trafficOf(decisions: Decisions, policies: KubeObject[]): Traffic {
  const byTarget = groupBy(policies, (policy) => objectNode(namedTarget(policy) ?? ""));
  const policiesOn = (id: string): PolicyView[] =>
    (byTarget.get(id) ?? []).map((one) => ({
      id: formatRef(one),
      standing: standingOf(one),
      status: describeStatus(one, decisions),
    }));
  const exposed = exposures(decisions);
  const unreachable = new Map(whyUnreachable(decisions).map(({ path, why }) => [ruleIdOf(path), why]));
  const byRoute = groupBy(ruleStates(decisions), ({ pathPlan }) => pathPlan.path.route);
  const routes = decisions.graph.routes.map((route): RouteView => {
    const states = byRoute.get(route) ?? [];
    const id = formatRef(route.object);
    const rules = states.map((state) => ruleView(state, exposed.get(state.pathPlan), unreachable));
    const likeness = ({ listeners, example, open, unlimited, ...rule }: RuleView): string =>
      JSON.stringify([rule, open?.isAll, unlimited?.isAll]);
    return {
      id,
      gateways: unique(states.map(({ plan }) => formatRef(plan.gateway.object))),
      hostnames: unique(states.flatMap(({ pathPlan }) => pathPlan.path.hostnames)),
      policies: policiesOn(id),
      rules: [...groupBy(rules, likeness).values()].flatMap((same) =>
        same.slice(0, 1).map((rule) => ({ ...rule, listeners: same.flatMap(({ listeners }) => listeners) })),
      ),
    };
  });
  const gateways = decisions.views.map(({ plan: { gateway, frozen } }) => ({
    id: formatRef(gateway.object),
    listeners: gateway.listeners.map(({ protocol, port, hostname }) => `${protocol} ${hostname}:${port}`),
    frozen: frozen?.message,
    policies: policiesOn(formatRef(gateway.object)),
  }));
  return { gateways: sortBy(gateways, ({ id }) => id), routes: sortBy(routes, ({ id }) => id) };
}

function ruleView(state: RuleState, exposure: Exposure | undefined, unreachable: Map<string, string>): RuleView {
  const { path, rule } = state.pathPlan;
  const matches = matchesOn(path, rule);
  const gapView = (gap: Gap | undefined): GapView | undefined => gap && { ...gap, example: typed(gap.example) };
  const unserved = rule?.isUsable ? "other rules take all its requests on this listener" : rule?.problems[0]?.message;
  return {
    id: ruleIdOf(path),
    name: path.route.ruleNames[path.ruleIndex] ?? "",
    listeners: [listenerId(path.listener)],
    matches: unique(matches.map(({ match }) => describeMatch(match))),
    backends: unique(matches.flatMap((match) => deliveryOf(match).backends)),
    unreachable: exposure
      ? undefined
      : (unreachable.get(ruleIdOf(path)) ?? unserved ?? "its route is too large to tell"),
    admitsAny: exposure?.admitsAny ?? false,
    open: gapView(exposure?.open),
    unlimited: gapView(exposure?.unlimited),
    example: typed(exposure?.example),
    auth: authEntries(state.stored.auth),
    limits: state.stored.limits.map(limitEntry),
    overridden: overriddenOn(state.pathPlan),
    drift: driftOf(state),
  };
}

export function typed(request: HttpRequest | undefined): TypedRequest | undefined {
  if (!request) return undefined;
  const { url, headers } = asSent(request);
  return { method: request.method, url, headers: headers.map((pair) => pair.join(": ")).join("\n") || undefined };
}

export function driftOf(state: RuleState): string[] {
  return driftSection(state)
    .slice(1)
    .map((line) => line.trim());
}

export function authEntries(auth: Auth | undefined): Entry[] {
  if (!auth) return [];
  const { when, rules, sources } = auth;
  if (!rules) return [{ name: "closed", text: "every request is denied", policy: formatRef(sources[0]) }];
  return present([
    when && {
      name: "when",
      text: `checks a request ${describeWhen(when)}`,
      policy: formatRef(when.source),
    },
    ...decidingRules(rules).map(
      (rule) =>
        !isWhenCheck(rule) && {
          name: rule.name,
          text: describeCredential(rule) ?? `${rule.family[0]}: ${methodOf(rule)}`,
          policy: formatRef(rule.source),
          remark: isConditional(rule) ? "only if its own when holds" : undefined,
        },
    ),
  ]);
}

export function limitEntry(limit: Limit): Entry {
  const { name, sources, isShadow, unexported } = limit;
  const idle = unexported && `counts nothing, since no AuthPolicy exports ${unexported} here`;
  const remark = idle || (isShadow ? "in shadow mode: it refuses nothing" : undefined);
  return { name, text: limitParts(limit).join(", "), policy: formatRef(sources[0]), remark };
}

export function overriddenOn(plan: PathPlan): Entry[] {
  return effectivesOf(plan).flatMap((effective) => {
    const decided = isAuth(effective)
      ? decideEntries(effective, (entries) => entries).flatMap(({ entry, ...decision }) =>
          rulesAmong([entry]).map((rule) => ({
            decision,
            entry: { name: rule.name, text: `${rule.family[0]}: ${methodOf(rule)}`, policy: formatRef(rule.source) },
          })),
        )
      : decideLimits(effective).map(({ limit, ...decision }) => ({ decision, entry: limitEntry(limit) }));
    return decided.flatMap(({ decision, entry }) =>
      decision.outcome === "won" ? [] : { ...entry, remark: describeOutcome(decision) },
    );
  });
}
