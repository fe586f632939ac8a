// The Keptn objects as this function reads them, and what their statuses mean.
import type * as checks from "../../shared/api/keptn/checks.ts";
import type * as evaluations from "../../shared/api/keptn/evaluations.ts";
import type * as versions from "../../shared/api/keptn/versions.ts";
import type { ObjectOf } from "../../shared/api/parse.ts";

/** Marks a KeptnWorkload whose only version was withdrawn before it was deployed. Generated apps leave it out. */
export const WITHDRAWN = "sluice/withdrawn";

/** On a KeptnWorkloadVersion: the field manager that had last edited its workload. */
export const CHANGED_BY = "sluice/changed-by";

export type Workload = ObjectOf<typeof versions.keptnWorkload>;
export type WorkloadVersion = ObjectOf<typeof versions.keptnWorkloadVersion>;
export type App = ObjectOf<typeof versions.keptnApp>;
export type AppVersion = ObjectOf<typeof versions.keptnAppVersion>;
export type Version = WorkloadVersion | AppVersion;
export type Task = ObjectOf<typeof checks.keptnTask>;
export type TaskDefinition = ObjectOf<typeof checks.keptnTaskDefinition>;
export type Evaluation = ObjectOf<typeof evaluations.keptnEvaluation>;
export type EvaluationDefinition = ObjectOf<typeof evaluations.keptnEvaluationDefinition>;

export type Result = "Pending" | "Progressing" | "Succeeded" | "Warning" | "Failed" | "Deprecated";

export type VersionId = { app: string; workloadName: string; version: string };

export function isWorkloadVersion(version: Version): version is WorkloadVersion {
  return "workloadName" in version.spec;
}

/** A KeptnWorkload that was made for pods belongs to their owners. */
export function isHandWritten({ object }: Workload): boolean {
  return !object.metadata.ownerReferences?.length;
}

/** The version that a workload is at. */
export function versionIdOf({ name, spec }: Workload): versions.WorkloadSpec & VersionId {
  return { ...spec, workloadName: name };
}

/** The key of a version in an index. */
export function versionKey({ app, workloadName, version }: VersionId): string {
  return JSON.stringify([app, workloadName, version]);
}

export function keyOfWorkloadVersion({ spec }: WorkloadVersion): string {
  return versionKey(spec);
}

export function appOf({ spec }: Workload | Version): string {
  return "app" in spec ? spec.app : spec.appName;
}

/** A phase ends with `Warning` if a check failed and the KeptnConfig says not to block. */
export function hasPassed(phaseResult: unknown): boolean {
  return phaseResult === "Succeeded" || phaseResult === "Warning";
}

/** Takes the result of a check, or of a whole version. */
export function isFinished(result: string | undefined): boolean {
  return result === "Succeeded" || result === "Failed" || result === "Deprecated";
}

export function isRunning({ status }: Task): boolean {
  return !isFinished(status?.status);
}

/** Whether a workload version's pods, or an app version's workloads, may go ahead. */
export function hasPassedPreChecks(version: Version | undefined): boolean {
  return hasPassed(version?.status?.preDeploymentStatus) && hasPassed(version?.status?.preDeploymentEvaluationStatus);
}

export function combined(results: string[]): Result {
  if (results.includes("Failed") || results.includes("Deprecated")) return "Failed";
  if (results.includes("Progressing")) return "Progressing";
  return results.every((result) => result === "Succeeded") ? "Succeeded" : "Pending";
}
