import { kinds } from "../../shared/api/kinds.ts";
import type { Reconciler } from "../../shared/engine/reconciler.ts";
import type { Settings } from "../../shared/runtime/settings.ts";
import { readNamespace } from "./read.ts";
import { reconcileNamespace } from "./reconcile.ts";
import { MADE_KINDS } from "./resources.ts";
import { NamespaceState, type Snapshot } from "./state.ts";
import { trackState } from "./track-state.ts";
import { DEFINITION_KINDS, gatesWatches, LOCAL_KINDS } from "./watches.ts";

const { KeptnAppCreationRequest, KeptnTaskDefinition } = kinds;
const { KeptnWorkload, KeptnWorkloadVersion, KeptnAppVersion, Job, ConfigMap } = kinds;

const POLLED_KINDS = [kinds.KeptnMetric, kinds.ReplicaSet, kinds.StatefulSet, kinds.DaemonSet, kinds.Rollout];
const DELETED_KINDS = [KeptnWorkload, KeptnWorkloadVersion, KeptnAppVersion, KeptnAppCreationRequest, ConfigMap];

/** Runs the checks of each new version, and releases its pods once they have passed. */
export function gates(settings: Settings): Reconciler<Snapshot> {
  return {
    ...gatesWatches(settings),
    permissions: [
      { kinds: [...LOCAL_KINDS, ...DEFINITION_KINDS, Job, ConfigMap], verbs: ["get", "list"] },
      { kinds: [kinds.KeptnConfig, kinds.Pod], verbs: ["list"] },
      { kinds: [...POLLED_KINDS, kinds.Deployment, kinds.KeptnMetricsProvider], verbs: ["get"] },
      { kinds: [...MADE_KINDS, KeptnAppCreationRequest, Job, ConfigMap], verbs: ["create", "patch"] },
      { kinds: [...MADE_KINDS, KeptnTaskDefinition], subresource: "status", verbs: ["patch"] },
      { kinds: [...MADE_KINDS, KeptnTaskDefinition], subresource: "finalizers", verbs: ["update"] },
      // Some clusters let only those who may delete an object change its owner.
      { kinds: DELETED_KINDS, verbs: ["delete"] },
      // Only for a gated pod that its StatefulSet would never replace.
      { kinds: [kinds.Pod], verbs: ["delete"] },
      { kinds: [kinds.Pod, kinds.KeptnMetric], verbs: ["patch"] },
    ],
    read: readNamespace,
    reconcile(snapshot, { now }) {
      const state = new NamespaceState(snapshot, settings, now);
      return trackState(state, reconcileNamespace(state));
    },
  };
}
