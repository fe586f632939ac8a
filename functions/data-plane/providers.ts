// All that differs between the gateways that Sluice can program.
import * as z from "zod";
import { findCondition, isTrue, storedConditions } from "../../shared/api/conditions.ts";
import { kinds } from "../../shared/api/kinds.ts";
import type { KubeObject } from "../../shared/api/object.ts";
import type { Settings } from "../../shared/runtime/settings.ts";
import type { JsonRecord } from "../../shared/util/json.ts";
import { type Address, clusterPatch, envoyCluster, MESH_TLS_SOCKET } from "./envoy-cluster.ts";
import type { Place, Places } from "./gateway-objects.ts";
import { RATE_LIMIT_CLUSTER } from "./wasm-config.ts";
import { MODULE_NAMES, pullSecretFor, type StoredWasm, wasmObject } from "./wasm-forms.ts";

export const CONTROLLERS = {
  envoyGateway: "gateway.envoyproxy.io/gatewayclass-controller",
  istio: "istio.io/gateway-controller",
  openShift: "openshift.io/gateway-controller/v1",
};

export interface Provider {
  clusterPlace(places: Places): Place;
  clusterSpec(address: Address, mtls: boolean): JsonRecord;
  /** Where the module's configuration goes, and the spec that carries it. */
  wasmObject(
    config: JsonRecord,
    places: Places,
    stored: StoredWasm,
    settings: Settings,
  ): { place: Place; spec: JsonRecord };
  /** Set while the gateway's controller has not taken one of its objects up, with what it says of that. */
  awaits(object: KubeObject): { error?: string } | undefined;
}

const istio: Provider = {
  clusterPlace: ({ cluster }) => cluster,
  clusterSpec: (address, mtls) => ({
    configPatches: [clusterPatch(RATE_LIMIT_CLUSTER, address, mtls ? { transport_socket: MESH_TLS_SOCKET } : {})],
  }),
  wasmObject,
  // Istio reports nothing.
  awaits: () => undefined,
};

const policyStatus = z.object({ ancestors: z.array(z.object({ conditions: storedConditions })) });

const envoyGateway: Provider = {
  clusterPlace: ({ patchPolicy }) => patchPolicy,
  clusterSpec: (address) => ({
    type: "JSONPatch",
    jsonPatches: [
      {
        type: "type.googleapis.com/envoy.config.cluster.v3.Cluster",
        name: RATE_LIMIT_CLUSTER,
        operation: { op: "add", path: "", value: envoyCluster(RATE_LIMIT_CLUSTER, address) },
      },
    ],
  }),
  wasmObject(config, { extensionPolicy }, _stored, settings) {
    const secret = pullSecretFor(settings);
    const image = {
      url: settings.RELATED_IMAGE_WASMSHIM,
      pullSecretRef: secret && { group: "", kind: "Secret", name: secret },
    };
    const module = {
      name: MODULE_NAMES.name,
      rootID: MODULE_NAMES.rootId,
      code: { type: "Image", image },
      failOpen: false,
      config,
    };
    return { place: extensionPolicy, spec: { wasm: [module] } };
  },
  awaits(object) {
    const type = object.kind === kinds.EnvoyPatchPolicy.kind ? "Programmed" : "Accepted";
    const conditions = policyStatus
      .safeParse(object.status)
      .data?.ancestors.flatMap((ancestor) => ancestor.conditions ?? []);
    if (isTrue(conditions, type)) return undefined;
    return {
      error: (conditions?.find(({ status }) => status === "False") ?? findCondition(conditions, type))?.message,
    };
  },
};

export function providerOf(controllerName: string | undefined, settings: Settings): Provider | undefined {
  if (controllerName === CONTROLLERS.envoyGateway) return envoyGateway;
  return [CONTROLLERS.istio, CONTROLLERS.openShift, ...settings.ISTIO_GATEWAY_CONTROLLER_NAMES].includes(
    controllerName ?? "",
  )
    ? istio
    : undefined;
}
