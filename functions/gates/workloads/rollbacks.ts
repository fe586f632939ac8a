// Rolling back to pods that never stopped makes no new pod, so no gated pod tells of it. Nor does the end of a rollout.
import { revisionOf } from "../../../shared/api/keptn/keys.ts";
import { keptnWorkload } from "../../../shared/api/keptn/versions.ts";
import { kinds } from "../../../shared/api/kinds.ts";
import { controllerOf, type OwnerReference } from "../../../shared/api/object.ts";
import { report, type Steps, together, write } from "../../../shared/engine/steps.ts";
import { update } from "../../../shared/kube/writes.ts";
import { groupBy, present } from "../../../shared/util/collections.ts";
import { withField } from "../../../shared/util/json.ts";
import { isHandWritten, versionIdOf, WITHDRAWN, type Workload } from "../objects.ts";
import { groupPods, liveGroupsOf, newestGroup, type PodGroup, storedVersion } from "../pods/groups.ts";
import { type Owner, readOwner, wantsPods } from "../pods/owners.ts";
import { slowPollTime } from "../reports.ts";
import type { NamespaceState } from "../state.ts";
import { isUsersApp, requestApp } from "../versions/apps.ts";
import { lastFollowed, withOwners } from "./follow.ts";
import { isWithdrawn } from "./withdrawal.ts";

/** Moves each workload whose version has gone to the pods that it still has, and drops the owners that it has outgrown. */
export function* followRollbacks(state: NamespaceState): Steps {
  const gated = groupBy(groupPods(state), (group) => group.workloadName);
  const made = state.all(keptnWorkload).filter((workload) => !isHandWritten(workload));
  yield* together(made.map((workload) => followRollback(state, workload, gated.get(workload.name) ?? [])));
}

function* followRollback(state: NamespaceState, workload: Workload, gated: PodGroup[]): Steps {
  const { object, name, spec } = workload;
  if (gated.some(({ version }) => version === spec.version)) return;
  const retired = yield* retiredOwners(state, workload, gated);
  const ownerReferences = object.metadata.ownerReferences?.filter(({ uid }) => !retired.includes(uid));
  let desired = withField(object, ["metadata", "ownerReferences"], ownerReferences);

  const id = versionIdOf(workload);
  const version = storedVersion(state, id);
  const isInDoubt =
    version && version.status?.deploymentStatus !== "Succeeded" && !object.metadata.annotations?.[WITHDRAWN];
  const hasGone = isInDoubt && (yield* isWithdrawn(state, id));
  if (hasGone || retired.includes(spec.resourceReference.uid)) {
    const remaining = yield* newestLiveGroup(state, name);
    if (remaining?.declared) {
      // The request comes first, since nothing would ask for it once the workload has moved.
      if (remaining.version !== spec.version && !isUsersApp(state, spec.app))
        yield* requestApp(state, spec.app, [remaining]);
      desired = withOwners({ ...desired, spec: remaining.declared }, remaining.pods);
    }
    const isLeftOut = !remaining?.declared && (hasGone || object.metadata.annotations?.[WITHDRAWN]);
    desired = withField(desired, ["metadata", "annotations", WITHDRAWN], isLeftOut ? "true" : undefined);
  }
  yield* write([update(object, desired)]);
}

function* newestLiveGroup(state: NamespaceState, workloadName: string): Steps<PodGroup | undefined> {
  const groups = yield* liveGroupsOf(state, workloadName);
  return newestGroup(groups.filter((group) => storedVersion(state, group)));
}

/** The UIDs of the ReplicaSets that are scaled to zero, and whose parent's newer ReplicaSet owns the workload too. */
function* retiredOwners(state: NamespaceState, workload: Workload, gated: PodGroup[]): Steps<(string | undefined)[]> {
  const references = workload.object.metadata.ownerReferences?.filter(({ kind }) => kind === kinds.ReplicaSet.kind);
  // Names of one parent's ReplicaSets differ only in their last part, so most workloads need no read.
  const stemOf = ({ name }: OwnerReference): string => name.replace(/[^-]*$/, "");
  const related = [...groupBy(references ?? [], stemOf).values()].filter((group) => group.length > 1).flat();
  const sets = present(yield* together(related.map((reference) => readOwner(state, reference))));
  const superseded = sets.filter((set) => sets.some((other) => isNewerSibling(other, set)));
  if (superseded.some(wantsPods)) yield* report({ wakeAt: slowPollTime(state.now, lastFollowed(state, workload)[0]) });
  const inUse = gated.flatMap(({ pods }) => pods.map((pod) => controllerOf(pod)?.uid));
  const retired = superseded.filter((set) => set.spec.replicas === 0).map(({ object }) => object.metadata.uid);
  return retired.filter((uid) => !inUse.includes(uid));
}

function isNewerSibling({ object: newer }: Owner, { object: older }: Owner): boolean {
  const parent = controllerOf(older)?.uid;
  const newRevision = revisionOf(newer) ?? 0;
  const oldRevision = revisionOf(older) ?? Infinity;
  return parent !== undefined && controllerOf(newer)?.uid === parent && newRevision > oldRevision;
}
