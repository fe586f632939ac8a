// One KeptnAppVersion for each generation of a KeptnApp.

import { CHECK_LISTS } from "../../../shared/api/keptn/keys.ts";
import {
  keptnApp,
  keptnAppContext,
  keptnAppVersion,
  keptnWorkloadVersion,
  type WorkloadReference,
} from "../../../shared/api/keptn/versions.ts";
import { kinds } from "../../../shared/api/kinds.ts";
import { controllerReference, isControlledBy } from "../../../shared/api/object.ts";
import { report, type Steps, together, write } from "../../../shared/engine/steps.ts";
import { create, updateStatus, warning } from "../../../shared/kube/writes.ts";
import { compareText, present, sortBy, unique } from "../../../shared/util/collections.ts";
import { firstFree, generationTag, keptnName, nameChoices } from "../names.ts";
import {
  type App,
  type AppVersion,
  appOf,
  keyOfWorkloadVersion,
  type Version,
  type VersionId,
  versionKey,
  type WorkloadVersion,
} from "../objects.ts";
import type { NamespaceState } from "../state.ts";
import { shortName } from "./apps.ts";
import { APP_PHASES, type CheckLists } from "./phases.ts";

const RESULT_FIELDS = ["status", ...APP_PHASES.map(({ resultField }) => resultField)];
const DEPRECATED = Object.fromEntries(RESULT_FIELDS.map((field) => [field, "Deprecated"]));

export function* createAppVersions(state: NamespaceState): Steps {
  const lacking = state.all(keptnApp).filter((app) => !currentVersionOf(state, app));
  yield* together(lacking.map((app) => createVersion(state, app)));
}

/** Records each app's version in its status, and deprecates the earlier generations of that version. */
export function* markCurrentAppVersions(state: NamespaceState): Steps {
  const writes = state.all(keptnApp).flatMap((app) => {
    const current = currentVersionOf(state, app);
    if (!current) return [];
    const superseded = state
      .where(keptnAppVersion, appOf, app.name)
      .filter((other) => other.name !== current.name && isControlledBy(other.object, app.object))
      .filter((other) => other.spec.version === app.spec.version && !isSuperseded(other))
      .filter((other) => generationOf(state, other) > 0);
    const deprecations = superseded.map(({ object }) => updateStatus(object, DEPRECATED));
    return [updateStatus(app.object, { currentVersion: app.spec.version }), ...deprecations];
  });
  yield* write(writes);
}

function namesOf(app: string, version: string, generation = 1): [string, string] {
  return nameChoices(app, version, generationTag(generation));
}

export function currentVersionOf(state: NamespaceState, { name, spec, object }: App): AppVersion | undefined {
  return namesOf(name, spec.version, object.metadata.generation)
    .map((choice) => state.valid(keptnAppVersion, choice))
    .find((version) => version?.spec.appName === name && version.spec.version === spec.version);
}

export function currentAppVersions(state: NamespaceState): AppVersion[] {
  return present(state.all(keptnApp).map((app) => currentVersionOf(state, app)));
}

export function allVersions(state: NamespaceState): Version[] {
  return [...state.all(keptnWorkloadVersion), ...state.all(keptnAppVersion)];
}

function* createVersion(state: NamespaceState, { object, name: appName, spec, status }: App): Steps {
  const written = yield* state.get(kinds.KeptnAppContext, appName);
  const context = written && state.parse(keptnAppContext, written);
  // A version that was made without its context would skip the context's checks.
  if (context?.problem) return yield* report({ events: [warning(object, "ContextInvalid", context.problem.message)] });
  const previousVersion = status?.currentVersion === spec.version ? undefined : status?.currentVersion;
  const name = firstFree(state, kinds.KeptnAppVersion, namesOf(appName, spec.version, object.metadata.generation));
  const metadata = { namespace: state.namespace, name, ownerReferences: [controllerReference(object)] };
  const ofContext = context?.value.spec;
  const copied = { ...spec, ...ofContext, ...appCheckLists(spec, ofContext), appName, previousVersion };
  yield* write([create({ ...kinds.KeptnAppVersion, metadata, spec: copied })]);
}

/** The context's lists, each followed by what an app of an old API version lists itself. */
export function appCheckLists(app: CheckLists = {}, context: CheckLists = {}): CheckLists {
  const both = CHECK_LISTS.map((list) => [
    list,
    app[list] ? unique([...(context[list] ?? []), ...app[list]]) : context[list],
  ]);
  return { promotionTasks: context.promotionTasks, ...Object.fromEntries(both) };
}

/** Only its name records which generation of the app a version was made for. Returns 0 if the name fits none. */
function generationOf(state: NamespaceState, { name, spec }: AppVersion): number {
  let generation = state.named(kinds.KeptnApp, spec.appName)?.metadata.generation ?? 0;
  while (generation > 0 && !namesOf(spec.appName, spec.version, generation).includes(name)) generation--;
  return generation;
}

/** The keys of the workload versions that an item of an app's list can mean. This is the reverse of `shortName`. */
function keysMeantBy(app: string, { name, version }: WorkloadReference): string[] {
  const workloadNames = [keptnName(app, name), `${app}-${name}`, shortName(app, name) === name && name];
  return unique(present(workloadNames)).map((workloadName) => versionKey({ app, workloadName, version }));
}

/** The keys of the workload versions that an app version lists. */
export function listedKeysOf({ spec }: AppVersion): string[] {
  return (spec.workloads ?? []).flatMap((listed) => keysMeantBy(spec.appName, listed));
}

export function workloadVersionFor(
  state: NamespaceState,
  { spec }: AppVersion,
  listed: WorkloadReference,
): WorkloadVersion | undefined {
  const meant = keysMeantBy(spec.appName, listed).flatMap((key) =>
    state.where(keptnWorkloadVersion, keyOfWorkloadVersion, key),
  );
  return sortBy(meant, ({ name }) => name)[0];
}

/** A later generation deprecates every phase. A workload that is withdrawn leaves the pre-deployment results as they are. */
function isSuperseded({ status }: AppVersion): boolean {
  return status?.preDeploymentStatus === "Deprecated";
}

export function oldestAppVersionFirst(state: NamespaceState): (left: AppVersion, right: AppVersion) => number {
  const timeOf = ({ object }: AppVersion): string => object.metadata.creationTimestamp ?? "";
  return (left, right) =>
    compareText(timeOf(left), timeOf(right)) || generationOf(state, left) - generationOf(state, right);
}

/** The app version whose checks a workload version waits for: the newest that lists it and is not superseded. */
export function appVersionFor(state: NamespaceState, id: VersionId): AppVersion | undefined {
  return state
    .where(keptnAppVersion, listedKeysOf, versionKey(id))
    .filter((version) => !isSuperseded(version))
    .sort(oldestAppVersionFirst(state))
    .at(-1);
}
