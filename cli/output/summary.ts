// What `sluice plan` prints unless it is asked for the objects.
import { podSchema } from "../../functions/admission/inspect.ts";
import {
  type Decisions,
  decideAuth,
  type GatewayPlan,
  guardedLimits,
  isAuth,
  type PathPlan,
} from "../../functions/data-plane/inspect.ts";
import { conditionOf } from "../../shared/api/conditions.ts";
import { kinds } from "../../shared/api/kinds.ts";
import { limitadorSpec } from "../../shared/api/kuadrant/limitador.ts";
import { formatRef, type KubeObject, nameOf } from "../../shared/api/object.ts";
import type { ListenerDecisions } from "../../shared/listener-policies/inspect.ts";
import { groupBy, indexBy, present, sortBy, unique } from "../../shared/util/collections.ts";
import { fieldAt, stringifyJson } from "../../shared/util/json.ts";
import type { Preview } from "../preview/preview.ts";
import { describeAuth } from "./auth.ts";
import { describeEntries, describeExtension } from "./explain/policy.ts";
import { gatesOn } from "./explain/workload.ts";
import { describeListeners } from "./listeners.ts";
import { routeSection } from "./rules.ts";
import { count, describeLimit, describeStatus, indented, section } from "./wording.ts";

export async function summaryOf(preview: Preview, decisions: Decisions): Promise<string[]> {
  const pods: string[] = [];
  for (const [workload, pod] of preview.pods) {
    pods.push(...section(formatRef(workload), [...(await gatesOn(preview, pod)), ...variablesOf(workload, pod)]));
  }
  const limitadors = (await preview.client.list(kinds.Limitador)) ?? [];
  const servers = limitadors.flatMap((one) => limitador(one, preview));
  const byRule = (linesOf: (plan: PathPlan) => string[]): string[] =>
    decisions.gateways.flatMap((plan) => routesOn(plan, linesOf));
  const hasAuth = decisions.snapshot.policies.some(isAuth);
  const sections = [
    section("Assumed", unique(preview.findings.assumptions)),
    section("Authentication", hasAuth ? byRule((plan) => describeAuth(decideAuth(plan))) : []),
    section("Limits", byRule(limitsOf)),
    section("Policies", [...policies(decisions), ...(await preview.listenerDecisions()).flatMap(listenerPolicies)]),
    section("Invalid", preview.findings.refused),
    section("Limitadors", servers),
    section("Pods", pods),
    [`Sluice would write ${count(await preview.changes(), "object")}. -o yaml prints them.`],
  ];
  return sections.filter((lines) => lines.length > 0).flatMap((lines, index) => (index > 0 ? ["", ...lines] : lines));
}

function routesOn({ gateway, paths, frozen }: GatewayPlan, linesOf: (plan: PathPlan) => string[]): string[] {
  const routes = [...groupBy(paths, ({ path }) => path.route).values()].flatMap((plans) =>
    routeSection(plans.map((plan) => ({ path: plan.path, content: linesOf(plan) }))),
  );
  const remark = frozen ? ", which is frozen: Sluice would not write these" : "";
  return section(formatRef(gateway.object) + remark, routes);
}

function limitsOf({ effectives }: PathPlan): string[] {
  const limits = effectives.flatMap(({ entries }) => guardedLimits(entries.values()));
  return limits.length > 0 ? limits.map((limit) => `${describeLimit(limit)} (${nameOf(limit.source)})`) : ["no limits"];
}

/** A policy that is on no route shows its rules here, since nothing else does. */
function policies(decisions: Decisions): string[] {
  const { snapshot, gateways, attachment } = decisions;
  const effectives = gateways.flatMap(({ paths }) => paths.flatMap((path) => path.effectives));
  const onRoutes = new Set(effectives.flatMap(({ outcomes }) => outcomes.map(({ policy }) => policy)));
  const onNoRoute = attachment.valid.filter((policy) => !onRoutes.has(policy));
  const byObject = indexBy(onNoRoute, ({ object }) => object);
  const all = [
    ...snapshot.policies,
    ...snapshot.planPolicies,
    ...snapshot.telemetryPolicies,
    ...snapshot.unservedPolicies,
  ];
  return sortBy(all, nameOf).flatMap((object) => {
    const policy = byObject.get(object);
    const lines = policy ? describeEntries(policy) : describeExtension(object, decisions);
    return [`${formatRef(object)}: ${describeStatus(object, decisions)}`, ...indented(lines)];
  });
}

function listenerPolicies(decisions: ListenerDecisions): string[] {
  return sortBy(decisions.policies, ({ object }) => nameOf(object)).flatMap(({ object }) => [
    `${formatRef(object)}: ${describeStatus(object)}`,
    ...indented(describeListeners(object, decisions)),
  ]);
}

function limitador(object: KubeObject, { objects }: Preview): string[] {
  const { limits = [] } = limitadorSpec.safeParse(object.spec).data ?? {};
  const ready = conditionOf(object, "Ready");
  const isUsers = !object.metadata.ownerReferences && objects.some((given) => formatRef(given) === formatRef(object));
  const lines = (isUsers ? limits : []).map(({ namespace, max_value, seconds, variables, conditions }) =>
    present([
      `${namespace}: ${max_value} per ${seconds}s`,
      variables.length > 0 && `for each ${variables.join(" and ")}`,
      conditions.length > 0 && `if ${conditions.join(" and ")}`,
    ]).join(", "),
  );
  const problem = ready?.status === "False" ? `, not ready: ${ready.message}` : "";
  return [`${formatRef(object)}: ${count(limits, "limit")}${problem}`, ...indented(lines)];
}

function variablesOf(workload: KubeObject, pod: KubeObject): string[] {
  const envOf = (holder: unknown): { name: string; value?: string; valueFrom?: unknown }[] =>
    podSchema.safeParse(holder).data?.spec.containers[0]?.env ?? [];
  const injected = envOf(pod).slice(envOf(fieldAt(workload, ["spec", "template"])).length);
  const lines = injected.map(({ name, value = "", valueFrom }) =>
    valueFrom ? `${name} from ${stringifyJson(valueFrom)}` : `${name}=${value}`,
  );
  return section("every container gets", lines);
}
