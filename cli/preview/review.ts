// What is wrong with the user's objects, once the functions have settled.

import {
  type Decisions,
  defaultDenials,
  OVERRIDDEN,
  reviewPoliciesAndRoutes,
  unseenApiKeys,
} from "../../functions/data-plane/inspect.ts";
import { checksOf } from "../../functions/gates/inspect.ts";
import { reviewLimits } from "../../functions/limitador/inspect.ts";
import { metricsProblem } from "../../functions/metrics/inspect.ts";
import { GATED } from "../../shared/api/keptn/keys.ts";
import { kinds } from "../../shared/api/kinds.ts";
import { formatRef, type KubeObject, type Ref } from "../../shared/api/object.ts";
import { fieldWarning, newProblem, type Problem } from "../../shared/api/problem.ts";
import { NO_ROUTES } from "../../shared/gateway-api/policy-status.ts";
import { isChosen, type Settings } from "../../shared/runtime/settings.ts";
import { formatField } from "../../shared/util/format.ts";
import { isAccepted } from "../manifests/config.ts";
import { describeRemoval } from "../output/wording.ts";
import { asksForChecks } from "./pods.ts";
import type { Preview } from "./preview.ts";

export async function review(
  preview: Preview,
  decisions: Decisions,
  isReported = (_problem: Problem): boolean => true,
): Promise<void> {
  const { findings } = preview;
  for (const message of preview.errors()) findings.add({ severity: "error", message });

  const isUsers = (object: Ref): boolean => findings.originOf(object) !== undefined;
  const reviewed = [
    ...reviewPoliciesAndRoutes(decisions, isUsers),
    ...unseenApiKeys(
      decisions,
      preview.objects.filter(({ kind }) => kind === kinds.Secret.kind),
    ),
    ...preview.objects.filter(({ kind }) => kind === kinds.Limitador.kind).flatMap(reviewLimits),
    ...preview.objects.flatMap((object) => reviewMetrics(object, preview.settings)),
  ];
  // A condition adds nothing if the review has already named the field that causes it.
  const idOf = ({ object, field }: Problem): string => `${formatRef(object)} ${formatField(field)}`;
  const named = new Set(reviewed.map(idOf));
  const reported = preview.problems().filter((problem) => isUsers(problem.object) && !named.has(idOf(problem)));
  // A default that denies everything is meant to be replaced on each route.
  const denials = new Set([...defaultDenials(decisions)].map(formatRef));
  const isMeant = ({ object, code, message }: Problem): boolean =>
    denials.has(formatRef(object)) && (code === OVERRIDDEN || message.endsWith(NO_ROUTES));
  for (const problem of [...reviewed, ...reported])
    if (isReported(problem) && !isMeant(problem)) findings.report(problem);
  for (const [workload, pod] of preview.pods)
    for (const problem of await reviewWorkload(preview, workload, pod)) findings.report(problem);
  const { config } = preview;
  if (config) findings.dropIf((finding) => isAccepted(finding, config));
}

/** Warns of each Certificate or DNSRecord that the files make Sluice delete or replace. */
export function reviewRemovals({ findings, removals }: Preview): void {
  for (const removal of removals) findings.at(findings.originOf(removal.object), "warning", describeRemoval(removal));
}

/** Only a warning, since the settings of the cluster's Sluice may differ from those of this command. */
function reviewMetrics(object: KubeObject, settings: Settings): Problem[] {
  const problem = isChosen(settings, "metrics") && metricsProblem(object, settings);
  return problem ? [{ ...problem, severity: "warning" }] : [];
}

const TEMPLATE_ANNOTATIONS = ["spec", "template", "metadata", "annotations"];

/** Warns of checks that would be ignored or could not run. Each problem points at the field that names the check. */
async function reviewWorkload(source: Preview, workload: KubeObject, pod: KubeObject): Promise<Problem[]> {
  if (!pod.metadata.annotations?.[GATED]) {
    const message =
      "its pods are not gated. That takes a namespace annotated keptn.sh/lifecycle-toolkit: enabled, and keptn.sh/workload or app.kubernetes.io/name";
    const problem = newProblem(workload, "NotGated", message, { field: TEMPLATE_ANNOTATIONS, severity: "warning" });
    return asksForChecks(workload) ? [problem] : [];
  }
  const { checks = [] } = (await checksOf(source, pod)) ?? {};
  const problems = checks.flatMap(({ type, definition, context, problems }) => {
    const more = { field: context ? ["spec"] : TEMPLATE_ANNOTATIONS, severity: "warning" } as const;
    return problems.map((cause) =>
      newProblem(context ?? workload, cause.code, `${type} ${definition}: ${cause.message}`, { ...more, cause }),
    );
  });
  const keys = Object.keys(workload.metadata.annotations ?? {});
  const namesChecks = keys.some((key) => /^keptn\.sh\/.*-deployment-/.test(key));
  if (!namesChecks || checks.some(({ context }) => !context)) return problems;
  const text = "these checks are ignored, since the pod template names a workload itself";
  return [...problems, fieldWarning(workload, ["metadata", "annotations"], "ChecksIgnored", text)];
}
