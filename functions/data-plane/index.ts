import { kinds } from "../../shared/api/kinds.ts";
import type { Reconciler } from "../../shared/engine/reconciler.ts";
import type { TopologyPart } from "../../shared/gateway-api/topology.ts";
import { AUTHORINO_NAME, MANAGED_LIMITADOR_NAME } from "../../shared/kuadrant/names.ts";
import type { Settings } from "../../shared/runtime/settings.ts";
import { readSnapshot } from "./read.ts";
import { reconcileDataPlane } from "./reconcile.ts";
import {
  DEPLOYMENTS,
  EXTENSION_KINDS,
  GATEWAY_OBJECT_KINDS,
  HISTORY_NAME,
  PEER_AUTHENTICATION_NAME,
  TOPOLOGY_NAME,
  UNSERVED_KINDS,
} from "./resources.ts";
import { isSafeOnWatchedView } from "./rollout/watched-view.ts";
import type { Snapshot } from "./snapshot.ts";
import { dataPlaneWatches, drawnObjects, INPUT_KINDS, READ_ONLY_KINDS } from "./watches.ts";

/**
 * Turns the Gateway API graph and its policies into limits, AuthConfigs, wasm objects and statuses. Users know it as `rate-limits`.
 * It also writes the topology, to which other functions add their `parts`.
 */
export function dataPlane(settings: Settings, parts: TopologyPart[]): Reconciler<Snapshot> {
  const drawnKinds = drawnObjects(parts).map(({ kind }) => kind);
  return {
    ...dataPlaneWatches(settings, parts),
    permissions: [
      { kinds: [...INPUT_KINDS, ...READ_ONLY_KINDS, ...drawnKinds], verbs: ["list"] },
      { kinds: [kinds.Service], verbs: ["get"] },
      { kinds: INPUT_KINDS.filter((kind) => kind !== kinds.GatewayClass), subresource: "status", verbs: ["patch"] },
      {
        kinds: [kinds.Gateway, kinds.Kuadrant, kinds.OIDCPolicy, kinds.PlanPolicy],
        subresource: "finalizers",
        verbs: ["update"],
      },
      { kinds: [...GATEWAY_OBJECT_KINDS, kinds.AuthConfig], verbs: ["list", "create", "patch", "delete"] },
      // Some clusters let only those who may delete an object change its owner.
      { kinds: [kinds.RateLimitPolicy, kinds.AuthPolicy, kinds.HTTPRoute], verbs: ["create", "patch", "delete"] },
      // To take a finalizer off.
      { kinds: [...EXTENSION_KINDS, ...UNSERVED_KINDS], verbs: ["patch"] },
      { kinds: [kinds.Authorino], names: [AUTHORINO_NAME], verbs: ["list"] },
      { kinds: [kinds.PeerAuthentication, kinds.ConfigMap], verbs: ["create"] },
      { kinds: [kinds.PeerAuthentication], names: [PEER_AUTHENTICATION_NAME], verbs: ["list", "delete"] },
      { kinds: [kinds.Limitador], names: [MANAGED_LIMITADOR_NAME], verbs: ["list", "patch"] },
      { kinds: [kinds.Deployment], names: Object.values(DEPLOYMENTS), verbs: ["list", "patch"] },
      { kinds: [kinds.ConfigMap], names: [TOPOLOGY_NAME, HISTORY_NAME], verbs: ["get", "patch"] },
    ],
    read: (reader) => readSnapshot(reader, parts),
    reconcile: (snapshot, context) => reconcileDataPlane(snapshot, settings, parts, context),
    isSafeOnWatchedView,
    isolatesConflicts: true,
  };
}
