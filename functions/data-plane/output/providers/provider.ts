// All that differs between the gateways that Sluice can program.
import type { Kind } from "../../../../shared/api/kinds.ts";
import type { KubeObject } from "../../../../shared/api/object.ts";
import type { Path } from "../../../../shared/gateway-api/paths.ts";
import type { Settings } from "../../../../shared/runtime/settings.ts";
import type { JsonRecord } from "../../../../shared/util/json.ts";

export const MODULE_NAMES = { name: "kuadrant-wasm-shim", rootId: "kuadrant_wasm_shim" };

/** One kind of object that can bring the wasm module and its configuration to a gateway. */
export interface WasmForm {
  kind: Kind;
  labels: Record<string, string>;
  /** Whether the configuration is JSON inside a string, which takes more room. */
  isText: boolean;
  /** The configuration in a stored object of this form. */
  configOf(stored: KubeObject): unknown;
  spec(config: JsonRecord, target: JsonRecord, stored: KubeObject | undefined, settings: Settings): JsonRecord;
}

/** An Envoy cluster, through which the module reaches a service. */
export interface Cluster {
  name: string;
  address: Address;
  mtls: boolean;
}

export interface Provider {
  name: "istio" | "envoyGateway";
  /** The `controllerName`s of its GatewayClasses. */
  controllerNames(settings: Settings): string[];
  /** The ports on which Envoy may take the connections for a listener's port. `services` are those in the gateway's addresses. */
  proxyPorts(port: number, services: KubeObject[]): number[];
  /** Whether its objects put the Lua filter in front of the module. */
  hasHostFilter(settings: Settings): boolean;
  /** Whether that filter comes with the objects of the clusters, and not with the wasm object. */
  filtersHostsInCluster: boolean;
  /** The kind of object that adds a cluster to a gateway. */
  clusterKind: Kind;
  clusterSpec(cluster: Cluster, target: JsonRecord): JsonRecord;
  wasmForms: WasmForm[];
  chooseForm(storedAs: (form: WasmForm) => KubeObject | undefined, settings: Settings): WasmForm;
  /** Set while the provider's controller does not apply one of these objects to these paths, with its reason if it gives one. */
  awaits(object: KubeObject, paths: Path[]): { message?: string } | undefined;
}

export function pullSecretFor({ RELATED_IMAGE_WASMSHIM, PROTECTED_REGISTRY }: Settings): string | undefined {
  return RELATED_IMAGE_WASMSHIM.includes(PROTECTED_REGISTRY) ? "wasm-plugin-pull-secret" : undefined;
}

export type Address = { host: string; port: number };

/** An Envoy cluster that speaks HTTP/2. */
export function envoyCluster(name: string, { host, port }: Address): JsonRecord {
  const endpoint = { address: { socket_address: { address: host, port_value: port } } };
  return {
    name,
    type: "STRICT_DNS",
    connect_timeout: "1s",
    lb_policy: "ROUND_ROBIN",
    http2_protocol_options: {},
    load_assignment: { cluster_name: name, endpoints: [{ lb_endpoints: [{ endpoint }] }] },
  };
}
