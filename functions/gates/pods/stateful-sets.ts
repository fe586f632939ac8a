// A StatefulSet waits for its pod to be ready before it replaces it, even after a rollback. A gated pod never is.
import { workloadOwnerOf } from "../../../shared/api/keptn/keys.ts";
import { kinds } from "../../../shared/api/kinds.ts";
import { type KubeObject, lastEditOf } from "../../../shared/api/object.ts";
import { report, type Steps, together, write } from "../../../shared/engine/steps.ts";
import { normal, remove } from "../../../shared/kube/writes.ts";
import { slowPollTime } from "../reports.ts";
import type { NamespaceState } from "../state.ts";
import { gatedPods } from "./groups.ts";
import { isObserved, type Owner, readOwner } from "./owners.ts";

/** Deletes each gated pod that its StatefulSet would now make from another template. Such a pod has never run. */
export function* replaceOutdatedPods(state: NamespaceState): Steps {
  yield* together(gatedPods(state).map((pod) => replaceIfOutdated(state, pod)));
}

function* replaceIfOutdated(state: NamespaceState, pod: KubeObject): Steps {
  const set = yield* statefulSetOf(state, pod);
  if (!set || set.spec.updateStrategy.type === "OnDelete") return;
  if (!isObserved(set)) return yield* report({ wakeAt: slowPollTime(state.now, lastEditOf(set.object)) });
  if (!isOutdated(pod, set)) return;
  const message = `deleted the held pod ${pod.metadata.name}, so that it is made again from the present template`;
  yield* write([{ ...remove(pod), events: [normal(set.object, "HeldPodReplaced", message)] }]);
}

export function* statefulSetOf(state: NamespaceState, pod: KubeObject): Steps<Owner | undefined> {
  const owner = workloadOwnerOf(pod.metadata);
  return owner?.kind === kinds.StatefulSet.kind ? yield* readOwner(state, owner) : undefined;
}

export function isOutdated({ metadata }: KubeObject, set: Owner): boolean {
  const { spec, status } = set;
  const { type, rollingUpdate } = spec.updateStrategy;
  // The controller makes this many of the first pods from the revision that it is leaving.
  const keptBack = type === "OnDelete" ? 0 : (rollingUpdate?.partition ?? status.currentReplicas);
  const position = Number(metadata.name.split("-").at(-1)) - spec.ordinals.start;
  const next = position < keptBack ? status.currentRevision : status.updateRevision;
  const own = metadata.labels?.["controller-revision-hash"];
  return isObserved(set) && own !== undefined && next !== undefined && own !== next;
}
