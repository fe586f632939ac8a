// What is wrong with the user's objects, once the functions have settled.

import { type Decisions, reviewPoliciesAndRoutes } from "../../functions/data-plane/inspect.ts";
import { reviewLimits } from "../../functions/limitador/inspect.ts";
import { checksOf } from "../../functions/gates/advice.ts";
import { type Condition, conditionsOf } from "../../shared/api/conditions.ts";
import { GATED } from "../../shared/api/keptn/keys.ts";
import { kinds } from "../../shared/api/kinds.ts";
import { limitadorSpec } from "../../shared/api/kuadrant/limitador.ts";
import { policySpec } from "../../shared/api/kuadrant/rate-limit-policy.ts";
import { formatRef, type KubeObject } from "../../shared/api/object.ts";
import type { Route } from "../../shared/gateway-api/graph.ts";
import { fieldAt } from "../../shared/util/json.ts";
import type { Findings } from "../manifests/findings.ts";
import { asksForChecks } from "./pods.ts";
import type { Preview } from "./preview.ts";

export async function review(preview: Preview, decisions: Decisions): Promise<void> {
  const { findings } = preview;
  for (const message of preview.errors()) findings.add({ severity: "error", message });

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
  }
}
