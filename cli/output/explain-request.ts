import {
  type Decisions,
  type RequestDecision,
  type RequestTrace,
  traceRequest,
} from "../../functions/data-plane/inspect.ts";
import { formatRef } from "../../shared/api/object.ts";
import { type HttpRequest, hostnameOf } from "../../shared/gateway-api/matches.ts";
import { present } from "../../shared/util/collections.ts";
import { stringifyJson } from "../../shared/util/json.ts";
import { describeLimit, describeOutcome, describeStatus, oneLine, section } from "./wording.ts";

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
      ...describeCounting(trace, decisions),
    ]);
  });
}

function describeCounting({ plan, servedBy, limits }: RequestTrace, decisions: Decisions): string[] {
  if (!servedBy?.effectives.length) return ["no limit counts it: no policy covers this rule"];
  const sections = Object.entries(TITLES).flatMap(([counts, title]) => {
    const lines = limits.flatMap((limit) => (limit.counts === counts ? describeDecision(limit, decisions) : []));
    return section(title, lines);
  });
  return present([
    ...sections,
    plan.frozen && `${plan.frozen.message}. These are what the policies mean, not what Sluice writes`,
    servedBy.byKind.some(({ keepsLastGood, heldBy }) => keepsLastGood || heldBy) &&
      "this rule keeps its last good limits, which may differ from these",
  ]);
}

function describeDecision(decision: RequestDecision, decisions: Decisions): string[] {
  const { limit, outcome, values } = decision;
  const origin = `from ${formatRef(limit.source)}: ${outcome === "won" ? describeStatus(limit.source, decisions) : describeOutcome(decision)}`;
  const told = (value: unknown): string =>
    value === undefined ? "cannot be told from this request" : `is ${stringifyJson(value)}`;
  const remarks = values.map(({ expression, value }) => `${oneLine(expression)} ${told(value)}`);
  return section(describeLimit(limit), [origin, ...remarks]);
}
