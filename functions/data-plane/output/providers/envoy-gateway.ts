import * as z from "zod";
import {
  type Condition,
  findCondition,
  isOutdated,
  isTrue,
  storedConditions,
} from "../../../../shared/api/conditions.ts";
import { kinds } from "../../../../shared/api/kinds.ts";
import type { Path } from "../../../../shared/gateway-api/paths.ts";
import { fieldAt, listAt } from "../../../../shared/util/json.ts";
import { MANAGED_LABEL } from "./gateway-objects.ts";
import { HOST_FILTER } from "./host-filter.ts";
import { envoyCluster, MODULE_NAMES, type Provider, pullSecretFor, type WasmForm } from "./provider.ts";

export const ENVOY_GATEWAY_CONTROLLER = "gateway.envoyproxy.io/gatewayclass-controller";

const policyStatus = z.object({ ancestors: z.array(z.object({ conditions: storedConditions })) });

const extensionPolicy: WasmForm = {
  kind: kinds.EnvoyExtensionPolicy,
  labels: MANAGED_LABEL,
  isText: false,
  configOf: (stored) => fieldAt(listAt(stored, ["spec", "wasm"])[0], ["config"]),
  spec(config, target, _stored, settings) {
    const secret = pullSecretFor(settings);
    const pullSecretRef = secret && { group: "", kind: "Secret", name: secret };
    const code = { type: "Image", image: { url: settings.RELATED_IMAGE_WASMSHIM, pullSecretRef } };
    const module = { name: MODULE_NAMES.name, rootID: MODULE_NAMES.rootId, code, failOpen: false, config };
    const lua = settings.SLUICE_ENVOY_GATEWAY_LUA ? [{ type: "Inline", inline: HOST_FILTER }] : undefined;
    return { wasm: [module], lua, targetRefs: [target] };
  },
};

export const envoyGateway: Provider = {
  name: "envoyGateway",
  controllerNames: () => [ENVOY_GATEWAY_CONTROLLER],
  // Unless it is told otherwise, Envoy Gateway moves the ports that only root may bind.
  proxyPorts: (port) => (port < 1024 ? [port, port + 10_000] : [port]),
  // Since 1.9 Lua is off by default, and a policy that has some makes every route answer 500.
  hasHostFilter: (settings) => settings.SLUICE_ENVOY_GATEWAY_LUA,
  filtersHostsInCluster: false,
  clusterKind: kinds.EnvoyPatchPolicy,
  clusterSpec({ name, address }, target) {
    const operation = { op: "add", path: "", value: envoyCluster(name, address) };
    const patch = { type: "type.googleapis.com/envoy.config.cluster.v3.Cluster", name, operation };
    return { type: "JSONPatch", jsonPatches: [patch], targetRef: target };
  },
  wasmForms: [extensionPolicy],
  chooseForm: () => extensionPolicy,
  awaits(object, paths) {
    const type = object.kind === kinds.EnvoyPatchPolicy.kind ? "Programmed" : "Accepted";
    const ancestors = policyStatus.safeParse(object.status).data?.ancestors ?? [];
    const conditions = ancestors.flatMap((one) => one.conditions ?? []).filter((one) => !isOutdated(one, object));
    const displacing = conditions.find((condition) => displaces(condition, paths));
    if (displacing) return { message: `Envoy Gateway reports it as Overridden: ${displacing.message}` };
    const refusal = conditions.find(({ status }) => status === "False") ?? findCondition(conditions, type);
    return isTrue(conditions, type) ? undefined : { message: refusal?.message };
  },
};

/** Another extension policy replaces ours where it is more specific. Only the message says where. */
function displaces({ type, status, message = "" }: Condition, paths: Path[]): boolean {
  if (type !== "Overridden" || status !== "True") return false;
  const [, routes] = /^[^[]*these routes: \[([^\]]*)\]$/.exec(message) ?? [];
  return routes === undefined || paths.some(({ route }) => routes.split(" ").includes(route.name));
}
