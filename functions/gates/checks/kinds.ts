// Tasks and evaluations, as a phase sees them.
import { keptnTask, keptnTaskDefinition, type TaskContext } from "../../../shared/api/keptn/checks.ts";
import { keptnEvaluation, keptnEvaluationDefinition } from "../../../shared/api/keptn/evaluations.ts";
import type { Kind } from "../../../shared/api/kinds.ts";
import { controllerOf, type KubeObject, type Metadata } from "../../../shared/api/object.ts";
import type { Parsed } from "../../../shared/api/parse.ts";
import type { Steps } from "../../../shared/engine/steps.ts";
import { present } from "../../../shared/util/collections.ts";
import { durationMs, formatDuration } from "../../../shared/util/duration.ts";
import type { JsonRecord } from "../../../shared/util/json.ts";
import { isWorkloadVersion, type Version } from "../objects.ts";
import { notADuration } from "../reports.ts";
import type { NamespaceState } from "../state.ts";
import { runEvaluations } from "./evaluations.ts";
import { CREATED_AT } from "./metric-values.ts";
import { runTasks } from "./tasks.ts";

const DEFAULT_ATTEMPTS = 10;

export interface Check {
  object: KubeObject;
  type: string | undefined;
  definition: string;
  result: string;
  /** What the check has to say about its failure. */
  remarks: string[];
  job?: string;
}

type Draft = { spec: JsonRecord; metadata?: Pick<Metadata, "labels" | "annotations"> };

export interface CheckKind {
  kind: Kind;
  ownedBy(state: NamespaceState, version: KubeObject): Check[];
  draft(state: NamespaceState, definition: string, checkType: string, version: Version): Steps<Parsed<Draft>>;
  run(state: NamespaceState, names: string[]): Steps;
}

export const tasks: CheckKind = {
  kind: keptnTask.kind,
  ownedBy: (state, version) =>
    state.where(keptnTask, controllerUid, version.metadata.uid).map(({ object, spec, status }) => ({
      object,
      type: spec.checkType,
      definition: spec.taskDefinition,
      result: status?.status ?? "Pending",
      job: status?.jobName,
      remarks: present([status?.message]),
    })),
  *draft(state, taskDefinition, checkType, version) {
    const { value: definition, problem } = yield* state.find(keptnTaskDefinition, taskDefinition);
    if (!definition) return { problem };
    const { retries, timeout } = definition.spec;
    const timeoutMs = durationMs(timeout);
    if (timeoutMs === undefined) return { problem: notADuration(definition.object, "timeout", timeout) };
    const { labels, annotations } = definition.object.metadata;
    const context = { ...contextOf(version), taskType: checkType };
    const spec = { taskDefinition, checkType, context, retries, timeout: formatDuration(timeoutMs) };
    return { value: { metadata: { labels, annotations }, spec } };
  },
  run: (state, names) => runTasks(state, present(names.map((name) => state.valid(keptnTask, name)))),
};

export const evaluations: CheckKind = {
  kind: keptnEvaluation.kind,
  ownedBy: (state, version) =>
    state.where(keptnEvaluation, controllerUid, version.metadata.uid).map(({ object, spec, status }) => ({
      object,
      type: spec.checkType,
      definition: spec.evaluationDefinition,
      result: status?.overallStatus ?? "Pending",
      // The values are left out until the end, since each change of one would make a new Event.
      remarks: Object.entries(status?.overallStatus === "Failed" ? (status.evaluationStatus ?? {}) : {})
        .filter(([, result]) => result.status !== "Succeeded")
        .map(([metric, { message }]) => `${metric}: ${message}`),
    })),
  *draft(state, evaluationDefinition, checkType, version) {
    const { value: definition, problem } = yield* state.find(keptnEvaluationDefinition, evaluationDefinition);
    if (!definition) return { problem };
    const { retries, retryInterval } = definition.spec;
    const intervalMs = durationMs(retryInterval);
    if (intervalMs === undefined) return { problem: notADuration(definition.object, "retryInterval", retryInterval) };
    const { appName, appVersion, workloadName, workloadVersion } = contextOf(version);
    const owner = { appName, appVersion: appVersion || undefined, workload: workloadName || undefined };
    const limits = { retries: retries || DEFAULT_ATTEMPTS, retryInterval: formatDuration(intervalMs) };
    const metadata = { annotations: { [CREATED_AT]: state.now.toISOString() } };
    return { value: { metadata, spec: { evaluationDefinition, checkType, ...owner, workloadVersion, ...limits } } };
  },
  run: (state, names) => runEvaluations(state, present(names.map((name) => state.valid(keptnEvaluation, name)))),
};

function controllerUid({ object }: { object: KubeObject }): string | undefined {
  return controllerOf(object)?.uid;
}

/** Tells a check which version it is for. */
function contextOf(version: Version): TaskContext {
  if (!isWorkloadVersion(version)) {
    const { appName, version: appVersion, metadata } = version.spec;
    return { workloadName: "", appName, appVersion, workloadVersion: "", objectType: "App", metadata };
  }
  const { workloadName, app: appName, version: workloadVersion } = version.spec;
  const merged = { ...version.status?.appContextMetadata, ...version.spec.metadata };
  const metadata = Object.keys(merged).length > 0 ? merged : undefined;
  return { workloadName, appName, appVersion: "", workloadVersion, objectType: "Workload", metadata };
}
