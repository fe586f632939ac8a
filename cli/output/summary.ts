// What `sluice plan` prints unless it is asked for the objects.

import { podSchema } from "../../functions/admission/inspect.ts";
import {
  type Decisions,
  effectivesOf,
  extensionsIn,
  type GatewayPlan,
  isAuth,
  type PathPlan,
} from "../../functions/data-plane/inspect.ts";
import { decideFlags } from "../../functions/flags/inspect.ts";
import { checksOf, type DeclaredCheck, type Source, waitsOf } from "../../functions/gates/inspect.ts";
import { conditionOf } from "../../shared/api/conditions.ts";
import { GATED } from "../../shared/api/keptn/keys.ts";
import { kinds } from "../../shared/api/kinds.ts";
import { limitadorSpec } from "../../shared/api/kuadrant/limitador.ts";
import { formatRef, type KubeObject, nameOf } from "../../shared/api/object.ts";
import type { ListenerDecisions } from "../../shared/listener-policies/inspect.ts";
import { groupBy, indexBy, present, sortBy, unique } from "../../shared/util/collections.ts";
import { fieldAt, listAt, stringifyJson } from "../../shared/util/json.ts";
import type { Preview } from "../preview/preview.ts";
import { describePlannedAuth } from "./auth.ts";
import { GATE_REMOVED, waitLines } from "./explain/workload.ts";
import { explainFlags } from "./flags.ts";
import { explainListeners } from "./listeners.ts";
import { describeEntries, describeExtension } from "./policies.ts";
import { routeSection } from "./rules.ts";
import { count, describeLimit, indented, section, statusLine } from "./wording.ts";

export async function summaryOf(preview: Preview, decisions: Decisions): Promise<string[]> {
  const pods: string[] = [];
  for (const [workload, pod] of preview.pods) {
    pods.push(...section(formatRef(workload), [...(await gatesOn(preview, pod)), ...variablesOf(workload, pod)]));
  }
  const limitadors = (await preview.client.list(kinds.Limitador)) ?? [];
  const servers = limitadors.flatMap((one) => limitador(one, preview));
  const byRule = (linesOf: (plan: PathPlan, gateway: GatewayPlan) => string[]): string[] =>
    decisions.gateways.flatMap(({ target }) => routesOn(target, linesOf));
  const hasAuth = decisions.snapshot.policies.some(isAuth);
  const sections = [
    section("Assumed", unique(preview.findings.assumptions)),
    section("Authentication", hasAuth ? byRule(describePlannedAuth) : []),
    section("Limits", byRule(limitsOf)),
    section("Policies", [...policies(decisions), ...(await preview.listenerDecisions()).flatMap(listenerPolicies)]),
    section("Invalid", preview.findings.refused),
    section("Limitadors", servers),
    section(
      "Flags",
      (await decideFlags(preview.client, preview.settings)).flatMap((one) => explainFlags(one, preview.settings).lines),
    ),
    section("Pods", pods),
    [`Sluice would write ${count(await preview.changes(), "object")}. -o yaml prints them.`],
  ];
  return sections.filter((lines) => lines.length > 0).flatMap((lines, index) => (index > 0 ? ["", ...lines] : lines));
}

function routesOn(gatewayPlan: GatewayPlan, linesOf: (plan: PathPlan, gateway: GatewayPlan) => string[]): string[] {
  const { gateway, paths, frozen } = gatewayPlan;
  const routes = [...groupBy(paths, ({ path }) => path.route).values()].flatMap((plans) =>
    routeSection(plans.map((plan) => ({ path: plan.path, content: linesOf(plan, gatewayPlan) }))),
  );
  const remark = frozen ? ", which is frozen: Sluice would not write these" : "";
  return section(formatRef(gateway.object) + remark, routes);
}

function limitsOf({ policies }: PathPlan, { frozen }: GatewayPlan): string[] {
  const lines = policies.flatMap(({ asked, given, isLastGood }) => {
    const called = new Set(given.limits);
    return asked.limits.map((limit) => {
      const line = `${describeLimit(limit)} (${nameOf(limit.sources[0])})`;
      if (isLastGood && !called.has(limit)) return `${line}, not written: the rule keeps its last good limits`;
      // The title of a frozen gateway says so for all its limits.
      return frozen || called.has(limit) ? line : `${line}, not written: see the policy's status`;
    });
  });
  return lines.length > 0 ? lines : ["no limits"];
}

/** A policy that is on no route shows its rules here, since nothing else does. */
function policies(decisions: Decisions): string[] {
  const { snapshot, gateways, attachment } = decisions;
  const effectives = gateways.flatMap(({ target }) => target.paths.flatMap(effectivesOf));
  const onRoutes = new Set(effectives.flatMap(({ outcomes }) => outcomes.map(({ policy }) => policy)));
  const onNoRoute = attachment.valid.filter((policy) => !onRoutes.has(policy));
  const byObject = indexBy(onNoRoute, ({ object }) => object);
  return sortBy([...snapshot.policies, ...extensionsIn(snapshot)], nameOf).flatMap((object) => {
    const policy = byObject.get(object);
    const lines = policy ? describeEntries(policy) : describeExtension(object, decisions);
    return [statusLine(object, decisions), ...indented(lines)];
  });
}

function listenerPolicies(decisions: ListenerDecisions): string[] {
  return sortBy(decisions.policies, ({ object }) => nameOf(object)).flatMap(
    ({ object }) => explainListeners(object, decisions).lines,
  );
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
  const hasSidecar =
    listAt(pod.spec, ["initContainers"]).length >
    listAt(workload, ["spec", "template", "spec", "initContainers"]).length;
  return present([hasSidecar && "it gets a flagd sidecar", ...section("every container gets", lines)]);
}

/** The checks that a new pod would get. */
async function gatesOn(source: Source, pod: KubeObject): Promise<string[]> {
  const declared = pod.metadata.annotations?.[GATED] && (await checksOf(source, pod));
  if (!declared) return [];
  const describe = (check: DeclaredCheck): string =>
    `${check.context ? "the app's " : ""}${check.type} ${check.definition}`;
  const listed = (holds: boolean): string[] =>
    declared.checks.filter((check) => check.holdsPods === holds).map(describe);
  const before = listed(true).join(", ");
  const after = listed(false).join(", ");
  const current = (await source.client.get(pod)) ?? pod;
  const gated = `version ${declared.version} of ${declared.workloadName} is gated`;
  if (!before && current.metadata.annotations?.[GATE_REMOVED] === undefined) {
    const reasons = (await waitsOf(source, [current])).flatMap((group) => waitLines(group, pod.metadata.namespace));
    return [`${gated}, with no checks before it`, ...reasons];
  }
  return present([
    before ? `${gated} until these pass: ${before}` : `${gated}, and released at once: it has no checks before it`,
    after !== "" && `checked afterwards by: ${after}`,
  ]);
}
