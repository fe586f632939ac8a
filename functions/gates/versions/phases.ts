// The phases of each kind of version, and the fields in which they are stored.
import type { Settings } from "../../../shared/runtime/settings.ts";
import { type CheckKind, evaluations, tasks } from "../checks/kinds.ts";
import { isWorkloadVersion, type Version } from "../objects.ts";

type When = "pre" | "post";

export interface CheckPhase {
  name: string;
  resultField: string;
  checks: CheckKind;
  checkType: When | `${When}-eval` | "promotion";
  /** The field of the spec that names the definitions. */
  listField: `${When}Deployment${"Tasks" | "Evaluations"}` | "promotionTasks";
  /** The field of the status that has an item for each check. */
  itemsField: `${When}Deployment${"" | "Evaluation"}TaskStatus` | "promotionTaskStatus";
}

/** The lists of definitions in a version's spec, or in what the spec is copied from. */
export type CheckLists = Partial<Record<CheckPhase["listField"], string[]>>;

/** The one phase without checks is the deployment. */
export type Phase = CheckPhase | { name: string; resultField: string; checks?: undefined };

const WORKLOAD_PHASES: Phase[] = [
  ...checkPhases("WorkloadPreDeploy", "pre"),
  { name: "WorkloadDeploy", resultField: "deploymentStatus" },
  ...checkPhases("WorkloadPostDeploy", "post"),
];

export const APP_PHASES: Phase[] = [
  ...checkPhases("AppPreDeploy", "pre"),
  { name: "AppDeploy", resultField: "workloadOverallStatus" },
  ...checkPhases("AppPostDeploy", "post"),
  {
    name: "PromotionTasks",
    resultField: "promotionStatus",
    checks: tasks,
    checkType: "promotion",
    listField: "promotionTasks",
    itemsField: "promotionTaskStatus",
  },
];

export function phasesOf(version: Version): Phase[] {
  return isWorkloadVersion(version) ? WORKLOAD_PHASES : APP_PHASES;
}

/** A phase that is switched off stays pending. */
export function isEnabled(phase: Phase, settings: Settings): boolean {
  return phase.name !== "PromotionTasks" || settings.PROMOTION_TASKS_ENABLED;
}

/** Keptn's status fields for tasks have no word for their type, and those for evaluations have `Evaluation`. */
function checkPhases(prefix: string, when: When): CheckPhase[] {
  const types: ("" | "Evaluation")[] = ["", "Evaluation"];
  return types.map((type) => ({
    name: `${prefix}${type || "Task"}s`,
    resultField: `${when}Deployment${type}Status`,
    checks: type ? evaluations : tasks,
    checkType: type ? `${when}-eval` : when,
    listField: `${when}Deployment${type || "Task"}s`,
    itemsField: `${when}Deployment${type}TaskStatus`,
  }));
}
