// Keeps each KeptnWorkload at what its newest gated pod declares.
import { workloadOwnerOf } from "../../../shared/api/keptn/keys.ts";
import { keptnWorkload } from "../../../shared/api/keptn/versions.ts";
import { kinds } from "../../../shared/api/kinds.ts";
import type { KubeObject } from "../../../shared/api/object.ts";
import { type Steps, write } from "../../../shared/engine/steps.ts";
import { createOrUpdate, update, type Write } from "../../../shared/kube/writes.ts";
import { groupBy, indexBy, present, unlessEmpty } from "../../../shared/util/collections.ts";
import { sameJson, withField } from "../../../shared/util/json.ts";
import { versionIdOf, WITHDRAWN, type Workload } from "../objects.ts";
import {
  type Arrival,
  arrivalOf,
  compareArrivals,
  groupPods,
  newestGroup,
  type PodGroup,
  storedVersion,
} from "../pods/groups.ts";
import type { NamespaceState } from "../state.ts";
import { appVersionFor } from "../versions/app-versions.ts";
import { isUsersApp } from "../versions/apps.ts";

/** The arrival of the pod that a workload last followed. It keeps an older, gated pod from being followed again. */
const FOLLOWED = "sluice/followed-pod";

/** Returns whether any workload changed. */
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
  const observed = state.named(kinds.KeptnWorkload, name);
  const workload = state.valid(keptnWorkload, name);
  const last = workload && lastFollowed(state, workload);
  const newer = groups.filter(({ arrival }) => !last || compareArrivals(arrival, last) > 0);
  // A version cannot begin until its generated app lists it, so an unlisted version goes before newer pods.
  const followed = groups.find((one) => mayNeedListing(state, one) && !appVersionFor(state, one)) ?? newestGroup(newer);
  const pods = groups.flatMap((group) => group.pods);
  if (!followed?.declared) return observed && update(observed, withOwners(observed, pods));

  const metadata = { namespace: state.namespace, name, ...observed?.metadata };
  const desired = withOwners({ ...kinds.KeptnWorkload, ...observed, metadata, spec: followed.declared }, pods);
  // A scale-up needs no write, unless it skips a pod that would otherwise be followed once this one is released.
  const skipsPods = newer.some(({ arrival }) => compareArrivals(arrival, followed.arrival) < 0);
  if (sameJson(observed, desired) && !skipsPods && !metadata.annotations?.[WITHDRAWN]) return undefined;
  const annotations = { ...metadata.annotations, [FOLLOWED]: followed.arrival.join(" "), [WITHDRAWN]: undefined };
  return createOrUpdate(observed, withField(desired, ["metadata", "annotations"], annotations));
}

/** Garbage collection takes a workload and all its results once no owner is left, so every owner of its pods is added. */
export function withOwners(workload: KubeObject, pods: KubeObject[]): KubeObject {
  const ofPods = present(pods.map(({ metadata }) => workloadOwnerOf(metadata)));
  const added = ofPods.map(({ apiVersion, kind, name, uid }) => ({ apiVersion, kind, name, uid }));
  const owners = indexBy([...(workload.metadata.ownerReferences ?? []), ...added], ({ uid }) => uid);
  return withField(workload, ["metadata", "ownerReferences"], unlessEmpty([...owners.values()]));
}

/** A workload that Keptn made has no annotation. It counts as having followed every pod older than its version. */
export function lastFollowed(state: NamespaceState, workload: Workload): Arrival {
  const { object } = workload;
  const [createdMs, admittedMs = 0] = object.metadata.annotations?.[FOLLOWED]?.split(" ").map(Number) ?? [];
  if (createdMs) return [createdMs, admittedMs];
  return [arrivalOf(storedVersion(state, versionIdOf(workload))?.object ?? object)[0], -1];
}
