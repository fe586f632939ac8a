// A rollback gives a KeptnApp a new generation, and so a new KeptnAppVersion. That takes over the earlier ones' checks.
import { type CheckItem, keptnAppVersion } from "../../../shared/api/keptn/versions.ts";
import { groupBy } from "../../../shared/util/collections.ts";
import { sameJson } from "../../../shared/util/json.ts";
import { type AppVersion, appOf, isFinished, isWorkloadVersion, type Version } from "../objects.ts";
import { retriedFailures } from "../on-call/annotations.ts";
import type { NamespaceState } from "../state.ts";
import { oldestAppVersionFirst } from "./app-versions.ts";
import { isUsersApp } from "./apps.ts";
import { type CheckPhase, isPreCheck, itemsOf } from "./phases.ts";

export interface Lineage {
  /** The version itself, and then the earlier ones whose checks count for it, newest first. */
  versions: Version[];
  /** The failures that no longer count. */
  retried: string[];
  /** Earlier versions of a generated app with other workloads. Empty if the user has asked for a fresh run. */
  relatives: AppVersion[];
}

export function lineageOf(state: NamespaceState, version: Version): Lineage {
  if (isWorkloadVersion(version)) return { versions: [version], retried: retriedFailures(version), relatives: [] };
  const all = state.where(keptnAppVersion, appOf, version.spec.appName).sort(oldestAppVersionFirst(state)).reverse();
  const earlier = all.slice(all.findIndex(({ name }) => name === version.name) + 1);
  const alike = [version, ...earlier.filter((other) => haveSameContent(other, version))];
  // A revision that was raised asks for the checks again. One that a rollback restores, or leaves as it was, does not.
  const previousOf = new Map(all.map(({ name }, index) => [name, all[index + 1]]));
  const asked = alike.findIndex(({ name, spec }, index) => {
    const previousAlike = alike[index + 1];
    const previous = previousOf.get(name);
    return previousAlike && previousAlike.spec.revision !== spec.revision && previous?.spec.revision !== spec.revision;
  });
  const versions = asked < 0 ? alike : alike.slice(0, asked + 1);
  const relatives = asked < 0 && !isUsersApp(state, version.spec.appName) ? earlier : [];
  return { versions, retried: versions.flatMap(retriedFailures), relatives };
}

/** The result of a check that is stored anywhere in the lineage, though its KeptnTask or KeptnEvaluation may have gone. */
export function inheritedItem(lineage: Lineage, phase: CheckPhase, definition: string): CheckItem | undefined {
  const itemIn = (version: Version): CheckItem | undefined =>
    itemsOf(version, phase).find(({ definitionName }) => definitionName === definition);
  const counts = (item: CheckItem | undefined): boolean =>
    isFinished(item?.status) && !lineage.retried.includes(item?.name ?? "");
  const [version] = lineage.versions;
  const inherited = lineage.versions.map(itemIn).find(counts);
  if (inherited || !version || isWorkloadVersion(version) || !isPreCheck(phase)) {
    return inherited;
  }
  // Rolling one workload back can give a set of versions that is new, though each of them has been through this check.
  const passed = lineage.relatives.filter((relative) => itemIn(relative)?.status === "Succeeded");
  const checked = groupBy(
    passed.flatMap(({ spec }) => spec.workloads ?? []),
    ({ name }) => name,
  );
  const isCovered = version.spec.workloads?.every((workload) =>
    checked.get(workload.name)?.some((other) => sameJson(other, workload)),
  );
  return isCovered && passed[0] ? itemIn(passed[0]) : undefined;
}

function haveSameContent({ spec: left }: AppVersion, { spec: right }: AppVersion): boolean {
  return left.version === right.version && sameJson(left.workloads, right.workloads);
}
