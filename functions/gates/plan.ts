import { keptnTask, keptnTaskDefinition } from "../../shared/api/keptn/checks.ts";
import { keptnApp } from "../../shared/api/keptn/versions.ts";
import { kinds } from "../../shared/api/kinds.ts";
import { formatRef, type KubeObject } from "../../shared/api/object.ts";
import type { Plan } from "../../shared/engine/plan.ts";
import type { NewEvent, Write } from "../../shared/kube/writes.ts";
import { isStatusWrite, targetOf } from "../../shared/kube/writes.ts";
import { sameJson } from "../../shared/util/json.ts";
import { keepAppVersions } from "./app-versions.ts";
import { fulfilRequests, requestApps } from "./apps.ts";
import { keepCode } from "./code.ts";
import { advanceApps, advanceWorkloads } from "./courses.ts";
import { runEvaluations } from "./evaluations.ts";
import { explainHolds } from "./holds.ts";
import { arrivalOf, gatedPods } from "./pods.ts";
import { pruneVersions } from "./prune.ts";
import { releasePods } from "./release.ts";
import { TASK_LABEL } from "./runtimes.ts";
import { type Stage, type Step, warn } from "./steps.ts";
import { releaseJobs, runTasks } from "./tasks.ts";
import { followPods, keepWorkloadVersions } from "./workloads.ts";
import type { World } from "./world.ts";
import { parseAs } from "./world.ts";

/** Far more than a pass needs. Past it, something is undoing the writes. */
const MOST_ROUNDS = 200;

/** Reads side by side what the next stages would ask for one by one. */
function readAhead(world: World): Step[] {
  const { KeptnAppCreationRequest, KeptnAppVersion, KeptnTaskDefinition, KeptnTask, KeptnEvaluation } = kinds;
  for (const kind of [KeptnAppCreationRequest, KeptnAppVersion, KeptnTaskDefinition, KeptnTask, KeptnEvaluation])
    world.list(kind);
  world.list(kinds.Job, { labels: TASK_LABEL });
  return [];
}

function reportInvalid(world: World): Step[] {
  return [keptnApp, keptnTask, keptnTaskDefinition].flatMap((definition) =>
    world.list(definition.kind).flatMap((object) => {
      const { problem } = parseAs<unknown, unknown>(definition, object);
      return problem ? warn(object, "Invalid", problem.message) : [];
    }),
  );
}

/**
 * A stage runs only once those before it have nothing left to write, and it sees only what is stored.
 * So a pod is released after its arrival has been recorded, and a Job after its verdict.
 */
const STAGES: Stage[] = [
  followPods,
  keepWorkloadVersions,
  requestApps,
  releasePods,
  readAhead,
  fulfilRequests,
  keepAppVersions,
  keepCode,
  runTasks,
  runEvaluations,
  advanceWorkloads,
  advanceApps,
  releaseJobs,
  pruneVersions,
  explainHolds,
  reportInvalid,
];

/** The writes that have failed in this pass, by what they were aimed at. They are left to the next. */
type Failures = Map<string, NewEvent>;

export function planGates(world: World, failures: Failures = new Map(), round = 0): Plan {
  if (round > MOST_ROUNDS)
    throw new Error(`namespace ${world.namespace} is still changing after ${MOST_ROUNDS} rounds`);
  const said: Step[] = [...failures.values()];
  for (const stage of STAGES) {
    const steps = stage(world);
    const writes = steps.filter((step) => "action" in step).filter((write) => isNeeded(world, write, failures));
    const lookups = world.takeWanted();
    if (lookups.length > 0) {
      const followUp: Plan["followUp"] = (_resultOf, found) => planGates(world.learn(found), failures, round + 1);
      return { writes: [], lookups, followUp };
    }
    if (writes.length > 0) {
      const followUp: Plan["followUp"] = (resultOf) => {
        for (const write of writes) {
          const { object, error } = resultOf(write);
          if (error) failures.set(aimOf(write), warn(concernedBy(write), "WriteFailed", error));
          else world.record(targetOf(write), object);
        }
        return planGates(world, failures, round + 1);
      };
      return { writes, followUp };
    }
    said.push(...steps);
  }
  const times = said.filter((step) => step instanceof Date).map((time) => time.getTime());
  const wakeAt = times.length > 0 ? new Date(Math.min(...times)) : undefined;
  const oldest = Math.min(...gatedPods(world).map((pod) => arrivalOf(pod)[0]));
  // At least a moment, since 0 means that no pod is gated.
  const gauges = {
    oldest_gated_pod_age_seconds: Number.isFinite(oldest) ? Math.max(0.001, (world.now.getTime() - oldest) / 1000) : 0,
  };
  return { writes: [], gauges, notices: said.filter((step) => "reason" in step), wakeAt };
}

function aimOf(write: Write): string {
  return `${formatRef(targetOf(write))} ${isStatusWrite(write)}`;
}

/** Creating what exists, if invalid or on its way out, would be a conflict that ends every pass. */
function isNeeded(world: World, write: Write, failures: Failures): boolean {
  if (failures.has(aimOf(write))) return false;
  if (write.action !== "create") return !sameJson(write.observed, write.desired);
  return !world.has(write.desired);
}

/** An object that could not be made can have no Events, so its owner gets them. */
function concernedBy(write: Write): KubeObject {
  const target = targetOf(write);
  const [owner] = write.observed ? [] : (target.metadata.ownerReferences ?? []);
  if (!owner) return target;
  const { apiVersion, kind, name, uid } = owner;
  return { apiVersion, kind, metadata: { namespace: target.metadata.namespace, name, uid } };
}
