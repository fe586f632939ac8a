// Finds the version that a person means by an object, and the writes that ask for its retry or its release.
import { keptnApp, keptnAppVersion, keptnWorkload, keptnWorkloadVersion } from "../../../shared/api/keptn/versions.ts";
import { kinds } from "../../../shared/api/kinds.ts";
import { formatRef, type KubeObject } from "../../../shared/api/object.ts";
import type { Parsed } from "../../../shared/api/parse.ts";
import type { Write } from "../../../shared/kube/writes.ts";
import { present } from "../../../shared/util/collections.ts";
import { hasPassedPreChecks, isWorkloadVersion, type Version, versionIdOf } from "../objects.ts";
import { gatedPodsOf, groupPods, isGated, newestGroup, storedVersion } from "../pods/groups.ts";
import type { NamespaceState } from "../state.ts";
import { appVersionFor, currentVersionOf, workloadVersionFor } from "../versions/app-versions.ts";
import { phasesOf } from "../versions/phases.ts";
import { failuresIn } from "../versions/reopen.ts";
import { askForRelease, askForRetry, describeRelease, isReleasedByHand } from "./annotations.ts";

/** A write, and the sentence that tells the person what it asks for. */
export type Request = { write: Write; summary: string };

/** For a pod, or an object that makes pods, this is the version that has gated pods, or else the newest. */
export function versionMeantBy(state: NamespaceState, object: KubeObject, pods: KubeObject[]): Parsed<Version, string> {
  const gated = groupPods(state, pods.filter(isGated));
  if (gated.length > 1) {
    const names = gated.map((group) => `kwv/${storedVersion(state, group)?.name ?? group.version}`).join(", ");
    return { problem: `${formatRef(object)} has held pods of several versions, so name one of them: ${names}` };
  }
  const group = gated[0] ?? newestGroup(groupPods(state, pods));
  const value = group ? storedVersion(state, group) : versionOfKeptnObject(state, object);
  return value ? { value } : { problem: `${formatRef(object)} has no version with checks` };
}

function versionOfKeptnObject(state: NamespaceState, { kind, metadata: { name } }: KubeObject): Version | undefined {
  if (kind === kinds.KeptnWorkloadVersion.kind) return state.valid(keptnWorkloadVersion, name);
  if (kind === kinds.KeptnAppVersion.kind) return state.valid(keptnAppVersion, name);
  const workload = kind === kinds.KeptnWorkload.kind && state.valid(keptnWorkload, name);
  if (workload) return storedVersion(state, versionIdOf(workload));
  const app = kind === kinds.KeptnApp.kind && state.valid(keptnApp, name);
  return app ? currentVersionOf(state, app) : undefined;
}

/** A workload's retry includes its app's checks, and an app's includes its workloads'. */
export function retryRequests(state: NamespaceState, version: Version): Parsed<Request[], string> {
  const related = isWorkloadVersion(version)
    ? [appVersionFor(state, version.spec)]
    : (version.spec.workloads ?? []).map((listed) => workloadVersionFor(state, version, listed));
  const requests = present([version, ...related]).flatMap((one) => {
    const failed = phasesOf(one).filter((phase) => failuresIn(one, phase).length > 0);
    const failures = failed.flatMap((phase) => failuresIn(one, phase));
    const summary = `asked ${formatRef(one.object)} to try ${failed.map(({ name }) => name).join(" and ")} again`;
    return failures.length > 0 ? { write: askForRetry(one, failures), summary } : [];
  });
  if (requests.length > 0) return { value: requests };
  return { problem: `${formatRef(version.object)} has no failed check: it is ${version.status?.status ?? "Pending"}` };
}

export function releaseRequests(
  state: NamespaceState,
  version: Version,
  user: string,
  reason: string,
): Parsed<Request[], string> {
  const subject = formatRef(version.object);
  if (isReleasedByHand(version)) return { problem: `there is nothing to do, since ${describeRelease(version)}` };
  const hasGatedPods = isWorkloadVersion(version) && gatedPodsOf(state, version.spec).length > 0;
  if (hasPassedPreChecks(version) && !hasGatedPods)
    return { problem: `${subject} holds nothing: its checks have passed` };
  const effect = isWorkloadVersion(version) ? "its pods start unchecked" : "its workloads go on to their own checks";
  const summary = `released ${subject} as ${user}: ${effect}`;
  return { value: [{ write: askForRelease(version, user, reason, state.now), summary }] };
}
