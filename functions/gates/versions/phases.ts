// The phases of each kind of version, and the fields in which they are stored.
import { type CheckKind, evaluations, tasks } from "../checks/kinds.ts";
import { isWorkloadVersion, type Version } from "../objects.ts";

type When = "pre" | "post";

export interface CheckPhase {
  name: string;
  resultField: string;
  checks: CheckKind;
  checkType: string;
  /** The field of the spec that names the definitions. */
  listField: `${When}Deployment${"Tasks" | "Evaluations"}` | "promotionTasks";
  /** The field of the status that has an item for each check. */
  itemsField: `${When}Deployment${"" | "Evaluation"}TaskStatus` | "promotionTaskStatus";
}

/** The one phase without checks is the deployment. */
export type Phase = CheckPhase | { name: string; resultField: string; checks?: undefined };

export const PROMOTION: Phase = {
  name: "PromotionTasks",
  resultField: "promotionStatus",
  checks: tasks,
  checkType: "promotion",
  listField: "promotionTasks",
  itemsField: "promotionTaskStatus",
};

export function levelOf(version: Version): "Workload" | "App" {
  return isWorkloadVersion(version) ? "Workload" : "App";
}

export function phasesOf(version: Version): Phase[] {
  const level = levelOf(version);
  return [
    ...checkPhases(`${level}PreDeploy`, "pre"),
    { name: `${level}Deploy`, resultField: level === "App" ? "workloadOverallStatus" : "deploymentStatus" },
    ...checkPhases(`${level}PostDeploy`, "post"),
    ...(level === "App" ? [PROMOTION] : []),
  ];
}

function checkPhases(prefix: string, when: When): CheckPhase[] {
  return [
    {
      name: `${prefix}Tasks`,
      resultField: `${when}DeploymentStatus`,
      checks: tasks,
      checkType: when,
      listField: `${when}DeploymentTasks`,
      itemsField: `${when}DeploymentTaskStatus`,
    },
    {
      name: `${prefix}Evaluations`,
      resultField: `${when}DeploymentEvaluationStatus`,
      checks: evaluations,
      checkType: `${when}-eval`,
      listField: `${when}DeploymentEvaluations`,
      itemsField: `${when}DeploymentEvaluationTaskStatus`,
    },
  ];
}
