// Takes workload versions and app versions through their phases.
import { keptnAppVersion, keptnWorkloadVersion } from "../../../shared/api/keptn/versions.ts";
import { timestamp } from "../../../shared/api/object.ts";
import { report, type Steps, together, write } from "../../../shared/engine/steps.ts";
import { type NewEvent, normal, updateStatus, warning } from "../../../shared/kube/writes.ts";
import type { JsonRecord } from "../../../shared/util/json.ts";
import { readConfig } from "../config.ts";
import {
  type AppVersion,
  hasPassed,
  hasPassedPreChecks,
  isFinished,
  isWorkloadVersion,
  type Version,
} from "../objects.ts";
import { isReleasedByHand } from "../on-call/annotations.ts";
import type { NamespaceState } from "../state.ts";
import { isWithdrawn } from "../workloads/withdrawal.ts";
import { appVersionFor } from "./app-versions.ts";
import { assessChecks, refreshedItems, startChecks } from "./check-phase.ts";
import { assessPods, assessWorkloads } from "./deploy-phase.ts";
import { isEnabled, isPreCheck, type Phase, phasesOf } from "./phases.ts";
import { describeBlockers, type Progress } from "./progress.ts";

/** Each version stops as soon as its stored status says that its pre-deployment checks have passed. */
export function* runPreChecks(state: NamespaceState, versions: Version[]): Steps {
  const waiting = versions.filter((version) => !hasPassedPreChecks(version) && isOpen(version));
  yield* together(waiting.map((version) => advance(state, version, hasPassedPreChecks)));
}

export function* runLaterPhases(state: NamespaceState, versions: Version[]): Steps {
  const passed = versions.filter((version) => hasPassedPreChecks(version) && isOpen(version));
  yield* together(passed.map((version) => advance(state, version, () => false)));
}

export function* assessPhase(state: NamespaceState, version: Version, phase: Phase): Steps<Progress> {
  if (!isWorkloadVersion(version)) {
    return phase.checks ? yield* assessChecks(state, version, phase) : assessWorkloads(state, version);
  }
  const progress = yield* phase.checks ? assessChecks(state, version, phase) : assessPods(state, version);
  // A version that is withdrawn before it is deployed starts no more checks, and does not time out.
  const mayEnd = phase.checks ? isPreCheck(phase) && isUnderWay(progress) : progress.result !== "Succeeded";
  if (!mayEnd || !(yield* isWithdrawn(state, version.spec))) return progress;
  return { result: "Deprecated", fields: phase.checks && progress.fields, blockers: [{ type: "Withdrawn" }] };
}

/** Whether the workload versions that an app version lists may begin their own checks. */
export function letsWorkloadsBegin(version: AppVersion | undefined): boolean {
  return hasPassedPreChecks(version) || isReleasedByHand(version);
}

/** Most versions have ended, and so have all their checks. */
function isOpen({ status }: Version): boolean {
  const items = Object.values(status ?? {}).flatMap((field) => (Array.isArray(field) ? field : []));
  return !isFinished(status?.status) || items.some((item) => !isFinished(item.status));
}

/** Phases that end at once share one write, so the changes to a status gather here until they must be stored. */
type Unsaved = { fields: JsonRecord; events: NewEvent[] };

function* advance(state: NamespaceState, version: Version, stopsAt: (stored: Version) => boolean): Steps {
  const { object, status } = version;
  // A version that has ended only records the checks that were still running.
  if (isFinished(status?.status)) return yield* save(state, version, { fields: {}, events: [] });
  const initial = initialFields(state, version);
  if (!initial) return;
  const unsaved: Unsaved = { fields: { ...initial }, events: [] };
  const phases = phasesOf(version);
  const endTime = timestamp(state.now);
  const level = isWorkloadVersion(version) ? "Workload" : "App";

  for (const [index, phase] of phases.entries()) {
    const { name, resultField } = phase;
    if (!isEnabled(phase, state.settings) || hasPassed(initial[resultField])) continue;
    if (status?.currentPhase !== name) unsaved.events.push(normal(object, `${name}Started`, "started"));

    let progress = yield* recordProgress(state, version, phase, unsaved);
    if (isUnderWay(progress)) {
      // The phase is stored before its checks are created, so a reconcile that has read an old version creates none.
      yield* save(state, version, unsaved, { status: "Progressing" });
      const stored = isWorkloadVersion(version)
        ? state.valid(keptnWorkloadVersion, version.name)
        : state.valid(keptnAppVersion, version.name);
      if (stored?.status?.currentPhase !== name || stopsAt(stored)) return;
      version = stored;
      if (phase.checks) yield* startChecks(state, version, phase);
      progress = yield* recordProgress(state, version, phase, unsaved);
    }
    if (isUnderWay(progress)) {
      yield* together((progress.reports ?? []).map(report));
      return yield* save(state, version, unsaved);
    }

    const detail = describeBlockers(progress.blockers);
    if (!hasPassed(progress.result)) {
      for (const later of phases.slice(index + 1)) unsaved.fields[later.resultField] = "Deprecated";
      const failure = [
        warning(object, `${name}Failed`, detail),
        warning(object, `${level}CompletedFailed`, `${name} failed`),
      ];
      unsaved.events.push(...(progress.result === "Failed" ? failure : [normal(object, `${level}Deprecated`, detail)]));
      return yield* save(state, version, unsaved, { status: progress.result, endTime });
    }
    const outcome = progress.result === "Warning" ? `${detail}, but blockDeployment is false` : "passed";
    unsaved.events.push(normal(object, `${name}Finished`, outcome));
  }
  unsaved.events.push(normal(object, `${level}CompletedFinished`, "every phase has passed"));
  yield* save(state, version, unsaved, { currentPhase: "Completed", status: "Succeeded", endTime });
}

/** The fields that every begun version has. Undefined while a workload version waits for its app's checks. */
function initialFields(state: NamespaceState, version: Version): JsonRecord | undefined {
  const stored: JsonRecord = version.status ?? {};
  const fields: JsonRecord = { startTime: stored.startTime ?? timestamp(state.now) };
  for (const { resultField } of phasesOf(version)) fields[resultField] = stored[resultField] ?? "Pending";
  if (stored.currentPhase || !isWorkloadVersion(version)) return fields;
  const appVersion = appVersionFor(state, version.spec);
  return letsWorkloadsBegin(appVersion) ? { ...fields, appContextMetadata: appVersion?.spec.metadata } : undefined;
}

function* recordProgress(state: NamespaceState, version: Version, phase: Phase, unsaved: Unsaved): Steps<Progress> {
  const progress = yield* assessPhase(state, version, phase);
  const isExcused = phase.checks && progress.result === "Failed" && !(yield* readConfig(state)).blocksDeployment;
  const result = isExcused ? "Warning" : progress.result;
  Object.assign(unsaved.fields, progress.fields, { [phase.resultField]: result, currentPhase: phase.name });
  return { ...progress, result };
}

function isUnderWay({ result }: Progress): boolean {
  return result === "Pending" || result === "Progressing";
}

function* save(state: NamespaceState, version: Version, unsaved: Unsaved, more: JsonRecord = {}): Steps {
  const fields = { ...refreshedItems(state, version), ...unsaved.fields, ...more };
  yield* write([{ ...updateStatus(version.object, fields), events: unsaved.events }]);
  unsaved.fields = {};
  unsaved.events = [];
}
