// Each KeptnTask gets one Job, and takes its result.
import { conditionsOf, isTrue } from "../../../shared/api/conditions.ts";
import { keptnTask } from "../../../shared/api/keptn/checks.ts";
import { kinds } from "../../../shared/api/kinds.ts";
import {
  controllerOf,
  hasLabels,
  isControlledBy,
  isTerminating,
  type KubeObject,
  timestamp,
} from "../../../shared/api/object.ts";
import { newProblem } from "../../../shared/api/problem.ts";
import { report, type Steps, together, write } from "../../../shared/engine/steps.ts";
import { create, removeFinalizer, updateStatus } from "../../../shared/kube/writes.ts";
import { durationMs } from "../../../shared/util/duration.ts";
import type { JsonRecord } from "../../../shared/util/json.ts";
import { jobName } from "../names.ts";
import { isRunning, type Task } from "../objects.ts";
import { CONFIG_MAP_UNAVAILABLE, definitionUnavailable, invalidReport, notADuration, pollTime } from "../reports.ts";
import { TASK_LABEL } from "../resources.ts";
import type { NamespaceState } from "../state.ts";
import { copyCode, managedSourceOf } from "./code.ts";
import { JOB_FINALIZER, jobFor } from "./job.ts";
import { codeIn, runtimeOf } from "./runtimes.ts";

export function* runTasks(state: NamespaceState, tasks: Task[]): Steps {
  const running = tasks.filter(isRunning);
  yield* copyCode(state, running);
  yield* together(running.map((task) => runTask(state, task)));
}

function* runTask(state: NamespaceState, task: Task): Steps {
  if (!(yield* jobOf(state, task))) yield* startJob(state, task);
  const stored = state.valid(keptnTask, task.name);
  const job = stored && (yield* jobOf(state, stored));
  if (!job) return;
  const result = resultOf(job);
  const startTime = stored.status?.startTime ?? timestamp(state.now);
  const outcome = result ? { ...result, endTime: timestamp(state.now) } : { status: "Progressing" };
  yield* write([updateStatus(stored.object, { jobName: job.metadata.name, startTime, ...outcome })]);
  // A Job that Keptn started lacks the label that Sluice watches.
  const isWatched = hasLabels(job, TASK_LABEL);
  if (!result && !isWatched) yield* report({ wakeAt: pollTime(state.now, startTime) });
}

function* jobOf(state: NamespaceState, { object, status }: Task): Steps<KubeObject | undefined> {
  const job = status?.jobName ? yield* state.getLabelled(kinds.Job, status.jobName) : undefined;
  return job && isControlledBy(job, object) ? job : undefined;
}

function resultOf(job: KubeObject): JsonRecord | undefined {
  const conditions = conditionsOf(job);
  if (isTrue(conditions, "Complete") || isTrue(conditions, "SuccessCriteriaMet")) return { status: "Succeeded" };
  const failure = conditions.find(({ type, status }) => /^(Failed|FailureTarget)$/.test(type) && status === "True");
  return failure && { status: "Failed", reason: failure.reason, message: failure.message };
}

function* startJob(state: NamespaceState, task: Task): Steps {
  const { object, spec, status } = task;
  const timeoutMs = durationMs(spec.timeout);
  if (timeoutMs === undefined) return yield* report(invalidReport(notADuration(object, "timeout", spec.timeout)));
  const { value: runtime, problem } = yield* runtimeOf(state, spec);
  if (!runtime) return yield* report(definitionUnavailable(object, problem, state.now));
  const source = managedSourceOf(runtime);
  if (source && codeIn(yield* state.getLabelled(kinds.ConfigMap, source.configMap)) !== source.code) {
    const message = `ConfigMap ${source.configMap} does not hold the definition's code`;
    return yield* report(definitionUnavailable(object, newProblem(object, CONFIG_MAP_UNAVAILABLE, message), state.now));
  }

  // The Job's name is stored first. That write fails if this reconcile has read an old task, which may have finished since.
  const named = status?.jobName;
  const isFree = named && !(yield* state.getLabelled(kinds.Job, named));
  const name = isFree ? named : jobName(task.name, object.metadata.uid, named);
  if (!isFree || status.status !== "Pending") {
    const startTime = status?.startTime ?? timestamp(state.now);
    yield* write([updateStatus(object, { status: "Pending", jobName: name, startTime })]);
  }
  const stored = state.valid(keptnTask, task.name);
  if (stored?.status?.status !== "Pending" || stored.status.jobName !== name) return;
  if (yield* state.getLabelled(kinds.Job, name)) return;
  yield* write([create(jobFor(stored, name, runtime, timeoutMs, state.settings))]);
}

/** A Job loses its finalizer once no task needs its result, or if it was deleted before it had one. */
export function* removeJobFinalizers(state: NamespaceState): Steps {
  const running = new Set(
    state
      .all(keptnTask)
      .filter(isRunning)
      .map(({ object }) => object.metadata.uid),
  );
  const writes = state.list({ kind: kinds.Job, labels: TASK_LABEL }).flatMap((job) => {
    const { finalizers = [] } = job.metadata;
    const isAwaited = running.has(controllerOf(job)?.uid);
    const isAbandoned = isTerminating(job) && !resultOf(job);
    if (!finalizers.includes(JOB_FINALIZER) || (isAwaited && !isAbandoned)) return [];
    return removeFinalizer(job, JOB_FINALIZER);
  });
  yield* write(writes);
}
