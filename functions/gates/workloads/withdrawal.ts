// A version is withdrawn when it has been rolled back, replaced or scaled to zero, so that no pod of it is to come.
import { keptnWorkload, type WorkloadSpec } from "../../../shared/api/keptn/versions.ts";
import { kinds } from "../../../shared/api/kinds.ts";
import type { Steps } from "../../../shared/engine/steps.ts";
import { isHandWritten, type VersionId } from "../objects.ts";
import { gatedPodsOf, livePodsControlledBy, livePodsOf } from "../pods/groups.ts";
import { isRolledOut, readOwner, wantsPods } from "../pods/owners.ts";
import type { NamespaceState } from "../state.ts";

export function* isWithdrawn(state: NamespaceState, spec: WorkloadSpec & VersionId): Steps<boolean> {
  const workload = state.valid(keptnWorkload, spec.workloadName);
  if (!workload || isHandWritten(workload) || gatedPodsOf(state, spec).length > 0) return false;
  const owner = yield* readOwner(state, spec.resourceReference);
  // While no other version has shown itself, a missing pod is only about to be made again.
  if (wantsPods(owner) && workload.spec.version === spec.version) {
    if (owner.object.kind === kinds.ReplicaSet.kind || !(yield* isRolledOut(state, owner))) return false;
  }
  if ((yield* livePodsOf(state, spec)).length > 0) return false;
  return !wantsPods(owner) || (yield* livePodsControlledBy(state, owner.object)).length > 0;
}
