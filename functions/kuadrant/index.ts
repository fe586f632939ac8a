import { kinds } from "../../shared/api/kinds.ts";
import type { Reconciler } from "../../shared/engine/reconciler.ts";
import { AUTHORINO_NAME, MANAGED_LIMITADOR_NAME } from "../../shared/kuadrant/names.ts";
import type { Settings } from "../../shared/runtime/settings.ts";
import { readKuadrants } from "./read.ts";
import { reconcileKuadrants, type Snapshot } from "./reconcile.ts";
import { GATEWAY_ACCESS, MONITOR_KINDS } from "./resources.ts";
import { DEPENDENCIES, kuadrantWatches } from "./watches.ts";

/** Reconciles the Limitador, the Authorino and the monitors of the active Kuadrant, and the status of every Kuadrant. */
export function kuadrant(settings: Settings): Reconciler<Snapshot> {
  return {
    ...kuadrantWatches,
    permissions: [
      { kinds: [kinds.Kuadrant, kinds.Limitador, kinds.AuthPolicy, ...DEPENDENCIES], verbs: ["list"] },
      { kinds: [kinds.Authorino], names: [AUTHORINO_NAME], verbs: ["list", "create", "patch"] },
      { kinds: [kinds.Gateway, kinds.GatewayClass, kinds.NetworkPolicy], verbs: ["list"] },
      { kinds: MONITOR_KINDS, verbs: ["get", "list", "create", "patch", "delete"] },
      { kinds: [kinds.NetworkPolicy], names: Object.values(GATEWAY_ACCESS), verbs: ["create", "patch", "delete"] },
      { kinds: [kinds.Kuadrant], verbs: ["patch"] },
      { kinds: [kinds.Kuadrant], subresource: "status", verbs: ["patch"] },
      { kinds: [kinds.Kuadrant], subresource: "finalizers", verbs: ["update"] },
      { kinds: [kinds.Limitador], names: [MANAGED_LIMITADOR_NAME], verbs: ["create", "patch", "delete"] },
    ],
    read: (reader) => readKuadrants(reader, settings),
    reconcile: (snapshot, context) => reconcileKuadrants(snapshot, settings, context),
  };
}
