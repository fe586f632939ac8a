import { kinds } from "../../shared/api/kinds.ts";
import { CLUSTER_KEY, type Reconciler } from "../../shared/engine/reconciler.ts";
import { MANAGED_LIMITADOR_NAME } from "../../shared/kuadrant/installation.ts";
import type { Reader } from "../../shared/kube/client.ts";
import { reconcileKuadrants, type Snapshot } from "./reconcile.ts";

const DEPENDENCIES = [kinds.Gateway, kinds.EnvoyFilter, kinds.EnvoyPatchPolicy];

/** Reconciles the Limitador of the active Kuadrant, and the status of every Kuadrant. */
export function kuadrant(): Reconciler<Snapshot> {
  return {
    name: "kuadrant",
    scope: "cluster",
    permissions: [
      { kinds: [kinds.Kuadrant, kinds.Limitador, ...DEPENDENCIES], verbs: ["list"] },
      { kinds: [kinds.Kuadrant], verbs: ["patch"] },
      { kinds: [kinds.Kuadrant], subresource: "status", verbs: ["patch"] },
      { kinds: [kinds.Kuadrant], subresource: "finalizers", verbs: ["update"] },
      { kinds: [kinds.Limitador], names: [MANAGED_LIMITADOR_NAME], verbs: ["create", "patch", "delete"] },
    ],
    watches: [
      { kind: kinds.Kuadrant, keys: () => [CLUSTER_KEY] },
      { kind: kinds.Limitador, keys: ({ name }) => (name === MANAGED_LIMITADOR_NAME ? [CLUSTER_KEY] : []) },
      // These objects wake no key. They are watched because installing or removing their CRD then causes a resync.
      ...DEPENDENCIES.map((kind) => ({ kind, keys: () => [] })),
    ],
    read,
    reconcile: reconcileKuadrants,
    // Each policy edit wakes this function twice. The watched view shows that nothing is to do; any write lists afresh.
    isSafeOnWatchedView: () => false,
  };
}

async function read(reader: Reader): Promise<Snapshot> {
  const limitadors = await reader.list(kinds.Limitador, { name: MANAGED_LIMITADOR_NAME });
  const [kuadrants = [], gatewayApi, istio, envoyGateway] = await Promise.all([
    reader.list(kinds.Kuadrant),
    reader.serves(kinds.Gateway),
    reader.serves(kinds.EnvoyFilter),
    reader.serves(kinds.EnvoyPatchPolicy),
  ]);
  const installed = { gatewayApi, istio, envoyGateway, limitador: limitadors !== undefined };
  return { kuadrants, limitadors: limitadors ?? [], installed };
}
