// Explains a route or a gateway: what is stored for each of its rules, and how the policies on them fare.
import { type Decisions, type RuleState, ruleStates } from "../../../functions/data-plane/inspect.ts";
import { formatRef, type KubeObject, nameOf } from "../../../shared/api/object.ts";
import { namedTarget, objectNode } from "../../../shared/gateway-api/attachment.ts";
import { groupBy, present } from "../../../shared/util/collections.ts";
import { describeAuth, describeCredentials } from "../auth.ts";
import { driftSection } from "../differences.ts";
import { policyJson, ruleJson } from "../json.ts";
import { routeSection } from "../rules.ts";
import { describeLimit, indented, section, statusLine } from "../wording.ts";
import type { Answer } from "./answer.ts";

/** `policies` are all of the cluster's, of any kind. */
export function explainTarget(
  decisions: Decisions,
  object: KubeObject,
  policies: KubeObject[],
  whyNotRunning?: string,
): Answer {
  const id = formatRef(object);
  const rules = ruleStates(decisions).filter(({ pathPlan }) => pathPlan.path.nodes.includes(id));
  const nodes = new Set([id, ...rules.flatMap(({ pathPlan }) => pathPlan.path.nodes)]);
  const applies = (target = ""): boolean => nodes.has(target) || objectNode(target) === id;
  const attached = policies.filter((policy) => applies(namedTarget(policy)));

  const linesOf = ({ stored: { auth, limits }, ...drift }: RuleState): string[] => [
    ...(auth ? [...describeAuth(auth), ...describeCredentials(auth)] : ["no authentication"]),
    ...(limits.length > 0
      ? limits.map((limit) => `${describeLimit(limit)} (${nameOf(limit.sources[0])})`)
      : ["no limits"]),
    ...driftSection(drift, whyNotRunning),
  ];
  const gateways = [...groupBy(rules, ({ plan }) => plan)].flatMap(([{ gateway, frozen }, onGateway]) => {
    const routes = [...groupBy(onGateway, ({ pathPlan }) => pathPlan.path.route).values()].flatMap((onRoute) =>
      routeSection(onRoute.map((rule) => ({ path: rule.pathPlan.path, content: linesOf(rule) }))),
    );
    const listeners = gateway.listeners.filter(
      (listener) => gateway.object === object || onGateway.some(({ pathPlan }) => pathPlan.path.listener === listener),
    );
    const listenerLines = listeners.map(
      ({ name, protocol, port, hostname }) => `listener ${name}: ${protocol} on port ${port}, for ${hostname}`,
    );
    return section(formatRef(gateway.object), present([frozen?.message, ...listenerLines, ...routes]));
  });
  const problem = [...decisions.graph.invalid].find(([invalid]) => formatRef(invalid) === id)?.[1];
  const unserved = object.kind.endsWith("Route") ? "no listener of any gateway takes it" : "no route is attached to it";
  const statuses = attached.map((policy) => statusLine(policy, decisions));
  return {
    lines: [
      ...(rules.length > 0 ? gateways : [id, ...indented([problem?.message ?? unserved])]),
      ...section("Policies", statuses),
    ],
    json: { subject: id, rules: rules.map(ruleJson), policies: attached.map(policyJson) },
  };
}
