// The kinds, labels and names that this function's watches share with its planners. The watcher loads this file.

import { kinds } from "../../shared/api/kinds.ts";
import type { Settings } from "../../shared/runtime/settings.ts";

const USUAL_KEPTN_NAMESPACE = "keptn-system";

/** Selects the pods that can have a gate. */
export const UNSCHEDULED = { "spec.nodeName": "" };

/** Marks the Jobs and ConfigMaps that Sluice makes for tasks, so that it need not list the others. */
export const TASK_LABEL = { "sluice/task": "true" };

const { KeptnWorkload, KeptnWorkloadVersion, KeptnApp, KeptnAppVersion, KeptnTask, KeptnEvaluation } = kinds;

/** The Keptn kinds that this function creates. */
export const MADE_KINDS = [KeptnWorkload, KeptnWorkloadVersion, KeptnApp, KeptnAppVersion, KeptnTask, KeptnEvaluation];

/** The platform's namespaces, whose KeptnConfig and KeptnMetrics serve every team. The first also has the shared definitions. */
export function keptnNamespaces({
  SLUICE_KEPTN_NAMESPACE: chosen,
  POD_NAMESPACE: own,
}: Settings): [string, ...string[]] {
  return chosen ? [chosen] : [own ?? USUAL_KEPTN_NAMESPACE, USUAL_KEPTN_NAMESPACE];
}
