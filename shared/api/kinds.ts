export interface Kind {
  apiVersion: string;
  kind: string;
}

export const GATEWAY_API_GROUP = "gateway.networking.k8s.io";

const kindsIn =
  (apiVersion: string) =>
  (kind: string): Kind => ({ apiVersion, kind });
const core = kindsIn("v1");
const gatewayApi = kindsIn(`${GATEWAY_API_GROUP}/v1`);
const kuadrantExtension = kindsIn("extensions.kuadrant.io/v1alpha1");

export const kinds = {
  ConfigMap: core("ConfigMap"),
  PersistentVolumeClaim: core("PersistentVolumeClaim"),
  Pod: core("Pod"),
  Secret: core("Secret"),
  Service: core("Service"),
  Deployment: { apiVersion: "apps/v1", kind: "Deployment" },
  PodDisruptionBudget: { apiVersion: "policy/v1", kind: "PodDisruptionBudget" },
  Lease: { apiVersion: "coordination.k8s.io/v1", kind: "Lease" },
  CustomResourceDefinition: { apiVersion: "apiextensions.k8s.io/v1", kind: "CustomResourceDefinition" },
  GatewayClass: gatewayApi("GatewayClass"),
  Gateway: gatewayApi("Gateway"),
  HTTPRoute: gatewayApi("HTTPRoute"),
  GRPCRoute: gatewayApi("GRPCRoute"),
  EnvoyFilter: { apiVersion: "networking.istio.io/v1alpha3", kind: "EnvoyFilter" },
  WasmPlugin: { apiVersion: "extensions.istio.io/v1alpha1", kind: "WasmPlugin" },
  PeerAuthentication: { apiVersion: "security.istio.io/v1", kind: "PeerAuthentication" },
  EnvoyPatchPolicy: { apiVersion: "gateway.envoyproxy.io/v1alpha1", kind: "EnvoyPatchPolicy" },
  Limitador: { apiVersion: "limitador.kuadrant.io/v1alpha1", kind: "Limitador" },
  Kuadrant: { apiVersion: "kuadrant.io/v1beta1", kind: "Kuadrant" },
  RateLimitPolicy: { apiVersion: "kuadrant.io/v1", kind: "RateLimitPolicy" },
  AuthPolicy: { apiVersion: "kuadrant.io/v1", kind: "AuthPolicy" },
  TokenRateLimitPolicy: { apiVersion: "kuadrant.io/v1alpha1", kind: "TokenRateLimitPolicy" },
  OIDCPolicy: kuadrantExtension("OIDCPolicy"),
  PlanPolicy: kuadrantExtension("PlanPolicy"),
  TelemetryPolicy: kuadrantExtension("TelemetryPolicy"),
  ThreatPolicy: kuadrantExtension("ThreatPolicy"),
} satisfies Record<string, Kind>;

export function pluralOf({ kind }: Kind): string {
  return `${kind.toLowerCase().replace(/s$/, "se").replace(/cy$/, "cie")}s`;
}

export function groupOf({ apiVersion }: Kind): string {
  return apiVersion.replace(/\/?[^/]*$/, "");
}

export function crdNameOf(kind: Kind): string {
  return `${pluralOf(kind)}.${groupOf(kind)}`;
}
