// Records what gated pods declare, in KeptnWorkloads and KeptnWorkloadVersions.
import { keptnWorkload, type WorkloadSpec } from "../../../shared/api/keptn/versions.ts";
import { kinds } from "../../../shared/api/kinds.ts";
import { controllerReference } from "../../../shared/api/object.ts";
import { type Steps, together, write } from "../../../shared/engine/steps.ts";
import { create, createOrUpdate, updateField, updateStatus, type Write } from "../../../shared/kube/writes.ts";
import { groupBy } from "../../../shared/util/collections.ts";
import { sameJson, withField } from "../../../shared/util/json.ts";
import { firstFree, nameChoices } from "../names.ts";
import type { Workload } from "../objects.ts";
import { type Arrival, arrivalOf, compareArrivals, groupPods, type PodGroup, storedVersion } from "../pods/groups.ts";
import type { NamespaceState } from "../state.ts";
import { appVersionFor } from "./app-versions.ts";
import { isUsersApp } from "./apps.ts";

/** The arrival of the pod that a workload last followed. It keeps an older, held pod from being followed again. */
const FOLLOWED = "sluice/followed-pod";

/** Sets each KeptnWorkload to what its newest gated pod declares. Returns whether any changed. */
export function* followPods(state: NamespaceState): Steps<boolean> {
  const groups = groupPods(state);
  if (groups.some((group) => mayNeedListing(state, group))) yield* state.load({ kind: kinds.KeptnAppVersion });
  const byWorkload = groupBy(groups, (group) => group.workloadName);
  const writes = [...byWorkload].flatMap(([name, own]) => follow(state, name, own) ?? []);
  const resultOf = yield* write(writes);
  return writes.some((one) => ["created", "configured"].includes(resultOf(one).outcome));
}

function mayNeedListing(state: NamespaceState, group: PodGroup): boolean {
  return Boolean(group.declared) && !storedVersion(state, group)?.status?.currentPhase && !isUsersApp(state, group.app);
}

function follow(state: NamespaceState, name: string, groups: PodGroup[]): Write | undefined {
  const [observed, workload] = [state.named(kinds.KeptnWorkload, name), state.valid(keptnWorkload, name)];
  const last = workload && lastFollowed(state, workload);
  const newer = groups.filter(({ arrival }) => !last || compareArrivals(arrival, last) > 0);
  newer.sort((left, right) => compareArrivals(left.arrival, right.arrival));
  // A version cannot begin until its generated app lists it, so an unlisted version goes before newer pods.
  const followed = groups.find((one) => mayNeedListing(state, one) && !appVersionFor(state, one)) ?? newer.at(-1);
  if (!followed?.declared) return undefined;

  const { declared } = followed;
  const metadata = { namespace: state.namespace, name, ...observed?.metadata, ownerReferences: [declared.owner] };
  const desired = { ...kinds.KeptnWorkload, ...observed, metadata, spec: declared.spec };
  // A scale-up needs no write, unless it skips a pod that would otherwise be followed once this one is released.
  const skipsPods = newer.some(({ arrival }) => compareArrivals(arrival, followed.arrival) < 0);
  if (sameJson(observed, desired) && !skipsPods) return undefined;
  const marked = withField(desired, ["metadata", "annotations", FOLLOWED], followed.arrival.join(" "));
  return createOrUpdate(observed, marked);
}

/** A workload that Keptn made has no annotation. It counts as having followed every pod older than its version. */
function lastFollowed(state: NamespaceState, { object, name, spec }: Workload): Arrival {
  const [time, resourceVersion] = object.metadata.annotations?.[FOLLOWED]?.split(" ").map(Number) ?? [];
  if (time && resourceVersion) return [time, resourceVersion];
  return [arrivalOf(storedVersion(state, { ...spec, workloadName: name })?.object ?? object)[0], 0];
}

export function* recordWorkloadVersions(state: NamespaceState): Steps {
  const groups = groupBy(groupPods(state), (group) => group.workloadName);
  yield* together(state.all(keptnWorkload).map((one) => recordVersionsOf(state, one, groups.get(one.name) ?? [])));
}

function* recordVersionsOf(state: NamespaceState, workload: Workload, groups: PodGroup[]): Steps {
  const { object, name, spec, status } = workload;
  const id = { ...spec, workloadName: name };
  const isRecorded = status?.currentVersion === spec.version;
  // A version that somebody deleted is created again only if a pod waits for it.
  if (!storedVersion(state, id) && (!isRecorded || groups.some(({ version }) => version === spec.version))) {
    yield* write([newVersion(state, workload, spec)]);
    if (!storedVersion(state, id)) return;
  }

  // A rollback leaves `currentVersion` as it is, so only a new version is recorded there.
  const current = storedVersion(state, id);
  const isNew = current && (current.spec.previousVersion === status?.currentVersion || !current.status?.currentPhase);
  if (isNew && !isRecorded) yield* write([updateStatus(object, { currentVersion: spec.version })]);
  const stored = state.valid(keptnWorkload, name);
  if (!stored || (isNew && stored.status?.currentVersion !== spec.version)) return;

  const { workloadName, previousVersion, traceId } = current?.spec ?? {};
  const others = groups.flatMap((group) => (storedVersion(state, group) ? [] : (group.declared?.spec ?? [])));
  yield* write([
    current && updateField(current.object, ["spec"], { ...spec, workloadName, previousVersion, traceId }),
    ...others.map((other) => newVersion(state, stored, other)),
  ]);
}

function newVersion(state: NamespaceState, { object, name, status }: Workload, spec: WorkloadSpec): Write | undefined {
  const kind = kinds.KeptnWorkloadVersion;
  const choices = nameChoices(name, spec.version);
  // A version that is being deleted is waited for, so that its successor gets the same name.
  if (choices.some((choice) => state.named(kind, choice)?.metadata.deletionTimestamp)) return undefined;
  const previousVersion = status?.currentVersion === spec.version ? undefined : status?.currentVersion;
  const ownerReferences = [controllerReference(object)];
  const metadata = { namespace: state.namespace, name: firstFree(state, kind, choices), ownerReferences };
  return create({ ...kind, metadata, spec: { ...spec, workloadName: name, previousVersion } });
}
