import { GATED } from "../../shared/api/keptn/keys.ts";
import { kinds } from "../../shared/api/kinds.ts";
import type { Metadata } from "../../shared/api/object.ts";
import { loadedOnUse, type Reconciler } from "../../shared/engine/reconciler.ts";
import type { Settings } from "../../shared/runtime/settings.ts";
import { MADE_KINDS, TASK_LABEL, UNSCHEDULED, USUAL_KEPTN_NAMESPACE } from "./objects.ts";
import type { Snapshot } from "./state.ts";

const { KeptnAppCreationRequest, KeptnAppContext, KeptnTaskDefinition, KeptnEvaluationDefinition } = kinds;
const { KeptnWorkload, KeptnWorkloadVersion, KeptnAppVersion, Job, ConfigMap } = kinds;

const LOCAL_KINDS = [...MADE_KINDS, KeptnAppCreationRequest, KeptnAppContext];
const DEFINITION_KINDS = [KeptnTaskDefinition, KeptnEvaluationDefinition];
const POLLED_KINDS = [kinds.KeptnMetric, kinds.ReplicaSet, kinds.StatefulSet, kinds.DaemonSet, kinds.Rollout];
const DELETED_KINDS = [KeptnWorkload, KeptnWorkloadVersion, KeptnAppVersion, KeptnAppCreationRequest, ConfigMap];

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
  // Functions on Lambda have no POD_NAMESPACE though their watcher has one, so the watcher allows for both defaults.
  const { SLUICE_KEPTN_NAMESPACE: chosen, POD_NAMESPACE: own } = settings;
  const isShared = (_key: string, namespace: string | undefined): boolean =>
    chosen ? namespace === chosen : namespace === own || namespace === USUAL_KEPTN_NAMESPACE;
  return {
    name: "gates",
    scope: "namespace",
    permissions: [
      { kinds: [...LOCAL_KINDS, ...DEFINITION_KINDS, Job, ConfigMap], verbs: ["get", "list"] },
      { kinds: [kinds.KeptnConfig, kinds.Pod], verbs: ["list"] },
      { kinds: [...POLLED_KINDS, kinds.KeptnMetricsProvider], verbs: ["get"] },
      { kinds: [...MADE_KINDS, KeptnAppCreationRequest, Job, ConfigMap], verbs: ["create", "patch"] },
      { kinds: [...MADE_KINDS, KeptnTaskDefinition], subresource: "status", verbs: ["patch"] },
      { kinds: [...MADE_KINDS, KeptnTaskDefinition], subresource: "finalizers", verbs: ["update"] },
      // Some clusters let only those who may delete an object change its owner.
      { kinds: DELETED_KINDS, verbs: ["delete"] },
      // Only for a held pod that its StatefulSet would never replace.
      { kinds: [kinds.Pod], verbs: ["delete"] },
      { kinds: [kinds.Pod, kinds.KeptnMetric], verbs: ["patch"] },
    ],
    watches: [
      { kind: kinds.Pod, selector: { fields: UNSCHEDULED }, keys: podKey },
      { kind: Job, selector: { labels: TASK_LABEL }, keys: namespaceKey },
      { kind: kinds.StatefulSet, isReadBy: (key, namespace) => key === namespace },
      ...LOCAL_KINDS.map((kind) => ({ kind, keys: namespaceKey })),
      ...DEFINITION_KINDS.map((kind) => ({ kind, keys: namespaceKey, isReadBy: isShared })),
    ],
    ...loadedOnUse<Snapshot>(async () => {
      const { readNamespace } = await import("./read.ts");
      const { reconcileNamespace } = await import("./reconcile.ts");
      const { NamespaceState } = await import("./state.ts");
      const { trackState } = await import("./track-state.ts");
      return {
        read: readNamespace,
        reconcile(snapshot, { now }) {
          const state = new NamespaceState(snapshot, settings, now);
          return trackState(state, reconcileNamespace(state));
        },
      };
    }),
  };
}
