// What a gated pod waits for. The `Held` Events and `sluice explain` are both printed from this.
import { GATE } from "../../../shared/api/keptn/keys.ts";
import { kinds } from "../../../shared/api/kinds.ts";
import { type KubeObject, type Ref, timestamp } from "../../../shared/api/object.ts";
import { report, type Steps } from "../../../shared/engine/steps.ts";
import { LONGEST_EVENT_MESSAGE, type NewEvent, normal, warning } from "../../../shared/kube/writes.ts";
import { present, unique } from "../../../shared/util/collections.ts";
import { hasPassedPreChecks, type Version } from "../objects.ts";
import { describeRelease, isReleasedByHand } from "../on-call/annotations.ts";
import type { NamespaceState } from "../state.ts";
import { assessPhase, letsWorkloadsBegin } from "../versions/advance.ts";
import { appVersionFor } from "../versions/app-versions.ts";
import { discoveryEnd, shortName } from "../versions/apps.ts";
import { phasesOf } from "../versions/phases.ts";
import { type Blocker, describeBlockers, WAS_WITHDRAWN } from "../versions/progress.ts";
import { arrivalOf, gatedPods, groupPods, isGated, type PodGroup, storedVersion } from "./groups.ts";
import { awaitedChecks, hasPassedItsChecks } from "./release.ts";
import { isOutdated, statefulSetOf } from "./stateful-sets.ts";

/** A rollout of hundreds of pods must not cost an Event for each. Their version gets one too. */
const PODS_WITH_EVENTS = 3;

export type Wait =
  | { reason: "NoWorkload" | "GateNotRemoved" }
  | { reason: "NoVersion"; workloadName: string; version: string; hasOwner: boolean }
  | { reason: "Discovery"; app: string; until: Date }
  | { reason: "NotListed"; app: string; workloadName: string; version: string }
  | { reason: "Outdated"; statefulSet: string }
  | { reason: "Superseded"; checks: string[] }
  | { reason: "ReleasedByHand"; record: string }
  | { reason: "NotBegun" | "Passed" | "Deprecated"; object: Ref }
  | { reason: "InPhase" | "Failed"; object: Ref; phase: string; blockers: Blocker[] };

export function* reportGatedPods(state: NamespaceState): Steps {
  const pods = gatedPods(state);
  const groups = groupPods(state, pods);
  const grouped = new Set(groups.flatMap((group) => group.pods));
  const events = pods.filter((pod) => !grouped.has(pod)).map((pod) => waitEvent(pod, { reason: "NoWorkload" }));
  // The gauge uses 0 for "no gated pod", so a pod gated just now reports 1 ms.
  const ages = pods.map((pod) => Math.max(0.001, (state.now.getTime() - arrivalOf(pod)[0]) / 1000));
  yield* report({ events, gauges: { oldest_gated_pod_age_seconds: Math.max(0, ...ages) } });
  const waits = yield* waitsOfGroups(state, groups);
  yield* report({ events: waits.flatMap(({ group, wait }) => eventsOf(state, group, wait)) });
}

function eventsOf(state: NamespaceState, group: PodGroup, wait: Wait): NewEvent[] {
  const version = storedVersion(state, group)?.object;
  const objects = present([version, ...group.pods.slice(0, PODS_WITH_EVENTS)]);
  return objects.map((object) => waitEvent(object, wait, version));
}

function waitEvent(about: Ref, wait: Wait, version?: Ref): NewEvent {
  const advice = adviceFor(wait, version)
    .map((sentence) => `. ${sentence}`)
    .join("");
  const message = describeWait(wait).slice(0, LONGEST_EVENT_MESSAGE - advice.length) + advice;
  return (needsHelp(wait) ? warning : normal)(about, "Held", message);
}

function needsHelp(wait: Wait): boolean {
  if (wait.reason === "InPhase") return wait.blockers.some(({ type }) => type === "Problem");
  return !["Discovery", "Passed", "Superseded"].includes(wait.reason);
}

/** What the person on call can do. `version` is the gated pods' KeptnWorkloadVersion, which stands for its app too. */
export function adviceFor(wait: Wait, version: Ref | undefined): string[] {
  if (!version || !needsHelp(wait) || !["Failed", "InPhase", "NotListed"].includes(wait.reason)) return [];
  const subject = `kwv/${version.metadata.name} -n ${version.metadata.namespace}`;
  return present([
    wait.reason === "Failed" && `Deploy another version, or try again: sluice retry ${subject}`,
    `To let it through unchecked: sluice release ${subject} --reason TEXT`,
  ]);
}

export function* waitsOfGroups(state: NamespaceState, groups: PodGroup[]): Steps<{ group: PodGroup; wait: Wait }[]> {
  // All the workloads of an app wait for the same app version, which is assessed only once.
  const byVersion = new Map<Version, Wait>();
  const waits: { group: PodGroup; wait: Wait }[] = [];
  for (const group of groups) {
    const cause = yield* causeOf(state, group);
    const wait = "reason" in cause ? cause : (byVersion.get(cause) ?? (yield* waitIn(state, cause)));
    if (!("reason" in cause)) byVersion.set(cause, wait);
    waits.push({ group, wait });
  }
  return waits;
}

/** The wait itself, or the version whose phases the pods wait for. */
function* causeOf(state: NamespaceState, group: PodGroup): Steps<Wait | Version> {
  const { app, workloadName, version } = group;
  const stored = storedVersion(state, group);
  if (!stored) return { reason: "NoVersion", workloadName, version, hasOwner: group.declared !== undefined };
  const gated = group.pods.filter(isGated);
  const isDue = (pod: KubeObject): boolean => isReleasedByHand(stored) || hasPassedItsChecks(pod, stored);
  if (gated.some(isDue)) return { reason: "GateNotRemoved" };
  if (isReleasedByHand(stored)) return { reason: "ReleasedByHand", record: describeRelease(stored) };
  for (const pod of gated) {
    const set = yield* statefulSetOf(state, pod);
    if (set && isOutdated(pod, set)) return { reason: "Outdated", statefulSet: set.object.metadata.name };
  }
  const awaited = unique(gated.flatMap((pod) => awaitedChecks(pod, stored)));
  if (hasPassedPreChecks(stored) && awaited.length > 0) return { reason: "Superseded", checks: awaited };
  const appVersion = appVersionFor(state, group);
  if (stored.status?.currentPhase || letsWorkloadsBegin(appVersion)) return stored;
  if (appVersion) return appVersion;

  const request = yield* state.get(kinds.KeptnAppCreationRequest, app);
  const until = request && (yield* discoveryEnd(state, request));
  if (until && until > state.now) return { reason: "Discovery", app, until };
  return { reason: "NotListed", app, workloadName, version };
}

export function* waitIn(state: NamespaceState, version: Version): Steps<Wait> {
  const { object, status } = version;
  if (status?.status === "Succeeded") return { reason: "Passed", object };
  if (status?.status === "Deprecated") return { reason: "Deprecated", object };
  const phase = phasesOf(version).find(({ name }) => name === status?.currentPhase);
  if (!phase) return { reason: "NotBegun", object };
  const { blockers } = yield* assessPhase(state, version, phase);
  return { reason: status?.status === "Failed" ? "Failed" : "InPhase", object, phase: phase.name, blockers };
}

export function describeWait(wait: Wait): string {
  const subject = "object" in wait && `${wait.object.kind} ${wait.object.metadata.name}`;
  switch (wait.reason) {
    case "NoWorkload":
      return `the pod has the gate ${GATE} but names no workload and version: delete it, or remove the gate`;
    case "GateNotRemoved":
      return "the checks have passed, but Sluice has not been able to remove the gate";
    case "NoVersion":
      return `version ${wait.version} of ${wait.workloadName} has no KeptnWorkloadVersion, and ${wait.hasOwner ? "it cannot be made yet" : "a pod without an owner cannot start one"}`;
    case "Discovery":
      return `waits until ${timestamp(wait.until)} for the other workloads of app ${wait.app}`;
    case "NotListed":
      return `no version of KeptnApp ${wait.app} lists ${shortName(wait.app, wait.workloadName)} at ${wait.version}`;
    case "Outdated":
      return `StatefulSet ${wait.statefulSet} has another template now, and does not replace the pod by itself: delete the pod`;
    case "Superseded":
      return `the pod is from an old template, which names checks that the new one has dropped: ${wait.checks.join(", ")}`;
    case "ReleasedByHand":
      return wait.record;
    case "Deprecated":
      return `${subject} ${WAS_WITHDRAWN}`;
    case "NotBegun":
      return `${subject} has not begun its checks`;
    case "Passed":
      return `${subject} has passed every phase`;
    case "InPhase":
      return `${subject} waits in ${wait.phase}: ${describeBlockers(wait.blockers)}`;
    case "Failed":
      return `${subject} failed in ${wait.phase}: ${describeBlockers(wait.blockers)}`;
  }
}
