import { GATED } from "../../shared/api/keptn/keys.ts";
import { kinds } from "../../shared/api/kinds.ts";
import type { Metadata } from "../../shared/api/object.ts";
import type { Reconciler } from "../../shared/engine/reconciler.ts";
import type { Settings } from "../../shared/runtime/settings.ts";
import { TASK_LABEL, UNSCHEDULED } from "./objects.ts";
import { readSnapshot } from "./read.ts";
import { reconcileNamespace } from "./reconcile.ts";
import { NamespaceState, type Snapshot } from "./state.ts";
import { trackState } from "./track-state.ts";

const { KeptnWorkload, KeptnWorkloadVersion, KeptnApp, KeptnAppVersion, KeptnTask, KeptnEvaluation } = kinds;
const { KeptnAppCreationRequest, KeptnAppContext, KeptnTaskDefinition, KeptnEvaluationDefinition } = kinds;

const MADE_KINDS = [KeptnWorkload, KeptnWorkloadVersion, KeptnApp, KeptnAppVersion, KeptnTask, KeptnEvaluation];
const INPUT_KINDS = [KeptnAppCreationRequest, KeptnAppContext, KeptnTaskDefinition, KeptnEvaluationDefinition];
const WATCHED_KINDS = [...MADE_KINDS, ...INPUT_KINDS];

function namespaceKey({ namespace }: Metadata): string[] {
  return namespace ? [namespace] : [];
}

/** Only a pod that may be gated wakes its namespace. If Keptn gated one without these keys, its KeptnWorkload does. */
function podKey(metadata: Metadata): string[] {
  const keys = Object.keys({ ...metadata.annotations, ...metadata.labels });
  const mayBeGated = keys.some((key) => key === GATED || key.startsWith("keptn.sh/"));
  return mayBeGated ? namespaceKey(metadata) : [];
}

/** Runs the checks of each new version, and releases its pods once they have passed. */
export function gates(settings: Settings): Reconciler<Snapshot> {
  return {
    name: "gates",
    scope: "namespace",
    permissions: [
      { kinds: [...WATCHED_KINDS, kinds.Job, kinds.ConfigMap], verbs: ["get", "list"] },
      { kinds: [kinds.KeptnConfig, kinds.Pod], verbs: ["list"] },
      {
        kinds: [kinds.KeptnMetric, kinds.ReplicaSet, kinds.StatefulSet, kinds.DaemonSet, kinds.Rollout],
        verbs: ["get"],
      },
      { kinds: [...MADE_KINDS, KeptnAppCreationRequest, kinds.Job, kinds.ConfigMap], verbs: ["create", "patch"] },
      { kinds: [...MADE_KINDS, KeptnTaskDefinition], subresource: "status", verbs: ["patch"] },
      { kinds: [...MADE_KINDS, KeptnTaskDefinition], subresource: "finalizers", verbs: ["update"] },
      // Some clusters let only those who may delete an object change its owner.
      {
        kinds: [KeptnWorkload, KeptnWorkloadVersion, KeptnAppVersion, KeptnAppCreationRequest, kinds.ConfigMap],
        verbs: ["delete"],
      },
      { kinds: [kinds.Pod], verbs: ["patch"] },
    ],
    watches: [
      { kind: kinds.Pod, selector: { fields: UNSCHEDULED }, keys: podKey },
      { kind: kinds.Job, selector: { labels: TASK_LABEL }, keys: namespaceKey },
      ...WATCHED_KINDS.map((kind) => ({ kind, keys: namespaceKey })),
    ],
    read: readSnapshot,
    reconcile(snapshot, { now }) {
      const state = new NamespaceState(snapshot, settings, now);
      return trackState(state, reconcileNamespace(state));
    },
  };
}
