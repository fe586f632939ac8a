import { kinds } from "../../shared/api/kinds.ts";
import { CLUSTER_KEY, loadedOnUse, type Reconciler } from "../../shared/engine/reconciler.ts";
import { AUTHORINO_NAME, MANAGED_LIMITADOR_NAME } from "../../shared/kuadrant/names.ts";
import type { Snapshot } from "./reconcile.ts";

const DEPENDENCIES = [kinds.Gateway, kinds.EnvoyFilter, kinds.EnvoyPatchPolicy, kinds.AuthConfig];

/** Reconciles the Limitador and the Authorino of the active Kuadrant, and the status of every Kuadrant. */
export function kuadrant(): Reconciler<Snapshot> {
  return {
    name: "kuadrant",
    scope: "cluster",
    permissions: [
      { kinds: [kinds.Kuadrant, kinds.Limitador, kinds.AuthPolicy, ...DEPENDENCIES], verbs: ["list"] },
      { kinds: [kinds.Authorino], names: [AUTHORINO_NAME], verbs: ["list", "create", "patch"] },
      { kinds: [kinds.Kuadrant], verbs: ["patch"] },
      { kinds: [kinds.Kuadrant], subresource: "status", verbs: ["patch"] },
      { kinds: [kinds.Kuadrant], subresource: "finalizers", verbs: ["update"] },
      { kinds: [kinds.Limitador], names: [MANAGED_LIMITADOR_NAME], verbs: ["create", "patch", "delete"] },
    ],
    watches: [
      { kind: kinds.Kuadrant, keys: () => [CLUSTER_KEY] },
      { kind: kinds.Limitador, keys: ({ name }) => (name === MANAGED_LIMITADOR_NAME ? [CLUSTER_KEY] : []) },
      { kind: kinds.Authorino, keys: ({ name }) => (name === AUTHORINO_NAME ? [CLUSTER_KEY] : []) },
      // All that matters is whether there is one.
      { kind: kinds.AuthPolicy, keys: () => [CLUSTER_KEY], ignores: () => true },
      // These objects wake no key. They are watched because installing or removing their CRD then causes a resync.
      ...DEPENDENCIES.map((kind) => ({ kind, keys: () => [] })),
    ],
    ...loadedOnUse(async () => ({
      read: (await import("./read.ts")).readKuadrants,
      reconcile: (await import("./reconcile.ts")).reconcileKuadrants,
    })),
    // Each policy edit wakes this function twice. The watched view shows that nothing is to do; any write lists afresh.
    usesWatchedView: true,
  };
}
