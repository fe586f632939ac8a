import type { KuadrantSpec } from "../../shared/api/kuadrant.ts";
import { present } from "../../shared/collections.ts";
import { remove, type Write } from "../../shared/engine/plan.ts";
import type { Parsed } from "../../shared/parse.ts";
import type { Settings } from "../../shared/settings.ts";
import { type Address, clusterPatch, MESH_TLS_SOCKET } from "./envoy-cluster.ts";
import type { GatewayState } from "./gateway-state.ts";
import { type Place, writeTo } from "./istio-objects.ts";
import { wantsMtls } from "./mtls.ts";
import { RATE_LIMIT_CLUSTER, wasmConfig } from "./wasm-config.ts";
import { wasmObject } from "./wasm-forms.ts";

/** A gateway's writes, in the order in which they are safe under traffic. */
export interface GatewayWrites {
  state: GatewayState;
  /** Undefined if it needs no cluster, or the Limitador has no address yet. */
  cluster?: Parsed<Write>;
  wasm?: Parsed<Write> & { kind: string };
  /** The wasm objects that `wasm` replaces, or all of them if the gateway needs none. */
  oldWasm: Write[];
  /** To go once nothing calls it. */
  oldCluster?: Write;
}

export function gatewayWrites(
  state: GatewayState,
  kuadrant: KuadrantSpec,
  address: Address | undefined,
  settings: Settings,
): GatewayWrites {
  const { places, frozen, wantedSets } = state;
  const needsCluster = frozen
    ? places.cluster.stored !== undefined
    : state.isIstio && (wantedSets.length > 0 || state.paths.some(({ effectives }) => effectives.length > 0));
  const transport = wantsMtls(kuadrant) ? { transport_socket: MESH_TLS_SOCKET } : {};
  const cluster =
    needsCluster && address
      ? writeTo(places.cluster, { configPatches: [clusterPatch(RATE_LIMIT_CLUSTER, address, transport)] })
      : undefined;
  if (frozen) return { state, cluster, oldWasm: [] };

  const wanted =
    wantedSets.length > 0
      ? wasmObject(wasmConfig(wantedSets, kuadrant, settings), places, state.storedWasm, settings)
      : undefined;
  const removal = ({ stored }: Place): Write | undefined => stored && remove(stored);
  return {
    state,
    cluster,
    wasm: wanted && { ...writeTo(wanted.place, wanted.spec), kind: wanted.place.ref.kind },
    oldWasm: present([places.filter, places.plugin].filter((place) => place !== wanted?.place).map(removal)),
    oldCluster: needsCluster ? undefined : removal(places.cluster),
  };
}
