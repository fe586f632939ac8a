import { GATE, keptnKey } from "../../../shared/api/keptn/keys.ts";
import type { KubeObject } from "../../../shared/api/object.ts";
import { type Steps, together, write } from "../../../shared/engine/steps.ts";
import { update, type Write } from "../../../shared/kube/writes.ts";
import { unlessEmpty } from "../../../shared/util/collections.ts";
import { withField } from "../../../shared/util/json.ts";
import { hasPassedPreChecks, type WorkloadVersion } from "../objects.ts";
import { isReleasedByHand, releaseEvent } from "../on-call/annotations.ts";
import type { NamespaceState } from "../state.ts";
import { PRE_CHECK_PHASES, resultOf, unpassedChecks } from "../versions/phases.ts";
import { isUpToDate } from "../workloads/record.ts";
import { declarationOf } from "./declarations.ts";
import { gatesOf, groupPods, type PodGroup, storedVersion } from "./groups.ts";

/** This is the only code that opens a gate, and it does so only on what is stored in the pod's own version. */
export function* releasePods(state: NamespaceState): Steps {
  const writes = yield* together(groupPods(state).map((group) => releasesOf(state, group)));
  yield* write(writes.flat());
}

function* releasesOf(state: NamespaceState, group: PodGroup): Steps<Write[]> {
  const version = storedVersion(state, group);
  if (!version) return [];
  const checked = new Set(group.pods.filter((pod) => hasPassedItsChecks(pod, version)));
  const due = isReleasedByHand(version) ? group.pods : [...checked];
  // A released pod is not seen again, so its version must first have stored all that it asks for.
  if (due.length === 0 || !(yield* isUpToDate(state, version, group.pods))) return [];
  return due.map((pod) => ({ ...removeGate(pod), events: checked.has(pod) ? [] : [releaseEvent(version, pod)] }));
}

/** Once a version has begun to deploy, a check that is added later gates only the pods that name it. */
export function hasPassedItsChecks(pod: KubeObject, version: WorkloadVersion): boolean {
  const hasBegun = hasPassedPreChecks(version) || version.status?.deploymentStartTime !== undefined;
  return hasBegun && awaitedChecks(pod, version).length === 0;
}

/** The pre-deployment checks that a pod names, and that have neither passed nor been excused by the KeptnConfig. */
export function awaitedChecks(pod: KubeObject, version: WorkloadVersion): string[] {
  const blocking = PRE_CHECK_PHASES.filter((phase) => resultOf(version, phase) !== "Warning");
  const named = declarationOf(pod);
  return blocking.flatMap((phase) => unpassedChecks(version, phase, named));
}

function removeGate(pod: KubeObject): Write {
  const others = unlessEmpty(gatesOf(pod).filter(({ name }) => name !== GATE));
  const opened = withField(pod, ["spec", "schedulingGates"], others);
  const desired = withField(opened, ["metadata", "annotations", keptnKey("scheduling-gate-removed")], "true");
  return update(pod, desired);
}
