// Short ways to write the objects that tests are made of, and to read what Sluice wrote.
import { GATEWAY_API_GROUP, kinds } from "../../shared/api/kinds.ts";

const ADMISSION = "admissionregistration.k8s.io/v1";
const OTHER_VERSIONS = {
  ValidatingAdmissionPolicy: ADMISSION,
  ValidatingAdmissionPolicyBinding: ADMISSION,
};

export const kindNamed = (kind) => kinds[kind] ?? { apiVersion: OTHER_VERSIONS[kind], kind };

/** `object("Gateway infra/gw", { spec })`. */
export function object(reference, fields = {}) {
  const [kind, qualified] = reference.split(" ");
  const [name, namespace] = qualified.split("/").reverse();
  return { ...kindNamed(kind), ...fields, metadata: { namespace, name, ...fields.metadata } };
}

export const LIMITADOR = "Limitador kuadrant-system/limitador";

export const kuadrant = (spec = {}) => object("Kuadrant kuadrant-system/kuadrant", { spec });

export const istioClass = () =>
  object("GatewayClass istio", { spec: { controllerName: "istio.io/gateway-controller" } });

export const gateway = (name = "gw", listeners = [{ name: "http", port: 80 }]) =>
  object(`Gateway shop/${name}`, { spec: { gatewayClassName: "istio", listeners } });

export const route = (name, spec = {}) =>
  object(`HTTPRoute shop/${name}`, {
    spec: { parentRefs: [{ name: "gw" }], hostnames: [`${name}.example.com`], ...spec },
  });

export const limit = (count, fields = {}) => ({ rates: [{ limit: count, window: "10s" }], ...fields });

/** `target` is such as `HTTPRoute toys#admin`. */
export function targetRef(target) {
  const [kind, name, sectionName] = target.split(/[ #]/);
  return { group: GATEWAY_API_GROUP, kind, name, sectionName };
}

export const policy = (name, target, body) =>
  object(`RateLimitPolicy shop/${name}`, { spec: { targetRef: targetRef(target), ...body } });

export const rawLimit = (count, fields = {}) => ({
  namespace: "toys",
  conditions: ["descriptors[0].user != ''"],
  variables: [],
  max_value: count,
  seconds: 30,
  ...fields,
});

export const describeCondition = ({ status, reason, message }) => `${status} ${reason}: ${message}`;

/** Such as `True Ready: Limitador is ready`, or undefined while the status is about an older spec. */
export function conditionOf(stored, type) {
  if (stored?.status?.observedGeneration !== stored?.metadata.generation) return undefined;
  const condition = stored?.status?.conditions?.find((item) => item.type === type);
  return condition && describeCondition(condition);
}

export const moduleSettingsOf = (filter) => filter?.spec.configPatches?.[0]?.patch.value.typed_config?.value.config;

/** Of an EnvoyFilter or a WasmPlugin. */
export function wasmConfigOf(stored) {
  const text = moduleSettingsOf(stored)?.configuration.value;
  return text ? JSON.parse(text) : (stored?.spec.pluginConfig ?? stored?.spec.wasm?.[0].config);
}

export const ENVOY_FILTER_FORM = {
  SLUICE_WASM_URL: "http://modules.example:8082/plugin.wasm",
  SLUICE_WASM_SHA256: "ab".repeat(32),
};

export const routePolicy = (name, limits) => policy(name, `HTTPRoute ${name}`, { limits });

export const withMode = (item, mode = "shadow") => ({
  ...item,
  metadata: { ...item.metadata, annotations: { "sluice/mode": mode } },
});

export const tokenPolicy = (name, limits) => ({
  ...routePolicy(name, limits),
  ...object(`TokenRateLimitPolicy shop/${name}`),
});

export const ENFORCED = "True Enforced: RateLimitPolicy has been successfully enforced";
