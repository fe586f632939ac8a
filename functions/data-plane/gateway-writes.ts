import type { KuadrantSpec } from "../../shared/api/kuadrant/kuadrant.ts";
import type { Parsed } from "../../shared/api/parse.ts";
import type { Write } from "../../shared/kube/writes.ts";
import { remove } from "../../shared/kube/writes.ts";
import type { Settings } from "../../shared/runtime/settings.ts";
import type { Address } from "./envoy-cluster.ts";
import { type Place, writeTo } from "./gateway-objects.ts";
import type { GatewayState } from "./gateway-state.ts";
import { wantsMtls } from "./mtls.ts";
import { wasmConfig } from "./wasm-config.ts";

/** A gateway's writes, in the order in which they are safe under traffic. */
export interface GatewayWrites {
  state: GatewayState;
  /** Undefined if it needs no cluster, or the Limitador has no address yet. */
  cluster?: Parsed<Write, string>;
  wasm?: Parsed<Write, string> & { kind: string };
  /** The wasm objects that `wasm` replaces, or all of them if the gateway needs none. */
  oldWasm: Write[];
  /** To go once nothing calls them. */
  oldClusters: Write[];
}

export function gatewayWrites(
  state: GatewayState,
  kuadrant: KuadrantSpec,
  address: Address | undefined,
  settings: Settings,
): GatewayWrites {
  const { provider, places, frozen, wantedSets } = state;
  const needsCluster = frozen
    ? state.hasCluster
    : wantedSets.length > 0 || state.paths.some(({ effectives }) => effectives.length > 0);
  const clusterPlace = needsCluster ? provider?.clusterPlace(places) : undefined;
  const cluster =
    provider && clusterPlace && address && writeTo(clusterPlace, provider.clusterSpec(address, wantsMtls(kuadrant)));
  if (frozen) return { state, cluster, oldWasm: [], oldClusters: [] };

  const wanted =
    wantedSets.length > 0
      ? provider?.wasmObject(wasmConfig(wantedSets, kuadrant, settings), places, state.storedWasm, settings)
      : undefined;
  const removals = (candidates: Place[], kept: Place | undefined): Write[] =>
    candidates.flatMap((place) => (place.stored && place !== kept ? remove(place.stored) : []));
  return {
    state,
    cluster,
    wasm: wanted && { ...writeTo(wanted.place, wanted.spec), kind: wanted.place.ref.kind },
    oldWasm: removals([places.filter, places.plugin, places.extensionPolicy], wanted?.place),
    oldClusters: removals([places.cluster, places.patchPolicy], clusterPlace),
  };
}
