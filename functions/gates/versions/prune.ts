import { keptnAppVersion, keptnWorkload, keptnWorkloadVersion } from "../../../shared/api/keptn/versions.ts";
import { ageKey } from "../../../shared/api/object.ts";
import { type Steps, write } from "../../../shared/engine/steps.ts";
import { remove } from "../../../shared/kube/writes.ts";
import { groupBy, indexBy, sortBy } from "../../../shared/util/collections.ts";
import { appOf, isFinished, type Version, versionKey, type WorkloadVersion } from "../objects.ts";
import { groupPods, livePods, storedVersion } from "../pods/groups.ts";
import type { NamespaceState } from "../state.ts";
import { appVersionFor, currentAppVersions, listedKeysOf, oldestAppVersionFirst } from "./app-versions.ts";

/** Garbage collection takes a version's tasks, evaluations and Jobs with it. */
export function* pruneVersions(state: NamespaceState): Steps {
  const kept = state.settings.SLUICE_KEEP_VERSIONS;
  if (!kept) return;
  const surplus = <Some extends Version>(oldestFirst: Some[], groupOf: (version: Some) => string): Some[] => {
    const finished = oldestFirst.filter(({ status }) => isFinished(status?.status));
    return [...groupBy(finished, groupOf).values()].flatMap((group) => group.slice(0, -kept));
  };
  const versions = sortBy(state.all(keptnWorkloadVersion), ({ object }) => ageKey(object));
  const appVersions = state.all(keptnAppVersion).sort(oldestAppVersionFirst(state));
  const current = new Set(currentAppVersions(state).map(({ name }) => name));
  const live = appVersions.filter(({ name, status }) => current.has(name) || !isFinished(status?.status));

  const listed = new Set(live.flatMap(listedKeysOf));
  const isDeclared = ({ spec }: WorkloadVersion): boolean =>
    state.valid(keptnWorkload, spec.workloadName)?.spec.version === spec.version || listed.has(versionKey(spec));
  // A StatefulSet can lose the last pod of its good version to a gated one, and will be rolled back to it.
  const deployed = versions.filter(({ status }) => status?.deploymentStatus === "Succeeded");
  const lastDeployed = new Set(indexBy(deployed, ({ spec }) => spec.workloadName).values());
  const candidates = surplus(versions, ({ spec }) => spec.workloadName).filter(
    (version) => !isDeclared(version) && !lastDeployed.has(version),
  );
  if (candidates.length > 0) {
    const inUse = new Set(groupPods(state, yield* livePods(state)).map((group) => storedVersion(state, group)?.name));
    yield* write(candidates.map(({ name, object }) => !inUse.has(name) && remove(object)));
  }

  // A workload version that is tried again needs the result of its app version's checks.
  const awaited = state.all(keptnWorkloadVersion).map(({ spec }) => appVersionFor(state, spec)?.name);
  const needed = new Set([...current, ...awaited]);
  yield* write(surplus(appVersions, appOf).map(({ name, object }) => !needed.has(name) && remove(object)));
}
