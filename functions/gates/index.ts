import { GATED } from "../../shared/api/keptn/keys.ts";
import { kinds } from "../../shared/api/kinds.ts";
import type { Metadata } from "../../shared/api/object.ts";
import type { Reconciler } from "../../shared/engine/reconciler.ts";
import { lookUp } from "../../shared/engine/run.ts";
import type { Reader } from "../../shared/kube/client.ts";
import type { Settings } from "../../shared/runtime/settings.ts";
import { MADE_KINDS, TASK_LABEL, UNSCHEDULED } from "./objects.ts";
import { reconcileNamespace } from "./reconcile.ts";
import { NamespaceState, type Snapshot } from "./state.ts";
import { trackState } from "./track-state.ts";

const { KeptnAppCreationRequest, KeptnAppContext, KeptnTaskDefinition, KeptnEvaluationDefinition } = kinds;
const { KeptnWorkload, KeptnWorkloadVersion, KeptnApp, KeptnAppVersion, Job, ConfigMap } = kinds;

const INPUT_KINDS = [KeptnAppCreationRequest, KeptnAppContext, KeptnTaskDefinition, KeptnEvaluationDefinition];
const WATCHED_KINDS = [...MADE_KINDS, ...INPUT_KINDS];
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
  return {
    name: "gates",
    scope: "namespace",
    permissions: [
      { kinds: [...WATCHED_KINDS, Job, ConfigMap], verbs: ["get", "list"] },
      { kinds: [kinds.KeptnConfig, kinds.Pod], verbs: ["list"] },
      { kinds: [...POLLED_KINDS, kinds.KeptnMetricsProvider], verbs: ["get"] },
      { kinds: [...MADE_KINDS, KeptnAppCreationRequest, Job, ConfigMap], verbs: ["create", "patch"] },
      { kinds: [...MADE_KINDS, KeptnTaskDefinition], subresource: "status", verbs: ["patch"] },
      { kinds: [...MADE_KINDS, KeptnTaskDefinition], subresource: "finalizers", verbs: ["update"] },
      // Some clusters let only those who may delete an object change its owner.
      { kinds: DELETED_KINDS, verbs: ["delete"] },
      { kinds: [kinds.Pod, kinds.KeptnMetric], verbs: ["patch"] },
    ],
    watches: [
      { kind: kinds.Pod, selector: { fields: UNSCHEDULED }, keys: podKey },
      { kind: Job, selector: { labels: TASK_LABEL }, keys: namespaceKey },
      ...WATCHED_KINDS.map((kind) => ({ kind, keys: namespaceKey })),
    ],
    read,
    reconcile(snapshot, { now }) {
      const state = new NamespaceState(snapshot, settings, now);
      return trackState(state, reconcileNamespace(state));
    },
  };
}

/** Reads only what it takes to release the pods of a version that has passed. The reconcile reads the rest afterwards. */
async function read(reader: Reader, namespace: string): Promise<Snapshot> {
  const lists = [KeptnWorkload, KeptnWorkloadVersion, KeptnApp].map((kind) => ({ kind, namespace }));
  return { namespace, found: await lookUp(reader, [{ kind: kinds.Pod, namespace, fields: UNSCHEDULED }, ...lists]) };
}
