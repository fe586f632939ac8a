// One KeptnAppVersion for each generation of a KeptnApp.
import { keptnApp, keptnAppContext, keptnAppVersion, type WorkloadReference } from "../../shared/api/keptn/versions.ts";
import { kinds } from "../../shared/api/kinds.ts";
import { controllerReference, isControlledBy } from "../../shared/api/object.ts";
import { create, updateStatus } from "../../shared/kube/writes.ts";
import { compareText } from "../../shared/util/collections.ts";
import { shortName } from "./apps.ts";
import { firstFree, generationTag, keptnName, nameChoices } from "./names.ts";
import type { App, AppVersion } from "./states.ts";
import { type Step, warn } from "./steps.ts";
import { byApp, parseAs, type World } from "./world.ts";

const DEPRECATED = {
  status: "Deprecated",
  preDeploymentStatus: "Deprecated",
  preDeploymentEvaluationStatus: "Deprecated",
  workloadOverallStatus: "Deprecated",
  postDeploymentStatus: "Deprecated",
  postDeploymentEvaluationStatus: "Deprecated",
  promotionStatus: "Deprecated",
};

export interface VersionId {
  app: string;
  workloadName: string;
  version: string;
}

export function keepAppVersions(world: World): Step[] {
  return world.all(keptnApp).flatMap((app): Step[] => {
    const current = currentVersionOf(world, app);
    if (!current) return newVersion(world, app);
    const superseded = world
      .where(keptnAppVersion, byApp, app.name)
      .filter((other) => other !== current && isControlledBy(other.object, app.object))
      .filter((other) => other.spec.version === app.spec.version && other.status?.status !== "Deprecated")
      .filter((other) => generationOf(world, other) > 0);
    return [
      updateStatus(app.object, { currentVersion: app.spec.version }),
      ...superseded.map(({ object }) => updateStatus(object, DEPRECATED)),
    ];
  });
}

function namesOf(app: string, version: string, generation = 1): [string, string] {
  return nameChoices(app, version, generationTag(generation));
}

export function currentVersionOf(world: World, { name, spec, object }: App): AppVersion | undefined {
  return namesOf(name, spec.version, object.metadata.generation)
    .flatMap((choice) => world.get(kinds.KeptnAppVersion, choice) ?? [])
    .map((found) => parseAs(keptnAppVersion, found).value)
    .find((version) => version?.spec.appName === name && version.spec.version === spec.version);
}

function newVersion(world: World, { object, name: appName, spec, status }: App): Step[] {
  const written = world.get(kinds.KeptnAppContext, appName);
  const context = written && parseAs(keptnAppContext, written);
  // Going on without it would skip its checks.
  if (context?.problem !== undefined) return [warn(object, "ContextInvalid", context.problem.message)];
  const previousVersion = status?.currentVersion === spec.version ? undefined : status?.currentVersion;
  const name = firstFree(world, kinds.KeptnAppVersion, namesOf(appName, spec.version, object.metadata.generation));
  const metadata = { namespace: world.namespace, name, ownerReferences: [controllerReference(object)] };
  const copied = { ...spec, ...context?.value.spec, appName, previousVersion };
  return [create({ ...kinds.KeptnAppVersion, metadata, spec: copied })];
}

/** Found from its name, the only place that has it. 0 if it is none of the generations that the app has had. */
function generationOf(world: World, { name, spec }: AppVersion): number {
  let generation = world.get(kinds.KeptnApp, spec.appName)?.metadata.generation ?? 0;
  while (generation > 0 && !namesOf(spec.appName, spec.version, generation).includes(name)) generation--;
  return generation;
}

export function isReferenceTo({ app, workloadName, version }: VersionId, listed: WorkloadReference): boolean {
  if (listed.version !== version) return false;
  return listed.name === shortName(app, workloadName) || keptnName(app, listed.name) === workloadName;
}

export function oldestAppVersionFirst(world: World): (left: AppVersion, right: AppVersion) => number {
  const timeOf = ({ object }: AppVersion): string => object.metadata.creationTimestamp ?? "";
  return (left, right) =>
    compareText(timeOf(left), timeOf(right)) || generationOf(world, left) - generationOf(world, right);
}

/** The one whose checks a workload version waits for: the newest that lists it and is not deprecated. */
export function appVersionFor(world: World, id: VersionId): AppVersion | undefined {
  return world
    .where(keptnAppVersion, byApp, id.app)
    .filter(({ status }) => status?.status !== "Deprecated")
    .filter(({ spec }) => spec.workloads?.some((listed) => isReferenceTo(id, listed)))
    .sort(oldestAppVersionFirst(world))
    .at(-1);
}
