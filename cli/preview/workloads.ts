// What a preview learns from `gates` about the user's workloads.
import { checksOf, type DeclaredCheck, discoveryMs, type Source } from "../../functions/gates/inspect.ts";
import { GATED } from "../../shared/api/keptn/keys.ts";
import { kinds } from "../../shared/api/kinds.ts";
import type { KubeObject } from "../../shared/api/object.ts";
import { fieldProblem, newProblem, type Problem } from "../../shared/api/problem.ts";
import { asksForChecks } from "./pods.ts";

const TEMPLATE_ANNOTATIONS = ["spec", "template", "metadata", "annotations"];

/** The time at which apps have stopped waiting for their other workloads, or undefined if none is waiting. */
export async function endOfDiscovery(source: Source): Promise<Date | undefined> {
  const requests = await source.client.list(kinds.KeptnAppCreationRequest);
  return requests?.length ? new Date(source.now.getTime() + (await discoveryMs(source))) : undefined;
}

/** Such as `task migrate`. */
export function describeCheck({ type, definition }: DeclaredCheck): string {
  return `${type} ${definition}`;
}

/** Warns of checks that would be ignored or could not run. Each problem points at the field that names the check. */
export async function reviewWorkload(source: Source, workload: KubeObject, pod: KubeObject): Promise<Problem[]> {
  if (!pod.metadata.annotations?.[GATED]) {
    const message =
      "its pods are not gated. That takes a namespace annotated keptn.sh/lifecycle-toolkit: enabled, and keptn.sh/workload or app.kubernetes.io/name";
    const problem = newProblem(workload, "NotGated", message, { field: TEMPLATE_ANNOTATIONS, severity: "warning" });
    return asksForChecks(workload) ? [problem] : [];
  }
  const { checks = [] } = (await checksOf(source, pod)) ?? {};
  const problems = checks.flatMap((check) =>
    check.problems.map((cause) =>
      newProblem(check.context ?? workload, cause.code, `${describeCheck(check)}: ${cause.message}`, {
        field: check.context ? ["spec"] : TEMPLATE_ANNOTATIONS,
        severity: "warning",
        cause,
      }),
    ),
  );
  const namesChecks = Object.keys({ ...workload.metadata.annotations }).some((key) =>
    /^keptn\.sh\/.*-deployment-/.test(key),
  );
  if (!namesChecks || checks.some(({ context }) => !context)) return problems;
  const text = "these checks are ignored, since the pod template names a workload itself";
  return [...problems, fieldProblem(workload, ["metadata", "annotations"], "ChecksIgnored", text, "warning")];
}
