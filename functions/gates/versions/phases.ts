// The phases of each kind of version, and the fields in which they are stored.
import type { CheckItem } from "../../../shared/api/keptn/versions.ts";
import type { Settings } from "../../../shared/runtime/settings.ts";
import { splitList, unique } from "../../../shared/util/collections.ts";
import { fieldAt } from "../../../shared/util/json.ts";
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

const WORKLOAD_DEPLOY: Phase = { name: "WorkloadDeploy", resultField: "deploymentStatus" };
const APP_DEPLOY: Phase = { name: "AppDeploy", resultField: "workloadOverallStatus" };

/** The phases of a workload version during which its pods stay gated. */
export const PRE_CHECK_PHASES = checkPhases("WorkloadPreDeploy", "pre");

const WORKLOAD_PHASES: Phase[] = [...PRE_CHECK_PHASES, WORKLOAD_DEPLOY, ...checkPhases("WorkloadPostDeploy", "post")];

export const APP_PHASES: Phase[] = [
  ...checkPhases("AppPreDeploy", "pre"),
  APP_DEPLOY,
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

export function deployPhaseOf(version: Version): Phase {
  return isWorkloadVersion(version) ? WORKLOAD_DEPLOY : APP_DEPLOY;
}

export function isPreCheck(phase: Phase): boolean {
  return phase.checks !== undefined && phase.checkType.startsWith("pre");
}

export function resultOf({ status }: Version, { resultField }: Phase): string {
  return String(fieldAt(status, [resultField]) ?? "Pending");
}

export function itemsOf({ status }: Version, { itemsField }: CheckPhase): CheckItem[] {
  const lists: Partial<Record<typeof itemsField, CheckItem[]>> = status ?? {};
  return lists[itemsField] ?? [];
}

/** The definitions that a spec or a pod names for one phase. */
export function checksIn(lists: CheckLists, { listField }: CheckPhase): string[] {
  return unique((lists[listField] ?? []).flatMap(splitList));
}

export function unpassedChecks(version: Version, phase: CheckPhase, lists: CheckLists): string[] {
  const passed = itemsOf(version, phase).flatMap((item) => (item.status === "Succeeded" ? item.definitionName : []));
  return checksIn(lists, phase).filter((definition) => !passed.includes(definition));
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
