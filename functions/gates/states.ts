import type { keptnEvaluation, keptnTask, keptnTaskDefinition } from "../../shared/api/keptn/checks.ts";
import type {
  keptnApp,
  keptnAppVersion,
  keptnWorkload,
  keptnWorkloadVersion,
} from "../../shared/api/keptn/versions.ts";
import type { ObjectOf } from "../../shared/api/parse.ts";

export type Workload = ObjectOf<typeof keptnWorkload>;
export type WorkloadVersion = ObjectOf<typeof keptnWorkloadVersion>;
export type App = ObjectOf<typeof keptnApp>;
export type AppVersion = ObjectOf<typeof keptnAppVersion>;
export type Version = WorkloadVersion | AppVersion;
export type Task = ObjectOf<typeof keptnTask>;
export type TaskDefinition = ObjectOf<typeof keptnTaskDefinition>;
export type Evaluation = ObjectOf<typeof keptnEvaluation>;

export type State = "Pending" | "Progressing" | "Succeeded" | "Warning" | "Failed" | "Deprecated";

/** Of a phase. `Warning` is a failure that was told not to block. */
export function hasPassed(state: unknown): boolean {
  return state === "Succeeded" || state === "Warning";
}

/** Of a check, or of a whole version. */
export function isFinished(state: string | undefined): boolean {
  return state === "Succeeded" || state === "Failed" || state === "Deprecated";
}

/** The verdict that lets pods, or an app's workloads, go ahead. */
export function hasPassedPreChecks({ status }: Version): boolean {
  return hasPassed(status?.preDeploymentStatus) && hasPassed(status?.preDeploymentEvaluationStatus);
}

export function combined(states: string[]): State {
  if (states.includes("Failed") || states.includes("Deprecated")) return "Failed";
  if (states.includes("Progressing")) return "Progressing";
  return states.every((state) => state === "Succeeded") ? "Succeeded" : "Pending";
}
