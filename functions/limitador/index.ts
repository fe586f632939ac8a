import { kinds } from "../../shared/api/kinds.ts";
import type { Reconciler } from "../../shared/engine/reconciler.ts";
import type { Settings } from "../../shared/runtime/settings.ts";
import { readLimitador } from "./read.ts";
import { reconcileLimitador } from "./reconcile.ts";
import type { Snapshot } from "./server.ts";
import { limitadorWatches, OWNED_KINDS } from "./watches.ts";

/** Runs a Limitador server for each Limitador resource, and gets its limits to the pods at once. */
export function limitador(settings: Settings): Reconciler<Snapshot | undefined> {
  return {
    ...limitadorWatches,
    permissions: [
      { kinds: [kinds.Limitador, kinds.Secret], verbs: ["get"] },
      { kinds: [kinds.Limitador], subresource: "status", verbs: ["patch"] },
      { kinds: [kinds.Limitador], subresource: "finalizers", verbs: ["update"] },
      // Where OwnerReferencesPermissionEnforcement is on, changing an object's owner needs the permission to delete it.
      { kinds: OWNED_KINDS, verbs: ["get", "create", "patch", "delete"] },
      { kinds: [kinds.Pod], verbs: ["list", "patch"] },
    ],
    read: (reader, key) => readLimitador(reader, key, settings.SLUICE_VERIFY_LIMITS),
    *reconcile(snapshot, { now }) {
      if (snapshot) yield* reconcileLimitador(snapshot, settings, now);
    },
  };
}
