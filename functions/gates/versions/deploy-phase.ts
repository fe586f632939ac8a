// The phase between the checks: a workload waits for its pods, and an app for its workloads.
import * as z from "zod";
import { keptnWorkloadVersion } from "../../../shared/api/keptn/versions.ts";
import { kinds } from "../../../shared/api/kinds.ts";
import { timestamp } from "../../../shared/api/object.ts";
import type { Steps } from "../../../shared/engine/steps.ts";
import { warning } from "../../../shared/kube/writes.ts";
import { unlessEmpty } from "../../../shared/util/collections.ts";
import { readConfig } from "../config.ts";
import { type AppVersion, appOf, combined, type WorkloadVersion } from "../objects.ts";
import { pollTime } from "../reports.ts";
import type { NamespaceState } from "../state.ts";
import { isReferenceTo } from "./app-versions.ts";
import type { Blocker, Progress } from "./progress.ts";

const count = z.number().default(0);

const controllerSchema = z.object({
  spec: z.object({ replicas: z.number().default(1) }).prefault({}),
  status: z
    .object({ observedGeneration: count, availableReplicas: count, desiredNumberScheduled: count, numberReady: count })
    .prefault({}),
});

const rolloutSchema = z.object({ status: z.object({ replicas: count, updatedReplicas: count, phase: z.string() }) });

export function* assessPods(state: NamespaceState, { object, spec, status }: WorkloadVersion): Steps<Progress> {
  const began = status?.deploymentStartTime;
  if (!began) return { result: "Progressing", fields: { deploymentStartTime: timestamp(state.now) }, blockers: [] };
  // Readiness is tested before the timeout, so that an outage of Sluice fails no healthy version.
  if (yield* isReady(state, spec.resourceReference)) return { result: "Succeeded", blockers: [] };

  const { deploymentTimeoutMs, problem } = yield* readConfig(state);
  const deadline = new Date(Date.parse(began) + deploymentTimeoutMs);
  const pods: Blocker = { type: "Pods", kind: spec.resourceReference.kind, name: spec.resourceReference.name };
  if (state.now >= deadline) return { result: "Failed", blockers: [{ ...pods, timedOutAfterMs: deploymentTimeoutMs }] };
  const events = problem && [warning(object, "ConfigInvalid", problem.message)];
  const reports = [{ events, wakeAt: deadline }, { wakeAt: pollTime(state.now, began) }];
  return { result: "Progressing", blockers: [pods], reports };
}

function* isReady(state: NamespaceState, reference: { kind: string; name: string }): Steps<boolean> {
  const kind = [kinds.ReplicaSet, kinds.StatefulSet, kinds.DaemonSet].find(({ kind }) => kind === reference.kind);
  const controller = kind && (yield* state.get(kind, reference.name));
  const fields = controllerSchema.safeParse(controller).data;
  if (!controller || !fields) return false;

  const rollout = controller.metadata.ownerReferences?.find((owner) => owner.kind === kinds.Rollout.kind);
  if (rollout) {
    const status = rolloutSchema.safeParse(yield* state.get(kinds.Rollout, rollout.name)).data?.status;
    return status?.phase === "Healthy" && status.replicas === status.updatedReplicas;
  }
  // A status that is older than the new template describes the old pods.
  if (fields.status.observedGeneration < (controller.metadata.generation ?? 0)) return false;
  return kind === kinds.DaemonSet
    ? fields.status.desiredNumberScheduled === fields.status.numberReady
    : fields.spec.replicas === fields.status.availableReplicas;
}

export function assessWorkloads(state: NamespaceState, { spec: { appName, workloads = [] } }: AppVersion): Progress {
  const versions = state.where(keptnWorkloadVersion, appOf, appName);
  const items = workloads.map((workload) => ({
    workload,
    status: versions.find(({ spec }) => isReferenceTo(spec, workload))?.status?.status ?? "Pending",
  }));
  const open = items.filter(({ status }) => status !== "Succeeded");
  return {
    result: combined(items.map(({ status }) => status)),
    fields: { workloadStatus: unlessEmpty(items) },
    blockers: open.map(({ workload, status }) => ({ type: "Workload", ...workload, result: status })),
  };
}
