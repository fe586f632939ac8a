// What a gated pod waits for. The `Held` Events and `sluice explain` are both printed from this.
import { GATE } from "../../../shared/api/keptn/keys.ts";
import { kinds } from "../../../shared/api/kinds.ts";
import { type Ref, timestamp } from "../../../shared/api/object.ts";
import { report, type Steps, together } from "../../../shared/engine/steps.ts";
import { type NewEvent, normal, warning } from "../../../shared/kube/writes.ts";
import { present } from "../../../shared/util/collections.ts";
import { hasPassedPreChecks, type Version } from "../objects.ts";
import type { NamespaceState } from "../state.ts";
import { assessPhase } from "../versions/advance.ts";
import { appVersionFor } from "../versions/app-versions.ts";
import { discoveryEnd, shortName } from "../versions/apps.ts";
import { phasesOf } from "../versions/phases.ts";
import { type Blocker, describeBlockers } from "../versions/progress.ts";
import { arrivalOf, gatedPods, groupPods, isGated, type PodGroup, storedVersion } from "./groups.ts";

/** A rollout of hundreds of pods must not cost an Event for each. Their version gets one too. */
const PODS_WITH_EVENTS = 3;

export type Wait =
  | { reason: "NoWorkload" | "GateNotRemoved" }
  | { reason: "NoVersion"; workloadName: string; version: string; hasOwner: boolean }
  | { reason: "Discovery"; app: string; until: Date }
  | { reason: "NotListed"; app: string; workloadName: string; version: string }
  | { reason: "NotBegun" | "Passed"; object: Ref }
  | { reason: "InPhase" | "Failed"; object: Ref; phase: string; blockers: Blocker[] };

export function* reportHeldPods(state: NamespaceState): Steps {
  const pods = gatedPods(state);
  const groups = groupPods(state, pods);
  const grouped = new Set(groups.flatMap((group) => group.pods));
  const events = pods.filter((pod) => !grouped.has(pod)).map((pod) => heldEvent(pod, { reason: "NoWorkload" }));
  // The gauge uses 0 for "no gated pod", so a pod gated just now reports 1 ms.
  const ages = pods.map((pod) => Math.max(0.001, (state.now.getTime() - arrivalOf(pod)[0]) / 1000));
  yield* report({ events, gauges: { oldest_gated_pod_age_seconds: Math.max(0, ...ages) } });
  yield* together(groups.map((group) => reportGroup(state, group)));
}

function* reportGroup(state: NamespaceState, group: PodGroup): Steps {
  const wait = yield* waitOf(state, group);
  const objects = present([storedVersion(state, group)?.object, ...group.pods.slice(0, PODS_WITH_EVENTS)]);
  yield* report({ events: objects.map((object) => heldEvent(object, wait)) });
}

/** The Event is a warning unless the wait will end without anybody's help. */
function heldEvent(about: Ref, wait: Wait): NewEvent {
  const isRunning = wait.reason === "InPhase" && wait.blockers.every(({ type }) => type !== "Problem");
  const isNormal = isRunning || wait.reason === "Discovery" || wait.reason === "Passed";
  return (isNormal ? normal : warning)(about, "Held", describeWait(wait));
}

export function* waitOf(state: NamespaceState, group: PodGroup): Steps<Wait> {
  const { app, workloadName, version } = group;
  const stored = storedVersion(state, group);
  if (!stored) return { reason: "NoVersion", workloadName, version, hasOwner: group.declared !== undefined };
  if (hasPassedPreChecks(stored) && group.pods.some(isGated)) return { reason: "GateNotRemoved" };
  const appVersion = appVersionFor(state, group);
  if (stored.status?.currentPhase || hasPassedPreChecks(appVersion)) return yield* waitIn(state, stored);
  if (appVersion) return yield* waitIn(state, appVersion);

  const request = yield* state.get(kinds.KeptnAppCreationRequest, app);
  const until = request && (yield* discoveryEnd(state, request));
  if (until && until > state.now) return { reason: "Discovery", app, until };
  return { reason: "NotListed", app, workloadName, version };
}

function* waitIn(state: NamespaceState, version: Version): Steps<Wait> {
  const { object, status } = version;
  if (status?.status === "Succeeded") return { reason: "Passed", object };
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
    case "NotBegun":
      return `${subject} has not begun its checks`;
    case "Passed":
      return `${subject} has passed every phase`;
    case "InPhase":
      return `${subject} waits in ${wait.phase}: ${describeBlockers(wait.blockers)}`;
    case "Failed":
      return `${subject} failed in ${wait.phase}: ${describeBlockers(wait.blockers)}. Deploy a new version, or delete it to try again`;
  }
}
