// The phase between the checks: a workload waits for its pods, and an app for its workloads.
import * as z from "zod";
import { keptnWorkloadVersion } from "../../shared/api/keptn/versions.ts";
import { kinds } from "../../shared/api/kinds.ts";
import { timestamp } from "../../shared/api/object.ts";
import { unlessEmpty } from "../../shared/util/collections.ts";
import { summarise } from "../../shared/util/errors.ts";
import { isReferenceTo } from "./app-versions.ts";
import { formatDuration } from "./durations.ts";
import { optionsOf } from "./options.ts";
import type { Assessment } from "./phase-machine.ts";
import { type AppVersion, combined, type WorkloadVersion } from "./states.ts";
import { poll, warn } from "./steps.ts";
import { byApp, type World } from "./world.ts";

const count = z.number().default(0);

const controllerSchema = z.object({
  spec: z.object({ replicas: z.number().default(1) }).prefault({}),
  status: z
    .object({ observedGeneration: count, availableReplicas: count, desiredNumberScheduled: count, numberReady: count })
    .prefault({}),
});

const rolloutSchema = z.object({ status: z.object({ replicas: count, updatedReplicas: count, phase: z.string() }) });

export function assessPods(world: World, { object, spec, status }: WorkloadVersion): Assessment {
  const began = status?.deploymentStartTime;
  if (!began)
    return { state: "Progressing", fields: { deploymentStartTime: timestamp(world.now) }, detail: "", steps: [] };

  const { deploymentTimeoutMs, problem } = optionsOf(world);
  const deadline = new Date(Date.parse(began) + deploymentTimeoutMs);
  // Readiness comes first, so that an outage of Sluice fails no healthy version.
  if (isReady(world, spec.resourceReference)) return { state: "Succeeded", fields: {}, detail: "", steps: [] };
  const { kind, name } = spec.resourceReference;
  const isLate = world.now >= deadline;
  return {
    state: isLate ? "Failed" : "Progressing",
    fields: {},
    detail: `${kind} ${name} ${isLate ? `was not ready within ${formatDuration(deploymentTimeoutMs)}` : "is not ready yet"}`,
    steps: [deadline, poll(world, began), ...(problem ? [warn(object, "ConfigInvalid", problem)] : [])],
  };
}

function isReady(world: World, reference: { kind: string; name: string }): boolean {
  const kind = [kinds.ReplicaSet, kinds.StatefulSet, kinds.DaemonSet].find(({ kind }) => kind === reference.kind);
  const controller = kind && world.get(kind, reference.name);
  const fields = controllerSchema.safeParse(controller).data;
  if (!controller || !fields) return false;

  const rollout = controller.metadata.ownerReferences?.find((owner) => owner.kind === kinds.Rollout.kind);
  if (rollout) {
    const status = rolloutSchema.safeParse(world.get(kinds.Rollout, rollout.name)).data?.status;
    return status?.phase === "Healthy" && status.replicas === status.updatedReplicas;
  }
  // A status from before the new pods would say that all is well.
  if (fields.status.observedGeneration < (controller.metadata.generation ?? 0)) return false;
  return kind === kinds.DaemonSet
    ? fields.status.desiredNumberScheduled === fields.status.numberReady
    : fields.spec.replicas === fields.status.availableReplicas;
}

export function assessWorkloads(world: World, { spec: { appName, workloads = [] } }: AppVersion): Assessment {
  const versions = world.where(keptnWorkloadVersion, byApp, appName);
  const items = workloads.map((workload) => ({
    workload,
    status: versions.find(({ spec }) => isReferenceTo(spec, workload))?.status?.status ?? "Pending",
  }));
  const open = items.filter(({ status }) => status !== "Succeeded");
  return {
    state: combined(items.map(({ status }) => status)),
    fields: { workloadStatus: unlessEmpty(items) },
    detail: summarise(open.map(({ workload, status }) => `workload ${workload.name} ${workload.version} is ${status}`)),
    steps: [],
  };
}
