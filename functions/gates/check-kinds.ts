// Tasks and evaluations, as a phase sees them.
import {
  keptnEvaluation,
  keptnEvaluationDefinition,
  keptnTask,
  keptnTaskDefinition,
  type TaskContext,
} from "../../shared/api/keptn/checks.ts";
import type { Kind } from "../../shared/api/kinds.ts";
import { formatRef, type KubeObject, type Metadata } from "../../shared/api/object.ts";
import type { Parsed } from "../../shared/api/parse.ts";
import { present } from "../../shared/util/collections.ts";
import type { JsonRecord } from "../../shared/util/json.ts";
import { durationMs, formatDuration, notADuration } from "./durations.ts";
import { byController, type World } from "./world.ts";

const DEFAULT_ATTEMPTS = 10;

export interface Check {
  object: KubeObject;
  type: string | undefined;
  definition: string;
  state: string;
  /** Where to look, and what was seen. */
  remarks: string[];
  job?: string;
}

/** Whose check it is. */
export type Subject = Required<Omit<TaskContext, "taskType" | "metadata">> & Pick<TaskContext, "metadata">;

export interface CheckKind {
  kind: Kind;
  ownedBy(world: World, version: KubeObject): Check[];
  draft(
    world: World,
    definition: string,
    checkType: string,
    subject: Subject,
  ): Parsed<{ spec: JsonRecord; metadata?: Pick<Metadata, "labels" | "annotations"> }, string>;
}

export const tasks: CheckKind = {
  kind: keptnTask.kind,
  ownedBy: (world, version) =>
    world.where(keptnTask, byController, version.metadata.uid).map(({ object, spec, status }) => ({
      object,
      type: spec.checkType,
      definition: spec.taskDefinition,
      state: status?.status ?? "Pending",
      job: status?.jobName,
      remarks: present([status?.jobName && `Job ${status.jobName}`, status?.message]),
    })),
  draft(world, taskDefinition, checkType, subject) {
    const { value: definition, problem } = world.find(keptnTaskDefinition, taskDefinition);
    if (!definition) return { problem };
    const { retries, timeout } = definition.spec;
    const timeoutMs = durationMs(timeout);
    if (timeoutMs === undefined) return { problem: notADuration(formatRef(definition.object), "timeout", timeout) };
    const { labels, annotations } = definition.object.metadata;
    const context = { ...subject, taskType: checkType };
    const spec = { taskDefinition, checkType, context, retries, timeout: formatDuration(timeoutMs) };
    return { value: { metadata: { labels, annotations }, spec } };
  },
};

export const evaluations: CheckKind = {
  kind: keptnEvaluation.kind,
  ownedBy: (world, version) =>
    world.where(keptnEvaluation, byController, version.metadata.uid).map(({ object, spec, status }) => ({
      object,
      type: spec.checkType,
      definition: spec.evaluationDefinition,
      state: status?.overallStatus ?? "Pending",
      // Not before the end: a value that keeps changing would be a new Event each time.
      remarks: Object.entries(status?.overallStatus === "Failed" ? (status.evaluationStatus ?? {}) : {})
        .filter(([, result]) => result.status !== "Succeeded")
        .map(([metric, { message }]) => `${metric}: ${message}`),
    })),
  draft(world, evaluationDefinition, checkType, { appName, appVersion, workloadName, workloadVersion }) {
    const { value: definition, problem } = world.find(keptnEvaluationDefinition, evaluationDefinition);
    if (!definition) return { problem };
    const { retries, retryInterval } = definition.spec;
    const intervalMs = durationMs(retryInterval);
    if (intervalMs === undefined) {
      return { problem: notADuration(formatRef(definition.object), "retryInterval", retryInterval) };
    }
    const owner = {
      appName,
      appVersion: appVersion || undefined,
      workload: workloadName || undefined,
      workloadVersion,
    };
    const limits = { retries: retries || DEFAULT_ATTEMPTS, retryInterval: formatDuration(intervalMs) };
    return { value: { spec: { evaluationDefinition, checkType, ...owner, ...limits } } };
  },
};
