// All that differs between the gateways that Sluice can program.
import type { Kind } from "../../../../shared/api/kinds.ts";
import type { KubeObject } from "../../../../shared/api/object.ts";
import type { Gateway } from "../../../../shared/gateway-api/graph.ts";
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
  spec(content: WasmContent, stored: KubeObject | undefined, settings: Settings): JsonRecord;
  /** Why the module that a gateway would get in this form cannot load typed actions, if that can be told. */
  whyTooOld(stored: KubeObject | undefined, settings: Settings): string | undefined;
}

/** The Lua filters that go before and behind the module. */
export interface Filters {
  request: JsonRecord;
  /** Undefined on a gateway without token limits. */
  tokens: JsonRecord | undefined;
}

export type WasmContent = { config: JsonRecord; target: JsonRecord; filters: Filters };

export interface ListenerPatches {
  gateway: Gateway;
  paths: Path[];
  /** The `namespace/name` of its wasm object. */
  wasmName: string;
  filters: Filters;
  /** For a listener that lacks the module. Undefined until there is a wasm object that it could lack. */
  noModule: JsonRecord | undefined;
}

/** An Envoy cluster, through which the module reaches a service. */
export interface Cluster {
  name: string;
  address: Address;
  /** `mesh` is Istio's mutual TLS. `server` is TLS that the server offers itself. */
  tls: "mesh" | "server" | undefined;
}

export interface Provider {
  name: "istio" | "envoyGateway";
  /** The ports on which Envoy may take the connections for a listener's port. `services` are those in the gateway's addresses. */
  proxyPorts(port: number, services: KubeObject[]): number[];
  /** The kind of object that adds a cluster to a gateway. */
  clusterKind: Kind;
  clusterSpec(cluster: Cluster, target: JsonRecord, filters: Filters | undefined): JsonRecord;
  /** Set if the filters need an object of their own, of that kind too. Otherwise they come with the clusters. */
  filtersSpec?(patches: ListenerPatches, target: JsonRecord): JsonRecord;
  wasmForms: WasmForm[];
  chooseForm(storedAs: (form: WasmForm) => KubeObject | undefined, settings: Settings): WasmForm;
  /** Set while the provider's controller does not apply one of a gateway's objects, with its reason if it gives one. */
  awaits(object: KubeObject, gateway: { objects: KubeObject[]; paths: Path[] }): { message?: string } | undefined;
}

export function pullSecretFor({ RELATED_IMAGE_WASMSHIM, PROTECTED_REGISTRY }: Settings): string | undefined {
  return RELATED_IMAGE_WASMSHIM.includes(PROTECTED_REGISTRY) ? "wasm-plugin-pull-secret" : undefined;
}

/** Only a version in the module's tag or URL can tell. `setting` is the one that names another. */
export function whyModuleIsTooOld(module: string, setting: string): string | undefined {
  const isOld = Number(/\bv0\.(\d+)\.\d/.exec(module)?.[1]) < 14;
  return isOld ? `its wasm module ${module} is older than v0.14. Set ${setting} to a newer one` : undefined;
}

export function whyImageIsTooOld(_stored: KubeObject | undefined, settings: Settings): string | undefined {
  return whyModuleIsTooOld(settings.RELATED_IMAGE_WASMSHIM, "RELATED_IMAGE_WASMSHIM");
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

export function tlsSocket(context: JsonRecord): JsonRecord {
  const type = "type.googleapis.com/envoy.extensions.transport_sockets.tls.v3.UpstreamTlsContext";
  return { name: "envoy.transport_sockets.tls", typed_config: { "@type": type, ...context } };
}

/** The certificate is not verified, since Sluice reads no Secret and so cannot give the gateway its issuer's. */
export function serverTls({ host }: Address): JsonRecord {
  return { transport_socket: tlsSocket({ sni: host, common_tls_context: { alpn_protocols: ["h2"] } }) };
}
