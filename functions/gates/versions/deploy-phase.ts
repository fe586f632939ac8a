// The phase between the checks: a workload waits for its pods, and an app for its workloads.
import { isReady } from "../../../shared/api/conditions.ts";
import { workloadOwnerOf } from "../../../shared/api/keptn/keys.ts";
import { keptnWorkload } from "../../../shared/api/keptn/versions.ts";
import { timestamp } from "../../../shared/api/object.ts";
import type { Steps } from "../../../shared/engine/steps.ts";
import { warning } from "../../../shared/kube/writes.ts";
import { indexBy, present, unlessEmpty } from "../../../shared/util/collections.ts";
import { readConfig } from "../config.ts";
import { type AppVersion, combined, isHandWritten, type WorkloadVersion } from "../objects.ts";
import { livePodsOf, livePodsOwnedBy } from "../pods/groups.ts";
import { isRolledOut, type OwnerName, readOwner, wantsPods } from "../pods/owners.ts";
import { pollTime } from "../reports.ts";
import type { NamespaceState } from "../state.ts";
import { workloadVersionFor } from "./app-versions.ts";
import type { Blocker, Progress } from "./progress.ts";

export function* assessPods(state: NamespaceState, version: WorkloadVersion): Steps<Progress> {
  const { object, status } = version;
  const began = status?.deploymentStatus === "Pending" ? undefined : status?.deploymentStartTime;
  if (!began) return { result: "Progressing", fields: { deploymentStartTime: timestamp(state.now) }, blockers: [] };
  // Readiness is tested before the timeout, so that an outage of Sluice fails no healthy version.
  const awaited = yield* awaitedOwner(state, version);
  if (!awaited) return { result: "Succeeded", blockers: [] };

  const { deploymentTimeoutMs, problem } = yield* readConfig(state);
  const deadline = new Date(Date.parse(began) + deploymentTimeoutMs);
  const pods: Blocker = { type: "Pods", kind: awaited.kind, name: awaited.name };
  if (state.now >= deadline) return { result: "Failed", blockers: [{ ...pods, timedOutAfterMs: deploymentTimeoutMs }] };
  const events = problem && [warning(object, "ConfigInvalid", problem.message)];
  const reports = [{ events, wakeAt: deadline }, { wakeAt: pollTime(state.now, began) }];
  return { result: "Progressing", blockers: [pods], reports };
}

/** An owner's counts are equal also at zero, or once it has rolled back. So a pod of this very version must be ready. */
function* awaitedOwner(state: NamespaceState, { spec }: WorkloadVersion): Steps<OwnerName | undefined> {
  const { resourceReference } = spec;
  if (yield* isRollingOut(state, resourceReference)) return resourceReference;
  // The pods of a KeptnWorkload that was written by hand need not name its version.
  const workload = state.valid(keptnWorkload, spec.workloadName);
  const pods =
    workload && !isHandWritten(workload)
      ? yield* livePodsOf(state, spec)
      : yield* livePodsOwnedBy(state, resourceReference.name);
  const owners = indexBy(present(pods.map(({ metadata }) => workloadOwnerOf(metadata))), ({ uid }) => uid);
  for (const owner of owners.values()) if (yield* isRollingOut(state, owner)) return owner;
  return pods.some(isReady) ? undefined : resourceReference;
}

function* isRollingOut(state: NamespaceState, name: OwnerName): Steps<boolean> {
  const owner = yield* readOwner(state, name);
  return wantsPods(owner) && !(yield* isRolledOut(state, owner));
}

export function assessWorkloads(state: NamespaceState, version: AppVersion): Progress {
  const items = (version.spec.workloads ?? []).map((workload) => ({
    workload,
    status: workloadVersionFor(state, version, workload)?.status?.status ?? "Pending",
  }));
  const results = items.map(({ status }) => status);
  const open = items.filter(({ status }) => status !== "Succeeded");
  return {
    result: results.includes("Deprecated") && !results.includes("Failed") ? "Deprecated" : combined(results),
    fields: { workloadStatus: unlessEmpty(items) },
    blockers: open.map(({ workload, status }) => ({ type: "Workload", ...workload, result: status })),
  };
}
