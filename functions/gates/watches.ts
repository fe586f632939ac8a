import { GATED } from "../../shared/api/keptn/keys.ts";
import { kinds } from "../../shared/api/kinds.ts";
import type { Metadata } from "../../shared/api/object.ts";
import type { WatchedFunction } from "../../shared/engine/reconciler.ts";
import type { Settings } from "../../shared/runtime/settings.ts";
import { keptnNamespaces, MADE_KINDS, TASK_LABEL, UNSCHEDULED } from "./resources.ts";

export const LOCAL_KINDS = [...MADE_KINDS, kinds.KeptnAppCreationRequest, kinds.KeptnAppContext];
export const DEFINITION_KINDS = [kinds.KeptnTaskDefinition, kinds.KeptnEvaluationDefinition];

function namespaceKey({ namespace }: Metadata): string[] {
  return namespace ? [namespace] : [];
}

/** Only a pod that may be gated wakes its namespace. If Keptn gated one without these keys, its KeptnWorkload does. */
function podKey(metadata: Metadata): string[] {
  const keys = Object.keys({ ...metadata.annotations, ...metadata.labels });
  const mayBeGated = keys.some((key) => key === GATED || key.startsWith("keptn.sh/"));
  return mayBeGated ? namespaceKey(metadata) : [];
}

export function gatesWatches(settings: Settings): WatchedFunction {
  // Functions on Lambda have no POD_NAMESPACE though their watcher has one, so the watcher allows for both defaults.
  const isShared = (_key: string, namespace = ""): boolean => keptnNamespaces(settings).includes(namespace);
  return {
    name: "gates",
    scope: "namespace",
    watches: [
      { kind: kinds.Pod, selector: { fields: UNSCHEDULED }, keys: podKey },
      { kind: kinds.Job, selector: { labels: TASK_LABEL }, keys: namespaceKey },
      { kind: kinds.StatefulSet, isReadBy: (key, namespace) => key === namespace },
      ...LOCAL_KINDS.map((kind) => ({ kind, keys: namespaceKey })),
      ...DEFINITION_KINDS.map((kind) => ({ kind, keys: namespaceKey, isReadBy: isShared })),
    ],
  };
}
