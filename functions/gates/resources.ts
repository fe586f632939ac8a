// The kinds, labels and names that this function's watches share with its planners. The watcher loads this file.
import { kinds } from "../../shared/api/kinds.ts";

export const USUAL_KEPTN_NAMESPACE = "keptn-system";

/** Selects the pods that can have a gate. */
export const UNSCHEDULED = { "spec.nodeName": "" };

/** Marks the Jobs and ConfigMaps that Sluice makes for tasks, so that it need not list the others. */
export const TASK_LABEL = { "sluice/task": "true" };

const { KeptnWorkload, KeptnWorkloadVersion, KeptnApp, KeptnAppVersion, KeptnTask, KeptnEvaluation } = kinds;

/** The Keptn kinds that this function creates. */
export const MADE_KINDS = [KeptnWorkload, KeptnWorkloadVersion, KeptnApp, KeptnAppVersion, KeptnTask, KeptnEvaluation];
