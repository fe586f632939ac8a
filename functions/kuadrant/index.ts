import { kinds } from "../../shared/api/kinds.ts";
import { CLUSTER_KEY, type Reconciler } from "../../shared/engine/reconciler.ts";
import { MANAGED_LIMITADOR_NAME } from "../../shared/kuadrant-installation.ts";
import type { Reader } from "../../shared/stores/store.ts";
import { planKuadrant, type Snapshot } from "./plan.ts";

/** Keeps the Limitador of the active Kuadrant, and the status of every Kuadrant. */
export function kuadrant(): Reconciler<Snapshot> {
  return {
    name: "kuadrant",
    scope: "cluster",
    watches: [
      { kind: kinds.Kuadrant, keys: () => [CLUSTER_KEY] },
      { kind: kinds.Limitador, keys: ({ name }) => (name === MANAGED_LIMITADOR_NAME ? [CLUSTER_KEY] : []) },
      // No object of these matters, but their CRD coming or going causes a resync.
      ...[kinds.Gateway, kinds.EnvoyFilter, kinds.EnvoyPatchPolicy].map((kind) => ({ kind, keys: () => [] })),
    ],
    read,
    plan: planKuadrant,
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
