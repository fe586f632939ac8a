import { keptnApp, keptnAppVersion, keptnWorkload, keptnWorkloadVersion } from "../../shared/api/keptn/versions.ts";
import { kinds } from "../../shared/api/kinds.ts";
import { remove } from "../../shared/kube/writes.ts";
import { groupBy } from "../../shared/util/collections.ts";
import { appVersionFor, currentVersionOf, isReferenceTo, oldestAppVersionFirst } from "./app-versions.ts";
import { arrivalOf, cohortsOf, compareArrivals } from "./pods.ts";
import { isFinished, type Version, type WorkloadVersion } from "./states.ts";
import type { Step } from "./steps.ts";
import type { World } from "./world.ts";

/** Garbage collection takes a version's tasks, evaluations and Jobs with it. */
export function pruneVersions(world: World): Step[] {
  const kept = world.settings.SLUICE_KEEP_VERSIONS;
  if (!kept) return [];
  const surplus = <Some extends Version>(oldestFirst: Some[], groupOf: (version: Some) => string): Some[] => {
    const finished = oldestFirst.filter(({ status }) => isFinished(status?.status));
    return [...groupBy(finished, groupOf).values()].flatMap((group) => group.slice(0, -kept));
  };

  const versions = world
    .all(keptnWorkloadVersion)
    .sort((left, right) => compareArrivals(arrivalOf(left.object), arrivalOf(right.object)));
  const appVersions = world.all(keptnAppVersion).sort(oldestAppVersionFirst(world));
  const current = world.all(keptnApp).map((app) => currentVersionOf(world, app));
  const live = appVersions.filter((version) => current.includes(version) || !isFinished(version.status?.status));

  const isDeclared = ({ spec }: WorkloadVersion): boolean =>
    world
      .all(keptnWorkload)
      .some((workload) => workload.name === spec.workloadName && workload.spec.version === spec.version) ||
    live.some((app) => app.spec.appName === spec.app && app.spec.workloads?.some((item) => isReferenceTo(spec, item)));
  const candidates = surplus(versions, ({ spec }) => spec.workloadName).filter((version) => !isDeclared(version));
  // The one read of pods that already run.
  const inUse = candidates.length > 0 ? cohortsOf(world, world.list(kinds.Pod)).map(({ stored }) => stored) : [];

  // A workload version that is tried again starts from its app's verdict.
  const needed = [...current, ...versions.map(({ spec }) => appVersionFor(world, spec))];
  return [
    ...candidates.filter((version) => !inUse.includes(version)),
    ...surplus(appVersions, ({ spec }) => spec.appName).filter((version) => !needed.includes(version)),
  ].map(({ object }) => remove(object));
}
