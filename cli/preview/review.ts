// What is wrong with the user's objects, once the functions have settled.

<<<<<<< HEAD

import { ineffectiveLimits, unloadableLimits } from "../../functions/limitador/limit-checks.ts";

=======

import { type Decisions, reviewPoliciesAndRoutes } from "../../functions/data-plane/inspect.ts";
import { checksOf } from "../../functions/gates/advice.ts";
import { reviewLimits } from "../../functions/limitador/inspect.ts";

>>>>>>> main

import { type Condition, conditionsOf } from "../../shared/api/conditions.ts";
import { kinds } from "../../shared/api/kinds.ts";
import { limitadorSpec } from "../../shared/api/kuadrant/limitador.ts";
import { policySpec } from "../../shared/api/kuadrant/rate-limit-policy.ts";
import { formatRef, type KubeObject } from "../../shared/api/object.ts";
import type { Route } from "../../shared/gateway-api/graph.ts";
import { fieldAt } from "../../shared/util/json.ts";
import type { Findings } from "../manifests/findings.ts";
import type { Preview } from "./preview.ts";
import { reviewWorkload } from "./workloads.ts";

export async function review(preview: Preview, decisions: Decisions): Promise<void> {
  const { findings } = preview;
  for (const message of preview.errors()) findings.add({ severity: "error", message });
<<<<<<< HEAD
  const authPolicies = snapshot.foreignPolicies.filter(({ kind }) =>
    [kinds.AuthPolicy.kind, kinds.OIDCPolicy.kind].includes(kind),
  );
  for (const given of preview.objects) {
    const object = await client.get(given);
    if (!object) continue;
    if (object.kind.endsWith(kinds.RateLimitPolicy.kind)) reviewPolicy(object, authPolicies, findings);
    if (object.kind === kinds.Limitador.kind) reviewLimitador(given, object, findings);
    if (object.kind === kinds.Kuadrant.kind) reportFailures(object, conditionsOf(object), findings);
  }
  for (const route of graph.routes.filter(({ object }) => findings.originOf(object))) reviewRoute(route, findings);
  for (const [workload, pod] of preview.pods) {
    for (const { object, severity, message, field } of await reviewWorkload(preview, workload, pod))
      findings.about(object, severity, message, [...field]);
  }
}

function reportFailures(object: KubeObject, conditions: Condition[], findings: Findings): void {
  for (const { status, reason = "", message = "" } of conditions) {
    const isError = INVALID_REASONS.includes(reason) || message.includes("over the limit of");
    if (status === "False") findings.about(object, isError ? "error" : "warning", `${reason}: ${message}`);
  }
}

function reviewPolicy(policy: KubeObject, authPolicies: KubeObject[], findings: Findings): void {
  const spec = policySpec.safeParse(policy.spec).data;
  const advice = spec ? adviceOn(spec, authPolicies) : [];
  for (const { severity, message } of advice) findings.about(policy, severity, message);
  // The policy that holds a bad expression has been told of it, field by field.
  const isTold = ({ reason, message }: Condition): boolean =>
    reason === "InvalidCelExpression" && advice.length > 0 && Boolean(message?.includes(`${formatRef(policy)} `));
  reportFailures(
    policy,
    conditionsOf(policy).filter((condition) => !isTold(condition)),
    findings,
  );
}

function reviewLimitador(given: KubeObject, stored: KubeObject, findings: Findings): void {
  const { limits = [] } = limitadorSpec.parse(given.spec);
  const unloadable = unloadableLimits(given, limits);
  for (const problem of unloadable) findings.about(given, "error", problem.message);
  if (unloadable.length > 0) return;
  for (const problem of ineffectiveLimits(given, limits)) findings.about(given, "warning", problem.message);
  reportFailures(
    stored,
    conditionsOf(stored).filter(({ type }) => type !== "LimitsEffective" && type !== "LimitsLoaded"),
    findings,
  );
}

/** A preview accepts every route, so the commonest reason that a real gateway does not is worth a word. */
function reviewRoute({ object, parents }: Route, findings: Findings): void {
  const isAdmitted = ({ gateway, listener }: Route["parents"][number]): boolean => {
    const from = fieldAt(listener, ["allowedRoutes", "namespaces", "from"]) ?? "Same";
    return from !== "Same" || gateway.object.metadata.namespace === object.metadata.namespace;
  };
  const [first] = parents;
  if (first && !parents.some(isAdmitted)) {
    const advice = `${formatRef(first.gateway.object)} admits only routes of its own namespace: set its listener's allowedRoutes`;
    findings.about(object, "warning", `spec.parentRefs: ${advice}`);
=======

  const isUsers = (object: Ref): boolean => findings.originOf(object) !== undefined;
  const reviewed = [
    ...reviewPoliciesAndRoutes(decisions, isUsers),
    ...preview.objects.filter(({ kind }) => kind === kinds.Limitador.kind).flatMap(reviewLimits),
  ];
  // A condition adds nothing if the review has already named the field that causes it.
  const idOf = ({ object, field }: Problem): string => `${formatRef(object)} ${formatField(field)}`;
  const named = new Set(reviewed.map(idOf));
  const reported = preview.problems().filter((problem) => isUsers(problem.object) && !named.has(idOf(problem)));
  for (const problem of [...reviewed, ...reported]) findings.report(problem);
  for (const [workload, pod] of preview.pods) await reviewWorkload(preview, workload, pod);
}

async function reviewWorkload(preview: Preview, workload: KubeObject, pod: KubeObject): Promise<void> {
  const { findings } = preview;
  const annotations = ["spec", "template", "metadata", "annotations"];
  if (!pod.metadata.annotations?.[GATED]) {
    const needs =
      "a namespace annotated keptn.sh/lifecycle-toolkit: enabled, and keptn.sh/workload or app.kubernetes.io/name";
    if (asksForChecks(workload))
      findings.about(workload, "warning", `its pods are not gated. That takes ${needs}`, annotations);
    return;
  }
  const { checks = [] } = (await preview.ask(pod.metadata.namespace ?? "", (world) => checksOf(world, pod))) ?? {};
  for (const { label, context, problems } of checks) {
    for (const problem of problems)
      findings.about(context ?? workload, "warning", `${label}: ${problem}`, context ? ["spec"] : annotations);
  }
  const hasOwnChecks = checks.some(({ context }) => !context);
  if (
    !hasOwnChecks &&
    Object.keys({ ...workload.metadata.annotations }).some((key) => /^keptn\.sh\/.*-deployment-/.test(key))
  ) {
    findings.about(
      workload,
      "warning",
      "metadata.annotations: these checks are ignored, since the pod template names a workload itself",
    );
>>>>>>> main
  }
}
