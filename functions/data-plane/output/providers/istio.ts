// The module reaches an Istio gateway as an EnvoyFilter or as a WasmPlugin. Both at once would count each request twice.
import * as z from "zod";
import { kinds } from "../../../../shared/api/kinds.ts";
import type { KubeObject } from "../../../../shared/api/object.ts";
import { parseJsonAs } from "../../../../shared/api/parse.ts";
import type { Settings } from "../../../../shared/runtime/settings.ts";
import { present } from "../../../../shared/util/collections.ts";
import { fieldAt, type JsonRecord, listAt, sameJson } from "../../../../shared/util/json.ts";
import { MANAGED_LABEL } from "./gateway-objects.ts";
import {
  type Address,
  envoyCluster,
  type Filters,
  MODULE_NAMES,
  type Provider,
  pullSecretFor,
  serverTls,
  tlsSocket,
  type WasmForm,
  whyImageIsTooOld,
  whyModuleIsTooOld,
} from "./provider.ts";
import { targetPortsOf } from "./services.ts";

const MODULE_CLUSTER = "kuadrant-operator-wasm";
const CONNECTION_MANAGER = "envoy.filters.network.http_connection_manager";

const IN_MANAGER = { context: "GATEWAY", listener: { filterChain: { filter: { name: CONNECTION_MANAGER } } } };

/** Of two such patches, the later one's filter ends up nearer to the router. */
function beforeRouter(value: JsonRecord): JsonRecord {
  const filter = { name: CONNECTION_MANAGER, subFilter: { name: "envoy.filters.http.router" } };
  const match = { context: "GATEWAY", listener: { filterChain: { filter } } };
  return { applyTo: "HTTP_FILTER", match, patch: { operation: "INSERT_BEFORE", value } };
}

/**
 * A WasmPlugin cannot hold these, so they come with the clusters. A filter that a gateway has twice does no harm. The
 * request filter goes first, so that every other filter sees the host by which the request is routed.
 */
function filterPatches({ request, tokens }: Filters): JsonRecord[] {
  const first = { applyTo: "HTTP_FILTER", match: IN_MANAGER, patch: { operation: "INSERT_FIRST", value: request } };
  return present([first, tokens && beforeRouter(tokens)]);
}

/** Where an EnvoyFilter makes the gateway download the module from. */
type Module = { url: string; sha256: string };

const wasmPlugin: WasmForm = {
  kind: kinds.WasmPlugin,
  labels: MANAGED_LABEL,
  isText: false,
  configOf: (stored) => fieldAt(stored, ["spec", "pluginConfig"]),
  spec: ({ config: pluginConfig, target }, _stored, settings) => ({
    url: settings.RELATED_IMAGE_WASMSHIM,
    phase: "STATS",
    // Otherwise a module that has panicked, as it does on a header that is not UTF-8, answers 503 for good.
    failStrategy: "FAIL_RELOAD",
    pluginConfig,
    imagePullSecret: pullSecretFor(settings),
    targetRefs: [target],
  }),
  whyTooOld: whyImageIsTooOld,
};

const envoyFilter: WasmForm = {
  kind: kinds.EnvoyFilter,
  labels: { ...MANAGED_LABEL, "kuadrant.io/wasm": "true" },
  isText: true,
  configOf: (stored) => parseJsonAs(z.unknown(), configTextOf(stored)).value,
  spec({ config, target, filters: { tokens } }, stored, settings) {
    // Another spelling of the same JSON is no reason to make Envoy reload.
    const text =
      stored && sameJson(envoyFilter.configOf(stored), config) ? configTextOf(stored) : JSON.stringify(config);
    const module = moduleFor(stored, settings);
    // The token filter that comes with the clusters is older, so it stands before this module and gets nothing to do.
    const patches = module && [filterPatch(text, module), moduleClusterPatch(module), tokens && beforeRouter(tokens)];
    return { configPatches: patches && present(patches), targetRefs: [target] };
  },
  // A URL of Kuadrant's has no version. It first wrote this form in 1.5, whose module has typed actions.
  whyTooOld: (stored, settings) => whyModuleIsTooOld(moduleFor(stored, settings)?.url ?? "", "SLUICE_WASM_URL"),
};

export const istio: Provider = {
  name: "istio",
  proxyPorts: targetPortsOf,
  clusterKind: kinds.EnvoyFilter,
  clusterSpec({ name, address, tls }, target, filters) {
    const transport = tls && (tls === "mesh" ? { transport_socket: MESH_TLS_SOCKET } : serverTls(address));
    return {
      configPatches: [clusterPatch(name, address, transport), ...(filters ? filterPatches(filters) : [])],
      targetRefs: [target],
    };
  },
  wasmForms: [wasmPlugin, envoyFilter],
  // A gateway that has an EnvoyFilter keeps it, with its URL and hash, unless a setting says otherwise.
  chooseForm: (storedAs, settings) =>
    settings.SLUICE_WASM_FORM !== "WasmPlugin" && moduleFor(storedAs(envoyFilter), settings) ? envoyFilter : wasmPlugin,
  // Istio writes no status on these objects.
  awaits: () => undefined,
};

function moduleFor(filter: KubeObject | undefined, settings: Settings): Module | undefined {
  const { SLUICE_WASM_URL: url, SLUICE_WASM_SHA256: sha256 } = settings;
  return url && sha256 ? { url, sha256 } : storedModuleOf(filter);
}

const remoteModule = z
  .object({ sha256: z.string().min(1), http_uri: z.object({ uri: z.url() }) })
  .transform(({ sha256, http_uri }): Module => ({ url: http_uri.uri, sha256 }));

export function storedModuleOf(filter: KubeObject | undefined): Module | undefined {
  return remoteModule.safeParse(fieldAt(filterSettingsOf(filter), ["vm_config", "code", "remote"])).data;
}

function configTextOf(filter: KubeObject): string {
  const text = fieldAt(filterSettingsOf(filter), ["configuration", "value"]);
  return typeof text === "string" ? text : "";
}

function filterSettingsOf(filter: KubeObject | undefined): unknown {
  const patches = listAt(filter, ["spec", "configPatches"]);
  return patches.map((patch) => fieldAt(patch, ["patch", "value", "typed_config", "value", "config"])).find(Boolean);
}

function filterPatch(configuration: string, { url, sha256 }: Module): JsonRecord {
  const code = { remote: { sha256, http_uri: { uri: url, cluster: MODULE_CLUSTER, timeout: "10s" } } };
  const config = {
    name: MODULE_NAMES.name,
    root_id: MODULE_NAMES.rootId,
    failure_policy: "FAIL_RELOAD",
    vm_config: { runtime: "envoy.wasm.runtime.v8", allow_precompiled: true, code },
    configuration: { "@type": "type.googleapis.com/google.protobuf.StringValue", value: configuration },
  };
  const typedConfig = {
    "@type": "type.googleapis.com/udpa.type.v1.TypedStruct",
    type_url: "type.googleapis.com/envoy.extensions.filters.http.wasm.v3.Wasm",
    value: { config },
  };
  return beforeRouter({ name: "envoy.filters.http.wasm", typed_config: typedConfig });
}

function moduleClusterPatch({ url }: Module): JsonRecord {
  const { protocol, hostname: host, port } = new URL(url);
  if (protocol === "http:") return clusterPatch(MODULE_CLUSTER, { host, port: Number(port || 80) });
  // HTTP/1.1, which every file server speaks. The hash, not the certificate, proves the module.
  const overTls = { http2_protocol_options: undefined, transport_socket: tlsSocket({ sni: host }) };
  return clusterPatch(MODULE_CLUSTER, { host, port: Number(port || 443) }, overTls);
}

/** An EnvoyFilter patch that adds a cluster. `fields` add to those of the cluster, or replace them. */
function clusterPatch(name: string, address: Address, fields: JsonRecord = {}): JsonRecord {
  return {
    applyTo: "CLUSTER",
    match: { cluster: { service: address.host } },
    patch: { operation: "ADD", value: { ...envoyCluster(name, address), ...fields } },
  };
}

const FROM_ISTIO_AGENT = {
  api_config_source: { api_type: "GRPC", grpc_services: [{ envoy_grpc: { cluster_name: "sds-grpc" } }] },
};

const MESH_TLS_SOCKET = tlsSocket({
  common_tls_context: {
    tls_certificate_sds_secret_configs: [{ name: "default", sds_config: FROM_ISTIO_AGENT }],
    validation_context_sds_secret_config: { name: "ROOTCA", sds_config: FROM_ISTIO_AGENT },
  },
});
