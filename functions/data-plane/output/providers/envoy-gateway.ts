import * as z from "zod";
import {
  type Condition,
  findCondition,
  isOutdated,
  isTrue,
  storedConditions,
} from "../../../../shared/api/conditions.ts";
import { kinds } from "../../../../shared/api/kinds.ts";
import type { KubeObject } from "../../../../shared/api/object.ts";
import type { Path } from "../../../../shared/gateway-api/paths.ts";
import { fieldAt, listAt } from "../../../../shared/util/json.ts";
import { listenerPatches } from "./envoy-gateway-filters.ts";
import { MANAGED_LABEL } from "./gateway-objects.ts";
import {
  envoyCluster,
  MODULE_NAMES,
  type Provider,
  pullSecretFor,
  serverTls,
  type WasmForm,
  whyImageIsTooOld,
} from "./provider.ts";

const policyStatus = z.object({ ancestors: z.array(z.object({ conditions: storedConditions })) });

const extensionPolicy: WasmForm = {
  kind: kinds.EnvoyExtensionPolicy,
  labels: MANAGED_LABEL,
  isText: false,
  configOf: (stored) => fieldAt(listAt(stored, ["spec", "wasm"])[0], ["config"]),
  spec({ config, target }, _stored, settings) {
    const secret = pullSecretFor(settings);
    const pullSecretRef = secret && { group: "", kind: "Secret", name: secret };
    const code = { type: "Image", image: { url: settings.RELATED_IMAGE_WASMSHIM, pullSecretRef } };
    const module = { name: MODULE_NAMES.name, rootID: MODULE_NAMES.rootId, code, failOpen: false, config };
    return { wasm: [module], targetRefs: [target] };
  },
  whyTooOld: whyImageIsTooOld,
};

export const envoyGateway: Provider = {
  name: "envoyGateway",
  // Unless it is told otherwise, Envoy Gateway moves the ports that only root may bind.
  proxyPorts: (port) => (port < 1024 ? [port, port + 10_000] : [port]),
  clusterKind: kinds.EnvoyPatchPolicy,
  clusterSpec({ name, address, tls }, target) {
    const value = { ...envoyCluster(name, address), ...(tls === "server" && serverTls(address)) };
    const patch = {
      type: "type.googleapis.com/envoy.config.cluster.v3.Cluster",
      name,
      operation: { op: "add", path: "", value },
    };
    return { type: "JSONPatch", jsonPatches: [patch], targetRef: target };
  },
  // A patch can add Lua even where an EnvoyExtensionPolicy may not.
  filtersSpec: (patches, targetRef) => ({ type: "JSONPatch", jsonPatches: listenerPatches(patches), targetRef }),
  wasmForms: [extensionPolicy],
  chooseForm: () => extensionPolicy,
  awaits(object, { objects, paths }) {
    const conditions = currentConditionsOf(object);
    const overridden = conditions.find(({ type, status }) => type === "Overridden" && status === "True");
    // The patches keep the module on a route that has its own policy, but fail where no route of a listener is left with ours.
    if (overridden && (!objects.every(isApplied) || displacesAll(overridden, paths)))
      return { message: `Envoy Gateway reports it as Overridden: ${overridden.message}` };
    if (isApplied(object)) return undefined;
    const { message } =
      conditions.find(({ status }) => status === "False") ?? findCondition(conditions, appliedTypeOf(object)) ?? {};
    const isUnnamed = message?.includes("envoy.config.listener.v3.Listener") && /unable to find/i.test(message);
    return { message: isUnnamed ? `${message}. Envoy Gateway's runtime flag XDSNameSchemeV2 must be off` : message };
  },
};

function appliedTypeOf({ kind }: KubeObject): string {
  return kind === kinds.EnvoyPatchPolicy.kind ? "Programmed" : "Accepted";
}

function isApplied(object: KubeObject): boolean {
  return isTrue(currentConditionsOf(object), appliedTypeOf(object));
}

/** Whether Envoy Gateway has accepted this or an earlier version of the object. */
export function wasAccepted(object: KubeObject): boolean {
  return isTrue(conditionsOf(object), "Accepted");
}

function conditionsOf({ status }: KubeObject): Condition[] {
  return (policyStatus.safeParse(status).data?.ancestors ?? []).flatMap((one) => one.conditions ?? []);
}

function currentConditionsOf(object: KubeObject): Condition[] {
  return conditionsOf(object).filter((one) => !isOutdated(one, object));
}

/** The message lists a route even if only one of its rules has another policy. */
function displacesAll({ message = "" }: Condition, paths: Path[]): boolean {
  const routes = /these routes: \[([^\]]*)\]/.exec(message)?.[1]?.split(" ") ?? [];
  return paths.every(({ route }) => routes.includes(route.name) && route.ruleNames.length === 1);
}
