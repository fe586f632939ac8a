import {
  AUTHENTICATION,
  type ClientRequest,
  type Decisions,
  effectivesOf,
  hasCredential,
  isAnonymous,
  isAuth,
  isConditional,
  type LimitDecision,
  type LimitResult,
  placeOf,
  type RequestTrace,
  type RuleState,
  rulesIn,
  traceRequest,
} from "../../../functions/data-plane/inspect.ts";
import { formatRef, nameOf } from "../../../shared/api/object.ts";
import { hostnameOf } from "../../../shared/gateway-api/matches.ts";
import { present } from "../../../shared/util/collections.ts";
import { oneLine } from "../../../shared/util/format.ts";
import { fieldAt, type JsonRecord } from "../../../shared/util/json.ts";
import { describeAuth, describeCredentials } from "../auth.ts";
import { driftSection } from "../differences.ts";
import { limitJson, ruleJson } from "../json.ts";
import {
  describeLimit,
  describeMatch,
  describeOutcome,
  describeTiers,
  describeValue,
  indented,
  section,
  statusLine,
} from "../wording.ts";
import type { Answer } from "./answer.ts";

export const MOST_RIVALS = 20;
const SHOWN_RIVALS = 3;

const AUTH_TITLES = { yes: "authenticated by:", maybe: "may be authenticated by:", no: "not authenticated:" };
const UNSTORED_TITLES = { yes: "would be counted by:", maybe: "might be counted by:", no: "would not be counted by:" };

export function explainRequest(decisions: Decisions, request: ClientRequest, whyNotRunning?: string): Answer {
  const traces = traceRequest(decisions, request);
  return {
    lines: describeTraces(traces, request, decisions, whyNotRunning),
    json: { gateways: traces.map((trace) => traceJson(trace, request)) },
  };
}

export function describeTraces(
  traces: RequestTrace[],
  request: ClientRequest,
  decisions: Decisions,
  whyNotRunning?: string,
): string[] {
  const hostname = hostnameOf(request);
  const { port } = request;
  if (traces.length === 0) return [`no gateway has a route for the hostname ${hostname}`];
  return traces.flatMap((trace) => {
    const gateway = formatRef(trace.plan.gateway.object);
    const { rule } = trace;
    const normalised = trace.path === request.path ? [] : [`the gateway turns its path into ${trace.path}`];
    if (!rule)
      return [
        `${gateway} has routes for ${hostname}, but no rule matches this request`,
        ...indented([...normalised, ...describeRivals(trace, false)]),
      ];
    const { listener, route, ruleIndex } = rule.pathPlan.path;
    const unstored = Object.entries(UNSTORED_TITLES).flatMap(([counts, title]) =>
      section(
        title,
        trace.unstored.flatMap((one) =>
          one.counts === counts ? [describeLimit(one.limit), ...indented(one.values.map(describeValue))] : [],
        ),
      ),
    );
    return section(gateway, [
      `listener ${listener.name}${listener.port === port ? "" : `, though it is on port ${listener.port} and not ${port}`}`,
      ...normalised,
      `${formatRef(route.object)}, rule ${route.ruleNames[ruleIndex]}`,
      ...describeAuthOf(trace, rule, decisions),
      ...present([trace.auth?.refusedBy]).map(
        ({ name, source }) => `refused by the authorization rule ${name} of ${formatRef(source)}`,
      ),
      ...present([missingCredential(trace, request)]),
      ...describeExtensions(trace, rule),
      ...describeCounting(trace, rule, decisions),
      ...section("these rules match it too:", describeRivals(trace, true)),
      ...driftSection(rule, whyNotRunning),
      ...section("if the wanted limits were stored, this request:", unstored),
    ]);
  });
}

function describeRivals(trace: RequestTrace, onlyMet: boolean): string[] {
  const rivals = trace.rivals().filter(({ isMet }) => isMet || !onlyMet);
  return rivals.slice(0, SHOWN_RIVALS).map(({ rule, match, why }) => `${rule}, for ${describeMatch(match)}: ${why}`);
}

function describeAuthOf({ auth }: RequestTrace, { pathPlan }: RuleState, decisions: Decisions): string[] {
  if (!auth) {
    const why = effectivesOf(pathPlan).some(isAuth)
      ? "the gateway has no auth action for it"
      : "no AuthPolicy covers this rule";
    return [`${AUTH_TITLES.no} ${why}`];
  }
  const { isAuthenticated, values } = auth;
  const { when, sources, rules } = auth.auth;
  const statuses = sources.map((source) => `from ${statusLine(source, decisions)}`);
  const remarks = values.map(describeValue);
  if (when && auth.isSkipped) {
    return section(`${AUTH_TITLES.no} the when of ${formatRef(when.source)} lets it pass unchecked`, remarks);
  }
  const lines = [
    ...describeAuth({ ...auth.auth, when: undefined }),
    ...describeCredentials(auth.auth),
    ...remarks,
    ...statuses,
  ];
  if (isAuthenticated !== "no") return section(AUTH_TITLES[isAuthenticated], lines);
  const candidates = rulesIn(AUTHENTICATION, rules).filter(isAnonymous);
  const anonymous = candidates.find((rule) => !isConditional(rule)) ?? candidates[0];
  const reason = anonymous
    ? `the rule ${anonymous.name} of ${formatRef(anonymous.source)} takes requests without credentials`
    : `no authentication rule is left in ${sources.map(formatRef).join(" and ")}`;
  return section(`${AUTH_TITLES.no} ${reason}`, lines);
}

/** Undefined unless it is sure to be turned away for want of a credential. */
export function missingCredential({ auth }: RequestTrace, request: ClientRequest): string | undefined {
  if (auth?.isAuthenticated !== "yes" || !auth.auth.rules || request.auth) return undefined;
  const places = rulesIn(AUTHENTICATION, auth.auth.rules).flatMap((rule) => (isAnonymous(rule) ? [] : [placeOf(rule)]));
  if (places.some((place) => !place || hasCredential(request, place))) return undefined;
  const denial = auth.auth.rules.find(({ family, name }) => family[0] === "response" && name === "unauthenticated");
  return `it lacks the credential that is expected, so it gets a ${fieldAt(denial?.value, ["code"]) ?? 401}`;
}

function describeExtensions({ plan, auth }: RequestTrace, { pathPlan }: RuleState): string[] {
  const tiers = auth && !auth.isSkipped && pathPlan.tiers;
  const labels = pathPlan.policies.some(({ given }) => given.auth ?? given.limits[0]) ? [...plan.telemetry.owners] : [];
  return [
    ...(tiers
      ? section(`its tier is the first of ${formatRef(tiers.object)} that holds:`, describeTiers(tiers.plans))
      : []),
    ...(tiers && auth.tier !== undefined ? [auth.tier === null ? "it has no tier" : `its tier is ${auth.tier}`] : []),
    ...section(
      "its metrics get the labels:",
      labels.map(([name, { object, labels }]) => `${name}: ${oneLine(labels.get(name) ?? "")} (${nameOf(object)})`),
    ),
  ];
}

function describeCounting(
  { limits, displaced }: RequestTrace,
  { pathPlan }: RuleState,
  decisions: Decisions,
): string[] {
  if (limits.length + displaced.length === 0) {
    const effectives = effectivesOf(pathPlan);
    const uncovered = `no ${effectives.length > 0 ? "rate limit " : ""}policy covers this rule`;
    return [`no limit counts it: ${effectives.every(isAuth) ? uncovered : "none is stored for this rule"}`];
  }
  const linesOf = (counts: LimitResult["counts"]): string[] =>
    limits.flatMap((one) => (one.counts === counts ? describeStored(one, decisions) : []));
  return [
    ...section("counted by:", linesOf("yes")),
    ...section("may be counted by:", linesOf("maybe")),
    ...section("not counted by:", [...linesOf("no"), ...displaced.flatMap(describeDisplaced)]),
  ];
}

function describeStored({ limit, values, skippedBecauseOf }: LimitResult, decisions: Decisions): string[] {
  return section(
    describeLimit(limit),
    present([
      `from ${statusLine(limit.sources[0], decisions)}`,
      ...values.map(describeValue),
      skippedBecauseOf && `the module skips it, since the request lacks what the limit ${skippedBecauseOf.name} reads`,
    ]),
  );
}

function describeDisplaced(decision: LimitDecision): string[] {
  return section(describeLimit(decision.limit), [
    `from ${formatRef(decision.limit.sources[0])}: ${describeOutcome(decision)}`,
  ]);
}

function traceJson(trace: RequestTrace, request: ClientRequest): JsonRecord {
  const { plan, rule, auth, limits, displaced } = trace;
  return {
    gateway: formatRef(plan.gateway.object),
    ...(rule ? ruleJson(rule) : { rule: null }),
    authenticated: auth?.isAuthenticated ?? "no",
    refusedBy: auth?.refusedBy?.name,
    lacksCredential: missingCredential(trace, request) !== undefined,
    tier: auth?.tier,
    otherRules: trace
      .rivals()
      .slice(0, MOST_RIVALS)
      .map(({ rule, match, why }) => ({ rule, match: describeMatch(match), why })),
    limits: limits.map(({ limit, counts, values }) => ({ ...limitJson(limit), counts, values })),
    displaced: displaced.map(({ limit, lostTo }) => ({
      name: limit.name,
      policy: formatRef(limit.sources[0]),
      lostTo: lostTo.map(({ policy, because }) => ({ policy: formatRef(policy), because })),
    })),
  };
}
