export interface Kind {
  apiVersion: string;
  kind: string;
}

export const GATEWAY_API_GROUP = "gateway.networking.k8s.io";

const kindsIn = (apiVersion: string) => (kind: string) => ({ apiVersion, kind });
const admission = kindsIn("admissionregistration.k8s.io/v1");
const core = kindsIn("v1");
const apps = kindsIn("apps/v1");
const networking = kindsIn("networking.k8s.io/v1");
const rbac = kindsIn("rbac.authorization.k8s.io/v1");
const monitoring = kindsIn("monitoring.coreos.com/v1");
const openFeature = kindsIn("core.openfeature.dev/v1beta1");
const keptn = kindsIn("lifecycle.keptn.sh/v1");
const gatewayApi = kindsIn(`${GATEWAY_API_GROUP}/v1`);
const certManager = kindsIn("cert-manager.io/v1");
const kuadrantExtension = kindsIn("extensions.kuadrant.io/v1alpha1");

export const kinds = {
  ConfigMap: core("ConfigMap"),
  Event: core("Event"),
  Namespace: core("Namespace"),
  PersistentVolumeClaim: core("PersistentVolumeClaim"),
  Pod: core("Pod"),
  Secret: core("Secret"),
  Service: core("Service"),
  Ingress: networking("Ingress"),
  NetworkPolicy: networking("NetworkPolicy"),
  Role: rbac("Role"),
  RoleBinding: rbac("RoleBinding"),
  ClusterRoleBinding: rbac("ClusterRoleBinding"),
  PodMonitor: monitoring("PodMonitor"),
  ServiceMonitor: monitoring("ServiceMonitor"),
  ControllerRevision: apps("ControllerRevision"),
  DaemonSet: apps("DaemonSet"),
  Deployment: apps("Deployment"),
  ReplicaSet: apps("ReplicaSet"),
  StatefulSet: apps("StatefulSet"),
  Rollout: { apiVersion: "argoproj.io/v1alpha1", kind: "Rollout" },
  CronJob: { apiVersion: "batch/v1", kind: "CronJob" },
  Job: { apiVersion: "batch/v1", kind: "Job" },
  PodDisruptionBudget: { apiVersion: "policy/v1", kind: "PodDisruptionBudget" },
  HorizontalPodAutoscaler: { apiVersion: "autoscaling/v2", kind: "HorizontalPodAutoscaler" },
  EndpointSlice: { apiVersion: "discovery.k8s.io/v1", kind: "EndpointSlice" },
  APIService: { apiVersion: "apiregistration.k8s.io/v1", kind: "APIService" },
  Lease: { apiVersion: "coordination.k8s.io/v1", kind: "Lease" },
  CustomResourceDefinition: { apiVersion: "apiextensions.k8s.io/v1", kind: "CustomResourceDefinition" },
  MutatingWebhookConfiguration: admission("MutatingWebhookConfiguration"),
  ValidatingWebhookConfiguration: admission("ValidatingWebhookConfiguration"),
  GatewayClass: gatewayApi("GatewayClass"),
  Gateway: gatewayApi("Gateway"),
  ListenerSet: gatewayApi("ListenerSet"),
  XListenerSet: { apiVersion: "gateway.networking.x-k8s.io/v1alpha1", kind: "XListenerSet" },
  HTTPRoute: gatewayApi("HTTPRoute"),
  GRPCRoute: gatewayApi("GRPCRoute"),
  ReferenceGrant: { apiVersion: `${GATEWAY_API_GROUP}/v1beta1`, kind: "ReferenceGrant" },
  EnvoyFilter: { apiVersion: "networking.istio.io/v1alpha3", kind: "EnvoyFilter" },
  WasmPlugin: { apiVersion: "extensions.istio.io/v1alpha1", kind: "WasmPlugin" },
  PeerAuthentication: { apiVersion: "security.istio.io/v1", kind: "PeerAuthentication" },
  EnvoyPatchPolicy: { apiVersion: "gateway.envoyproxy.io/v1alpha1", kind: "EnvoyPatchPolicy" },
  EnvoyProxy: { apiVersion: "gateway.envoyproxy.io/v1alpha1", kind: "EnvoyProxy" },
  EnvoyExtensionPolicy: { apiVersion: "gateway.envoyproxy.io/v1alpha1", kind: "EnvoyExtensionPolicy" },
  Limitador: { apiVersion: "limitador.kuadrant.io/v1alpha1", kind: "Limitador" },
  Authorino: { apiVersion: "operator.authorino.kuadrant.io/v1beta1", kind: "Authorino" },
  AuthConfig: { apiVersion: "authorino.kuadrant.io/v1beta3", kind: "AuthConfig" },
  Kuadrant: { apiVersion: "kuadrant.io/v1beta1", kind: "Kuadrant" },
  RateLimitPolicy: { apiVersion: "kuadrant.io/v1", kind: "RateLimitPolicy" },
  AuthPolicy: { apiVersion: "kuadrant.io/v1", kind: "AuthPolicy" },
  TokenRateLimitPolicy: { apiVersion: "kuadrant.io/v1alpha1", kind: "TokenRateLimitPolicy" },
  TLSPolicy: { apiVersion: "kuadrant.io/v1", kind: "TLSPolicy" },
  Certificate: certManager("Certificate"),
  Issuer: certManager("Issuer"),
  ClusterIssuer: certManager("ClusterIssuer"),
  DNSPolicy: { apiVersion: "kuadrant.io/v1", kind: "DNSPolicy" },
  DNSRecord: { apiVersion: "kuadrant.io/v1alpha1", kind: "DNSRecord" },
  OIDCPolicy: kuadrantExtension("OIDCPolicy"),
  PlanPolicy: kuadrantExtension("PlanPolicy"),
  TelemetryPolicy: kuadrantExtension("TelemetryPolicy"),
  ThreatPolicy: kuadrantExtension("ThreatPolicy"),
  KeptnApp: keptn("KeptnApp"),
  KeptnAppContext: keptn("KeptnAppContext"),
  KeptnAppCreationRequest: keptn("KeptnAppCreationRequest"),
  KeptnAppVersion: keptn("KeptnAppVersion"),
  KeptnEvaluation: keptn("KeptnEvaluation"),
  KeptnEvaluationDefinition: keptn("KeptnEvaluationDefinition"),
  KeptnTask: keptn("KeptnTask"),
  KeptnTaskDefinition: keptn("KeptnTaskDefinition"),
  KeptnWorkload: keptn("KeptnWorkload"),
  KeptnWorkloadVersion: keptn("KeptnWorkloadVersion"),
  KeptnConfig: { apiVersion: "options.keptn.sh/v1alpha1", kind: "KeptnConfig" },
  KeptnMetric: { apiVersion: "metrics.keptn.sh/v1", kind: "KeptnMetric" },
  KeptnMetricsProvider: { apiVersion: "metrics.keptn.sh/v1", kind: "KeptnMetricsProvider" },
  Analysis: { apiVersion: "metrics.keptn.sh/v1", kind: "Analysis" },
  InProcessConfiguration: openFeature("InProcessConfiguration"),
  FeatureFlag: openFeature("FeatureFlag"),
  FeatureFlagSource: openFeature("FeatureFlagSource"),
  Flagd: openFeature("Flagd"),
} satisfies Record<string, Kind>;

export const ROUTE_KINDS = [kinds.HTTPRoute, kinds.GRPCRoute];

export function isClusterScoped({ kind }: Kind): boolean {
  return [kinds.Namespace, kinds.GatewayClass, kinds.ClusterIssuer, kinds.ClusterRoleBinding].some(
    (known) => known.kind === kind,
  );
}

export function pluralOf({ kind }: Kind): string {
  return `${kind
    .toLowerCase()
    .replace(/is$/, "e")
    .replace(/s$/, "se")
    .replace(/(?<![aeiou])y$/, "ie")}s`;
}

export function groupOf({ apiVersion }: Kind): string {
  return apiVersion.replace(/\/?[^/]*$/, "");
}

export function crdNameOf(kind: Kind): string {
  return `${pluralOf(kind)}.${groupOf(kind)}`;
}
