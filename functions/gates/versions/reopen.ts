// Takes a version back to an earlier phase. The checks that have passed keep their items, and so do not run again.
import type { KubeObject } from "../../../shared/api/object.ts";
import { type Steps, write } from "../../../shared/engine/steps.ts";
import { normal, updateStatus, type Write } from "../../../shared/kube/writes.ts";
import { groupBy, present } from "../../../shared/util/collections.ts";
import {
  type AppVersion,
  hasPassed,
  hasPassedPreChecks,
  isWorkloadVersion,
  type Version,
  type WorkloadVersion,
} from "../objects.ts";
import { retriedFailures } from "../on-call/annotations.ts";
import type { NamespaceState } from "../state.ts";
import { allVersions, currentAppVersions, workloadVersionFor } from "./app-versions.ts";
import { checksIn, deployPhaseOf, itemsOf, type Phase, phasesOf, resultOf, unpassedChecks } from "./phases.ts";

/** For a version whose spec has just been compared with its pods. */
export function reopenForPods(version: WorkloadVersion, gated: KubeObject[]): Write | undefined {
  const phases = phasesOf(version);
  const changed = phases.find((phase) => hasNewChecks(version, phase) || hasLostItsFailures(version, phase));
  // Post-deployment checks of a new template must wait until its pods are ready.
  const first = changed && phases.find((phase) => phase === changed || phase === deployPhaseOf(version));
  if (first) return reopen(version, first, "its pods name other checks than before");
  const hasReturned = version.status?.status === "Deprecated" && gated.length > 0;
  const interrupted = hasReturned ? phases.find((phase) => !hasPassed(resultOf(version, phase))) : undefined;
  return interrupted && reopen(version, interrupted, "it has pods again");
}

export function* reopenRetried(state: NamespaceState): Steps {
  const writes = allVersions(state).map((version) => {
    const retried = retriedFailures(version);
    if (retried.length === 0) return undefined;
    const phase = phasesOf(version).find((one) => failuresIn(version, one).some((name) => retried.includes(name)));
    return phase && reopen(version, phase, "a retry was asked for");
  });
  yield* write(writes);
}

/** An app goes on once the workloads that stopped it have been tried again or have come back. */
export function* reopenApps(state: NamespaceState): Steps {
  const recovered = currentAppVersions(state).filter((version) => hasRecovered(state, version));
  yield* write(recovered.map((version) => reopen(version, deployPhaseOf(version), "its workloads have recovered")));
}

/** The failures that ended a phase, as the retry annotation names them. */
export function failuresIn(version: Version, phase: Phase): string[] {
  if (!["Failed", "Warning"].includes(resultOf(version, phase))) return [];
  if (!phase.checks) return present([isWorkloadVersion(version) && version.status?.deploymentStartTime]);
  return present(itemsOf(version, phase).map(({ name, status }) => status === "Failed" && name));
}

function hasNewChecks(version: WorkloadVersion, phase: Phase): boolean {
  if (!phase.checks || resultOf(version, phase) !== "Succeeded") return false;
  return unpassedChecks(version, phase, version.spec).length > 0;
}

function hasLostItsFailures(version: WorkloadVersion, phase: Phase): boolean {
  if (!phase.checks || resultOf(version, phase) !== "Failed") return false;
  const failed = itemsOf(version, phase).filter(({ status }) => status === "Failed");
  const listed = checksIn(version.spec, phase);
  return failed.length > 0 && !failed.some(({ definitionName = "" }) => listed.includes(definitionName));
}

function hasRecovered(state: NamespaceState, version: AppVersion): boolean {
  const hasStopped = (result: string | undefined): boolean => result === "Failed" || result === "Deprecated";
  if (!hasPassedPreChecks(version) || !hasStopped(version.status?.workloadOverallStatus)) return false;
  const recorded = groupBy(version.status?.workloadStatus ?? [], (item) => item.workload?.name);
  return (version.spec.workloads ?? []).every((listed) => {
    const workload = workloadVersionFor(state, version, listed);
    const before = recorded.get(listed.name)?.[0];
    // Deleting a failed version mends nothing until it has been made again.
    return !hasStopped(workload ? workload.status?.status : before?.status);
  });
}

function reopen(version: Version, first: Phase, why: string): Write {
  const phases = phasesOf(version);
  const pending = phases.slice(phases.indexOf(first)).map(({ resultField }) => [resultField, "Pending"]);
  const fields = {
    ...Object.fromEntries(pending),
    status: "Progressing",
    currentPhase: first.name,
    endTime: undefined,
  };
  const events = [normal(version.object, "Reopened", `goes back to ${first.name}, since ${why}`)];
  return { ...updateStatus(version.object, fields), events };
}
