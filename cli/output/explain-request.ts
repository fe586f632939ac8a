import {
  type Decisions,
  isAuth,
  type RequestDecision,
  type RequestTrace,
  traceRequest,
} from "../../functions/data-plane/inspect.ts";
import { formatRef, nameOf } from "../../shared/api/object.ts";
import { type HttpRequest, hostnameOf } from "../../shared/gateway-api/matches.ts";
import { present } from "../../shared/util/collections.ts";
import { explainAuth } from "./auth.ts";
import {
  describeLimit,
  describeOutcome,
  describeStatus,
  describeTiers,
  describeValue,
  oneLine,
  section,
} from "./wording.ts";

const TITLES = { yes: "counted by:", maybe: "may be counted by:", no: "not counted by:" };

export function explainRequest(decisions: Decisions, request: HttpRequest): string[] {
  const [hostname, { port }] = [hostnameOf(request), request];
  const traces = traceRequest(decisions, request);
  if (traces.length === 0) return [`no gateway has a route for the hostname ${hostname}`];
  return traces.flatMap((trace) => {
    const gateway = formatRef(trace.plan.gateway.object);
    if (!trace.servedBy) return [`${gateway} has routes for ${hostname}, but no rule matches this request`];
    const { listener, route, ruleIndex } = trace.servedBy.path;
    return section(gateway, [
      `listener ${listener.name}${listener.port === port ? "" : `, though it is on port ${listener.port} and not ${port}`}`,
      `${formatRef(route.object)}, rule ${route.ruleNames[ruleIndex]}`,
      ...explainAuth(trace, decisions),
      ...describeExtensions(trace, decisions),
      ...describeCounting(trace, decisions),
      ...describeDoubts(trace),
    ]);
  });
}

function describeExtensions({ plan, servedBy, auth }: RequestTrace, decisions: Decisions): string[] {
  const tiers = auth && !auth.isSkipped && servedBy && decisions.tiers.policyOn(servedBy.path);
  const labels = servedBy?.actions.length ? [...plan.telemetry.owners] : [];
  return [
    ...(tiers
      ? section(`its tier is the first of ${formatRef(tiers.object)} that holds:`, describeTiers(tiers.plans))
      : []),
    ...section(
      "its metrics get the labels:",
      labels.map(([name, { object, labels }]) => `${name}: ${oneLine(labels.get(name) ?? "")} (${nameOf(object)})`),
    ),
  ];
}

function describeCounting({ servedBy, limits }: RequestTrace, decisions: Decisions): string[] {
  if (servedBy?.effectives.every(isAuth)) {
    return [`no limit counts it: no ${servedBy.effectives.length > 0 ? "rate limit " : ""}policy covers this rule`];
  }
  return Object.entries(TITLES).flatMap(([counts, title]) => {
    const lines = limits.flatMap((limit) => (limit.counts === counts ? describeDecision(limit, decisions) : []));
    return section(title, lines);
  });
}

function describeDoubts({ plan, servedBy }: RequestTrace): string[] {
  const limitPlans = servedBy?.byKind.filter(({ effective }) => effective && !isAuth(effective)) ?? [];
  return present([
    plan.frozen && `${plan.frozen.message}. These are what the policies mean, not what Sluice writes`,
    limitPlans.some(({ keepsLastGood, heldBy }) => keepsLastGood || heldBy) &&
      "this rule keeps its last good limits, which may differ from these",
  ]);
}

function describeDecision(decision: RequestDecision, decisions: Decisions): string[] {
  const { limit, outcome, values } = decision;
  const origin = `from ${formatRef(limit.source)}: ${outcome === "won" ? describeStatus(limit.source, decisions) : describeOutcome(decision)}`;
  return section(describeLimit(limit), [origin, ...values.map(describeValue)]);
}
