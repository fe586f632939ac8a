// Each KeptnTask gets one Job, and takes its verdict.
import { conditionsOf, isTrue } from "../../shared/api/conditions.ts";
import { keptnTask } from "../../shared/api/keptn/checks.ts";
import { kinds } from "../../shared/api/kinds.ts";
import { formatRef, isControlledBy, isTerminating, type KubeObject, timestamp } from "../../shared/api/object.ts";
import { create, updateField, updateStatus } from "../../shared/kube/writes.ts";
import { unlessEmpty } from "../../shared/util/collections.ts";
import type { JsonRecord } from "../../shared/util/json.ts";
import { durationMs, notADuration } from "./durations.ts";
import { jobFor, VERDICT_FINALIZER } from "./job.ts";
import { jobName } from "./names.ts";
import { codeIn, runtimeOf, TASK_LABEL } from "./runtimes.ts";
import { isFinished, type Task } from "./states.ts";
import { awaitDefinition, poll, type Step, warn } from "./steps.ts";
import type { World } from "./world.ts";

export function unfinishedTasks(world: World): Task[] {
  return world.all(keptnTask).filter(({ status }) => !isFinished(status?.status));
}

export function runTasks(world: World): Step[] {
  return unfinishedTasks(world).flatMap((task) => {
    const { object, status } = task;
    const job = jobOf(world, task);
    if (!job) return startJob(world, task);
    const verdict = verdictOf(job);
    const startTime = status?.startTime ?? timestamp(world.now);
    const outcome = verdict ? { ...verdict, endTime: timestamp(world.now) } : { status: "Progressing" };
    const isWatched = job.metadata.labels?.["sluice/task"] !== undefined;
    const report = updateStatus(object, { jobName: job.metadata.name, startTime, ...outcome });
    return isWatched || verdict ? [report] : [report, poll(world, startTime)];
  });
}

/** A Job that Keptn started has no label, and is found by its name. */
function jobOf(world: World, { object, status }: Task): KubeObject | undefined {
  const job = status?.jobName ? world.getLabelled(kinds.Job, TASK_LABEL, status.jobName) : undefined;
  return job && isControlledBy(job, object) ? job : undefined;
}

function verdictOf(job: KubeObject): JsonRecord | undefined {
  const conditions = conditionsOf(job);
  if (isTrue(conditions, "Complete") || isTrue(conditions, "SuccessCriteriaMet")) return { status: "Succeeded" };
  const failure = conditions.find(
    ({ type, status }) => ["Failed", "FailureTarget"].includes(type) && status === "True",
  );
  return failure && { status: "Failed", reason: failure.reason, message: failure.message };
}

function startJob(world: World, task: Task): Step[] {
  const { object, spec, status } = task;
  const timeoutMs = durationMs(spec.timeout);
  if (timeoutMs === undefined)
    return [warn(object, "Invalid", notADuration(formatRef(object), "timeout", spec.timeout))];
  const { value: runtime, problem } = runtimeOf(world, spec);
  if (!runtime) return awaitDefinition(world, object, problem);
  const source = "source" in runtime.run ? runtime.run.source : undefined;
  if (
    source &&
    "code" in source &&
    codeIn(world.getLabelled(kinds.ConfigMap, TASK_LABEL, source.configMap)) !== source.code
  ) {
    return awaitDefinition(world, object, `ConfigMap ${source.configMap} does not hold the definition's code`);
  }

  // The name is stored first. That write fails if this pass has read an old task, which may have finished since.
  const named = status?.jobName;
  const isFree = named && !world.getLabelled(kinds.Job, TASK_LABEL, named);
  if (isFree && status.status === "Pending") return [create(jobFor(task, named, runtime, timeoutMs, world.settings))];
  const name = isFree ? named : jobName(task.name, object.metadata.uid, named);
  return [
    updateStatus(object, { status: "Pending", jobName: name, startTime: status?.startTime ?? timestamp(world.now) }),
  ];
}

/** Lets a Job go once no task needs its verdict, or if it was deleted before it had one. */
export function releaseJobs(world: World): Step[] {
  const waiting = unfinishedTasks(world);
  return world.list(kinds.Job, { labels: TASK_LABEL }).flatMap((job) => {
    const { finalizers = [] } = job.metadata;
    const isAwaited = waiting.some((task) => isControlledBy(job, task.object));
    const isAbandoned = isTerminating(job) && !verdictOf(job);
    if (!finalizers.includes(VERDICT_FINALIZER) || (isAwaited && !isAbandoned)) return [];
    return updateField(
      job,
      ["metadata", "finalizers"],
      unlessEmpty(finalizers.filter((name) => name !== VERDICT_FINALIZER)),
    );
  });
}
