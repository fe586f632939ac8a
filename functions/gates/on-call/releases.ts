// The versions of a namespace as people look at them: each with its checks in order, and what has happened to it.
import type { HistoryItem } from "../../../shared/api/history.ts";
import { keptnEvaluation } from "../../../shared/api/keptn/evaluations.ts";
import { keptnAppVersion, keptnWorkload, keptnWorkloadVersion } from "../../../shared/api/keptn/versions.ts";
import { formatRef } from "../../../shared/api/object.ts";
import type { Steps } from "../../../shared/engine/steps.ts";
import { groupBy, present } from "../../../shared/util/collections.ts";
import { evaluations } from "../checks/kinds.ts";
import {
  appOf,
  CHANGED_BY,
  hasPassedPreChecks,
  isFinished,
  isWorkloadVersion,
  type Version,
  versionIdOf,
} from "../objects.ts";
import { storedVersion } from "../pods/groups.ts";
import { describeWait, waitIn } from "../pods/waits.ts";
import type { NamespaceState } from "../state.ts";
import {
  allVersions,
  currentAppVersions,
  oldestAppVersionFirst,
  workloadVersionFor,
} from "../versions/app-versions.ts";
import { type CheckPhase, checksIn, isEnabled, isPreCheck, itemsOf, phasesOf, resultOf } from "../versions/phases.ts";
import { failuresIn } from "../versions/reopen.ts";
import { describeRelease, isReleasedByHand, releaseOf } from "./annotations.ts";

export interface Release {
  /** The printed reference of its KeptnWorkloadVersion or KeptnAppVersion. */
  object: string;
  of: "workload" | "app";
  /** The `namespace/name` of that workload or app. */
  name: string;
  version: string;
  result: string;
  startTime: string;
  endTime?: string;
  /** Whether its workload or app is at this version. */
  isCurrent: boolean;
  /** Whether it is current, and failed when nothing held its pods any more. */
  hasFailedLate: boolean;
  /** What it waits for, why it failed, or who released it. */
  message?: string;
  phases: { name: string; result: string; checks: ReleaseCheck[] }[];
  /** What to run next. */
  commands: string[];
}

export interface ReleaseCheck {
  definition: string;
  result: string;
  job?: string;
  remarks: string[];
  objectives: { metric: string; value: string; status: string; message?: string }[];
}

function currentVersions(state: NamespaceState): Version[] {
  return present([
    ...state.all(keptnWorkload).map((workload) => storedVersion(state, versionIdOf(workload))),
    ...currentAppVersions(state),
  ]);
}

/** An app's deployment fails with one of its workloads, which is counted itself. */
function hasFailedLate(version: Version): boolean {
  const later = phasesOf(version).filter((phase) => !isPreCheck(phase) && (phase.checks ?? isWorkloadVersion(version)));
  return later.some((phase) => ["Failed", "Warning"].includes(resultOf(version, phase)));
}

export function lateFailureCount(state: NamespaceState): number {
  return currentVersions(state).filter(hasFailedLate).length;
}

export function* releasesIn(state: NamespaceState): Steps<Release[]> {
  const current = new Set(currentVersions(state));
  const releases: Release[] = [];
  for (const version of allVersions(state)) {
    const { object, spec, status } = version;
    const isCurrent = current.has(version);
    const result = status?.status ?? "Pending";
    const phases = phasesOf(version)
      .filter((phase) => isEnabled(phase, state.settings))
      .map((phase) => ({
        name: phase.name,
        result: resultOf(version, phase),
        checks: phase.checks ? checksOf(state, version, phase) : [],
      }));
    const wait = isCurrent && result !== "Succeeded" && describeWait(yield* waitIn(state, version));
    releases.push({
      object: formatRef(object),
      of: isWorkloadVersion(version) ? "workload" : "app",
      name: `${state.namespace}/${isWorkloadVersion(version) ? version.spec.workloadName : version.spec.appName}`,
      version: spec.version,
      result,
      startTime: object.metadata.creationTimestamp ?? "",
      endTime: status?.endTime,
      isCurrent,
      hasFailedLate: isCurrent && hasFailedLate(version),
      message: present([wait, isReleasedByHand(version) && describeRelease(version)]).join(". ") || undefined,
      phases,
      commands: isCurrent ? commandsFor(version, phases) : [],
    });
  }
  return releases;
}

function checksOf(state: NamespaceState, version: Version, phase: CheckPhase): ReleaseCheck[] {
  const owned = phase.checks.ownedBy(state, version.object);
  return checksIn(version.spec, phase).map((definition) => {
    const { name = "", status = "Pending" } =
      itemsOf(version, phase).find((one) => one.definitionName === definition) ?? {};
    const { job, remarks = [] } = owned.find(({ object }) => object.metadata.name === name) ?? {};
    const results = phase.checks === evaluations && state.valid(keptnEvaluation, name)?.status?.evaluationStatus;
    const objectives = Object.entries(results || {}).map(([metric, result]) => ({ metric, ...result }));
    return { definition, result: status, job, remarks: results ? [] : remarks, objectives };
  });
}

function commandsFor(version: Version, phases: Release["phases"]): string[] {
  const { namespace, name } = version.object.metadata;
  const subject = `${isWorkloadVersion(version) ? "kwv" : "kav"}/${name} -n ${namespace}`;
  const open = phases.flatMap(({ checks }) => checks).filter(({ result }) => result !== "Succeeded");
  return present([
    ...open.map(({ job }) => job && `kubectl logs --namespace ${namespace} job/${job}`),
    phasesOf(version).some((phase) => failuresIn(version, phase).length > 0) && `sluice retry ${subject}`,
    !hasPassedPreChecks(version) && !isReleasedByHand(version) && `sluice release ${subject} --reason TEXT`,
  ]);
}

/** The versions are their own record, so this costs no write, and lasts as long as they do. */
export function releaseHistory(state: NamespaceState): HistoryItem[] {
  const common = { subject: "release", change: "changed" } as const;
  const begun = state.all(keptnWorkloadVersion).map(
    ({ object, spec }): HistoryItem => ({
      ...common,
      time: object.metadata.creationTimestamp ?? "",
      name: `version of ${spec.workloadName}`,
      before: spec.previousVersion,
      after: spec.version,
      object: formatRef(object),
      manager: object.metadata.annotations?.[CHANGED_BY],
    }),
  );
  const later = allVersions(state).flatMap((version) => {
    const { status, endTime, currentPhase } = version.status ?? {};
    const own = { ...common, object: formatRef(version.object) };
    const { by, at, reason } = releaseOf(version);
    const isTold = isFinished(status) && (isWorkloadVersion(version) || hasOwnChecks(version));
    const result = status === "Failed" ? `Failed in ${currentPhase}` : status;
    return present<HistoryItem>([
      by !== undefined && at !== undefined && { ...own, time: at, name: "release by hand", after: reason, manager: by },
      isTold &&
        endTime !== undefined && { ...own, time: endTime, name: "result", before: "Progressing", after: result },
    ]);
  });
  return [...begun, ...rollbacks(state).map((item) => ({ ...common, ...item })), ...later];
}

function hasOwnChecks(version: Version): boolean {
  return phasesOf(version).some((phase) => phase.checks && itemsOf(version, phase).length > 0);
}

/** A rollback makes no workload version, but an app version that returns to one from before its predecessor. */
function rollbacks(state: NamespaceState): Omit<HistoryItem, "subject" | "change">[] {
  const createdAt = ({ object }: Version): string => object.metadata.creationTimestamp ?? "";
  const byApp = groupBy(state.all(keptnAppVersion).sort(oldestAppVersionFirst(state)), appOf);
  return [...byApp.values()].flatMap((versions) => {
    const listedBefore = new Set<Version>();
    return versions.flatMap((version, index) =>
      (version.spec.workloads ?? []).flatMap((listed) => {
        const is = workloadVersionFor(state, version, listed);
        if (!is) return [];
        const earlier = versions[index - 1]?.spec.workloads?.find(({ name }) => name === listed.name);
        const was = earlier && workloadVersionFor(state, version, earlier);
        // Times are in whole seconds and can tie. They are needed where the earlier app versions have been pruned.
        const isReturn = was && was !== is && (listedBefore.has(is) || createdAt(is) < createdAt(was));
        listedBefore.add(is);
        if (!isReturn) return [];
        const name = `rollback of ${is.spec.workloadName}`;
        const object = formatRef(version.object);
        return { time: createdAt(version), name, before: was.spec.version, after: is.spec.version, object };
      }),
    );
  });
}
