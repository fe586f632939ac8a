import { crdNameOf, kinds } from "../../shared/api/kinds.ts";
import type { Reconciler } from "../../shared/engine/reconciler.ts";
import { PROXY } from "../../shared/flagd/names.ts";
import type { Settings } from "../../shared/runtime/settings.ts";
import { readKindsWithoutStatus, readNamespace } from "./read.ts";
import { reconcileNamespace } from "./reconcile.ts";
import { ACCESS_NAME, FLAG_KINDS, OUTPUT_KINDS } from "./resources.ts";
import type { Snapshot } from "./snapshot.ts";
import { flagsWatches } from "./watches.ts";

/** Makes what a namespace's flagds need: files, the right to read flags, a proxy, and the objects of each Flagd. */
export function flags(settings: Settings): Reconciler<[Snapshot, kindsWithoutStatus: string[]]> {
  const changes = ["create", "patch", "delete"] as const;
  return {
    ...flagsWatches(settings),
    permissions: [
      { kinds: [...FLAG_KINDS, kinds.Pod], verbs: ["list"] },
      // Kubernetes lets nobody grant a right that they lack.
      { kinds: [kinds.FeatureFlag], verbs: ["get", "watch"] },
      { kinds: FLAG_KINDS, subresource: "status", verbs: ["patch"] },
      { kinds: [kinds.FeatureFlag], subresource: "finalizers", verbs: ["update"] },
      { kinds: [kinds.CustomResourceDefinition], names: FLAG_KINDS.map(crdNameOf), verbs: ["get"] },
      { kinds: OUTPUT_KINDS, verbs: ["get", "list"] },
      {
        kinds: [kinds.ConfigMap, kinds.Deployment, kinds.Service, kinds.Ingress, kinds.HTTPRoute],
        verbs: [...changes],
      },
      { kinds: [kinds.NetworkPolicy], names: [PROXY.name], verbs: [...changes] },
      { kinds: [kinds.Role, kinds.RoleBinding], names: [ACCESS_NAME], verbs: [...changes] },
      { kinds: [kinds.Pod], verbs: ["patch"] },
    ],
    read: (reader, namespace) =>
      Promise.all([readNamespace(reader, namespace, settings), readKindsWithoutStatus(reader)]),
    reconcile: ([snapshot, kindsWithoutStatus], context) =>
      reconcileNamespace(snapshot, kindsWithoutStatus, settings, context),
  };
}
