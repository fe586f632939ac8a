// From gated pods to KeptnWorkloads, and from both to KeptnWorkloadVersions.
import { keptnWorkload, type WorkloadSpec } from "../../shared/api/keptn/versions.ts";
import { kinds } from "../../shared/api/kinds.ts";
import { controllerReference } from "../../shared/api/object.ts";
import { create, updateField, updateStatus } from "../../shared/kube/writes.ts";
import { groupBy } from "../../shared/util/collections.ts";
import { sameJson, withField } from "../../shared/util/json.ts";
import { appVersionFor } from "./app-versions.ts";
import { isUsersApp } from "./apps.ts";
import { firstFree, nameChoices } from "./names.ts";
import { type Arrival, arrivalOf, type Cohort, cohortsOf, compareArrivals, declaredBy, versionOf } from "./pods.ts";
import type { Workload } from "./states.ts";
import type { Step } from "./steps.ts";
import type { World } from "./world.ts";
import { parseAs } from "./world.ts";

/** The arrival of the pod that a workload last followed. Without it, an older pod that is still held would win it back. */
const FOLLOWED = "sluice/followed-pod";

export function followPods(world: World): Step[] {
  return [...groupBy(cohortsOf(world), (cohort) => cohort.workloadName)].flatMap(([name, cohorts]) => {
    const observed = world.get(kinds.KeptnWorkload, name);
    const workload = observed && parseAs(keptnWorkload, observed).value;
    const news = cohorts
      .filter(({ newest }) => !workload || compareArrivals(arrivalOf(newest), followedBy(world, workload)) > 0)
      .sort((left, right) => compareArrivals(arrivalOf(left.newest), arrivalOf(right.newest)));
    const followed = cohorts.find((cohort) => needsListing(world, cohort)) ?? news.at(-1);
    const declared = followed && declaredBy(followed);
    if (!declared) return [];

    const metadata = { namespace: world.namespace, name, ...observed?.metadata, ownerReferences: [declared.owner] };
    const desired = { ...kinds.KeptnWorkload, ...observed, metadata, spec: declared.spec };
    // A scale-up changes nothing, and leaves no other pod behind to be taken for news.
    const passesOver = news.some((cohort) => compareArrivals(arrivalOf(cohort.newest), arrivalOf(followed.newest)) < 0);
    if (sameJson(observed, desired) && !passesOver) return [];
    const marked = withField(desired, ["metadata", "annotations", FOLLOWED], arrivalOf(followed.newest).join(" "));
    return observed ? { action: "update", observed, desired: marked } : create(marked);
  });
}

/** A generated app lists one version of each workload, so versions that arrive together take turns. */
function needsListing(world: World, cohort: Cohort): boolean {
  if (cohort.stored?.status?.currentPhase || isUsersApp(world, cohort.app)) return false;
  return !appVersionFor(world, cohort) && declaredBy(cohort) !== undefined;
}

/** A workload that Keptn made has followed the pods that came before its version did. */
function followedBy(world: World, { object, name, spec }: Workload): Arrival {
  const [time, resourceVersion] = object.metadata.annotations?.[FOLLOWED]?.split(" ").map(Number) ?? [];
  if (time && resourceVersion) return [time, resourceVersion];
  return [arrivalOf(versionOf(world, spec.app, name, spec.version)?.object ?? object)[0], 0];
}

export function keepWorkloadVersions(world: World): Step[] {
  const cohorts = groupBy(cohortsOf(world), (cohort) => cohort.workloadName);
  return world.all(keptnWorkload).flatMap((workload): Step[] => {
    const { object, name, spec, status } = workload;
    const lacking = (cohorts.get(name) ?? []).filter(({ stored }) => !stored);
    const current = versionOf(world, spec.app, name, spec.version);
    if (
      !current &&
      (status?.currentVersion !== spec.version || lacking.some(({ version }) => version === spec.version))
    ) {
      return newVersion(world, workload, spec);
    }

    // The first also mends a pass that was cut off after the version had been made.
    const isNew = current && (current.spec.previousVersion === status?.currentVersion || !current.status?.currentPhase);
    if (isNew && status?.currentVersion !== spec.version)
      return [updateStatus(object, { currentVersion: spec.version })];

    const others = lacking.flatMap((cohort) => declaredBy(cohort)?.spec ?? []);
    const { workloadName, previousVersion, traceId } = current?.spec ?? {};
    return [
      ...(current ? [updateField(current.object, ["spec"], { ...spec, workloadName, previousVersion, traceId })] : []),
      ...others.flatMap((other) => newVersion(world, workload, other)),
    ];
  });
}

function newVersion(world: World, { object, name: workloadName, status }: Workload, spec: WorkloadSpec): Step[] {
  const kind = kinds.KeptnWorkloadVersion;
  const choices = nameChoices(workloadName, spec.version);
  // Its successor gets the same name, once it is gone.
  if (choices.some((name) => world.get(kind, name)?.metadata.deletionTimestamp)) return [];
  const previousVersion = status?.currentVersion === spec.version ? undefined : status?.currentVersion;
  const metadata = {
    namespace: world.namespace,
    name: firstFree(world, kind, choices),
    ownerReferences: [controllerReference(object)],
  };
  return [create({ ...kind, metadata, spec: { ...spec, workloadName, previousVersion } })];
}
