import { kinds } from "../../shared/api/kinds.ts";
import { isObjectName } from "../../shared/api/names.ts";
import { type Metadata, qualifiedName } from "../../shared/api/object.ts";
import { loadedOnUse, type Reconciler } from "../../shared/engine/reconciler.ts";
import { LIMITADOR_APP_LABEL, RESOURCE_LABEL } from "../../shared/kuadrant/names.ts";
import type { Settings } from "../../shared/runtime/settings.ts";
import type { Snapshot } from "./server.ts";

const { Deployment, Service, ConfigMap, PersistentVolumeClaim, PodDisruptionBudget } = kinds;
const OWNED_KINDS = [Deployment, Service, ConfigMap, PersistentVolumeClaim, PodDisruptionBudget];
const OWN_LABEL = { labels: LIMITADOR_APP_LABEL };

function labelledKeys({ namespace, labels }: Metadata): string[] {
  const name = labels?.[RESOURCE_LABEL];
  // A label's value need not be a valid name, and a message with such a key would become a dead letter.
  return name && isObjectName(name) ? [qualifiedName({ namespace, name })] : [];
}

/** Runs a Limitador server for each Limitador resource, and gets its limits to the pods at once. */
export function limitador(settings: Settings): Reconciler<Snapshot | undefined> {
  return {
    name: "limitador",
    scope: "object",
    permissions: [
      { kinds: [kinds.Limitador, kinds.Secret], verbs: ["get"] },
      { kinds: [kinds.Limitador], subresource: "status", verbs: ["patch"] },
      { kinds: [kinds.Limitador], subresource: "finalizers", verbs: ["update"] },
      // Where OwnerReferencesPermissionEnforcement is on, changing an object's owner needs the permission to delete it.
      { kinds: OWNED_KINDS, verbs: ["get", "create", "patch", "delete"] },
      { kinds: [kinds.Pod], verbs: ["list", "patch"] },
    ],
    watches: [
      { kind: kinds.Limitador, keys: (metadata) => [qualifiedName(metadata)] },
      ...[...OWNED_KINDS, kinds.Pod].map((kind) => ({ kind, selector: OWN_LABEL, keys: labelledKeys })),
    ],
    ...loadedOnUse<Snapshot | undefined>(async () => {
      const { readLimitador } = await import("./read.ts");
      const { reconcileLimitador } = await import("./reconcile.ts");
      return {
        read: (reader, key) => readLimitador(reader, key, settings.SLUICE_VERIFY_LIMITS),
        *reconcile(snapshot, { now }) {
          if (snapshot) yield* reconcileLimitador(snapshot, settings, now);
        },
      };
    }),
  };
}
