// The module reaches a gateway as an EnvoyFilter or as a WasmPlugin. Both at once would count each request twice.
import * as z from "zod";
import type { KubeObject } from "../../shared/api/object.ts";
import { parseJsonAs } from "../../shared/api/parse.ts";
import { memoised } from "../../shared/memo.ts";
import type { Settings } from "../../shared/runtime/settings.ts";
import { fieldAt, type JsonRecord, sameJson } from "../../shared/util/json.ts";
import { clusterPatch, tlsSocket } from "./envoy-cluster.ts";
import type { Place, Places } from "./gateway-objects.ts";

export const MODULE_NAMES = { name: "kuadrant-wasm-shim", rootId: "kuadrant_wasm_shim" };
const MODULE_CLUSTER = "kuadrant-operator-wasm";

interface Module {
  url: string;
  sha256: string;
}

/** What a gateway's stored wasm objects hold. */
export interface StoredWasm {
  filterConfig?: { text: string; value: unknown };
  pluginConfig?: unknown;
  extensionConfig?: unknown;
  module?: Module;
}

const remoteModule = z
  .object({ sha256: z.string().min(1), http_uri: z.object({ uri: z.url() }) })
  .transform(({ sha256, http_uri }): Module => ({ url: http_uri.uri, sha256 }));

export function readStoredWasm(filter?: KubeObject, plugin?: KubeObject, extensionPolicy?: KubeObject): StoredWasm {
  const modules = fieldAt(extensionPolicy, ["spec", "wasm"]);
  const config = filterSettingsOf(filter);
  const text = fieldAt(config, ["configuration", "value"]);
  return {
    filterConfig: typeof text === "string" ? { text, value: parseJsonAs(z.unknown(), text).value } : undefined,
    pluginConfig: fieldAt(plugin, ["spec", "pluginConfig"]),
    extensionConfig: Array.isArray(modules) ? fieldAt(modules[0], ["config"]) : undefined,
    module: remoteModule.safeParse(fieldAt(config, ["vm_config", "code", "remote"])).data,
  };
}

function filterSettingsOf(filter: KubeObject | undefined): unknown {
  const patches = fieldAt(filter, ["spec", "configPatches"]);
  if (!Array.isArray(patches)) return undefined;
  return patches.map((patch) => fieldAt(patch, ["patch", "value", "typed_config", "value", "config"])).find(Boolean);
}

/** Where the configuration goes, and the spec that carries it. A gateway changes form only when a setting says so. */
export function wasmObject(
  config: JsonRecord,
  places: Places,
  stored: StoredWasm,
  settings: Settings,
): { place: Place; spec: JsonRecord } {
  const { SLUICE_WASM_URL: url, SLUICE_WASM_SHA256: sha256 } = settings;
  const module = url && sha256 ? { url, sha256 } : stored.module;
  if (!module || settings.SLUICE_WASM_FORM === "WasmPlugin")
    return { place: places.plugin, spec: pluginSpec(config, settings) };
  const text = textOf(config, stored);
  return { place: places.filter, spec: { configPatches: [filterPatch(text, module), moduleClusterPatch(module)] } };
}

/** Another spelling of the same JSON is no reason to make Envoy reload. */
const textOf = memoised((config: JsonRecord, { filterConfig }: StoredWasm): string =>
  filterConfig && sameJson(filterConfig.value, config) ? filterConfig.text : JSON.stringify(config),
);

function pluginSpec(pluginConfig: JsonRecord, settings: Settings): JsonRecord {
  return {
    url: settings.RELATED_IMAGE_WASMSHIM,
    phase: "STATS",
    pluginConfig,
    imagePullSecret: pullSecretFor(settings),
  };
}

export function pullSecretFor({ RELATED_IMAGE_WASMSHIM, PROTECTED_REGISTRY }: Settings): string | undefined {
  return RELATED_IMAGE_WASMSHIM.includes(PROTECTED_REGISTRY) ? "wasm-plugin-pull-secret" : undefined;
}

function filterPatch(configuration: string, { url, sha256 }: Module): JsonRecord {
  const config = {
    name: MODULE_NAMES.name,
    root_id: MODULE_NAMES.rootId,
    failure_policy: "FAIL_RELOAD",
    vm_config: {
      runtime: "envoy.wasm.runtime.v8",
      allow_precompiled: true,
      code: { remote: { sha256, http_uri: { uri: url, cluster: MODULE_CLUSTER, timeout: "10s" } } },
    },
    configuration: { "@type": "type.googleapis.com/google.protobuf.StringValue", value: configuration },
  };
  const filter = {
    name: "envoy.filters.network.http_connection_manager",
    subFilter: { name: "envoy.filters.http.router" },
  };
  return {
    applyTo: "HTTP_FILTER",
    match: { context: "GATEWAY", listener: { filterChain: { filter } } },
    patch: {
      operation: "INSERT_BEFORE",
      value: {
        name: "envoy.filters.http.wasm",
        typed_config: {
          "@type": "type.googleapis.com/udpa.type.v1.TypedStruct",
          type_url: "type.googleapis.com/envoy.extensions.filters.http.wasm.v3.Wasm",
          value: { config },
        },
      },
    },
  };
}

function moduleClusterPatch({ url }: Module): JsonRecord {
  const { protocol, hostname: host, port } = new URL(url);
  if (protocol === "http:") return clusterPatch(MODULE_CLUSTER, { host, port: Number(port || 80) });
  // HTTP/1.1, which every file server speaks. The hash, not the certificate, proves the module.
  const overTls = { http2_protocol_options: undefined, transport_socket: tlsSocket({ sni: host }) };
  return clusterPatch(MODULE_CLUSTER, { host, port: Number(port || 443) }, overTls);
}
