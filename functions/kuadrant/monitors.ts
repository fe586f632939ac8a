// The Prometheus Operator's monitors that `spec.observability.enable` asks for. They have kuadrant-operator's names.
import { type Kind, kinds } from "../../shared/api/kinds.ts";
import { formatRef, isTerminating, type KubeObject } from "../../shared/api/object.ts";
import { fieldWarning, type Problem } from "../../shared/api/problem.ts";
import { find, lookupOf, type Steps, write } from "../../shared/engine/steps.ts";
import { LIMITADOR_APP_LABEL } from "../../shared/kuadrant/names.ts";
import { type Apply, remove } from "../../shared/kube/writes.ts";
import { indexBy } from "../../shared/util/collections.ts";
import { fieldAt, type JsonRecord } from "../../shared/util/json.ts";
import type { GatewayNamespaces } from "./gateways.ts";
import { LIMITADOR_POD_LABELS, MANAGER } from "./managed-limitador.ts";
import { MONITOR_LABEL } from "./resources.ts";

const ENABLE = ["spec", "observability", "enable"];
const ISTIO_MONITOR = "istio-pod-monitor";
const ENVOY_GATEWAY_MONITOR = "envoy-stats-monitor";

/** A monitor of any other name is a user's, whatever its labels. Those of the two replaced operators go only with the rest. */
const REPLACED = ["kuadrant-operator-monitor", "limitador-operator-monitor"];
const NAMES = {
  limitador: "kuadrant-limitador-monitor",
  authorino: "kuadrant-authorino-monitor",
  authorinoOperator: "authorino-operator-monitor",
  dnsOperator: "dns-operator-monitor",
};

export function wantsMonitors(kuadrant: KubeObject | undefined): kuadrant is KubeObject {
  return fieldAt(kuadrant, ENABLE) === true;
}

interface MonitorInputs {
  kuadrant: KubeObject | undefined;
  /** Those with the label. Undefined without the Prometheus Operator's CRDs. */
  stored: KubeObject[] | undefined;
  gateways: GatewayNamespaces;
  operatorNamespace: string;
}

/** Returns what keeps a monitor from being made. */
export function* writeMonitors({ kuadrant, stored, gateways, operatorNamespace }: MonitorInputs): Steps<Problem[]> {
  const own = [...Object.values(NAMES), ISTIO_MONITOR, ENVOY_GATEWAY_MONITOR];
  const named = (names: string[]): KubeObject[] =>
    stored?.filter(({ metadata }) => names.includes(metadata.name)) ?? [];
  if (!wantsMonitors(kuadrant)) {
    yield* write(named([...own, ...REPLACED]).map(remove));
    return [];
  }
  const problem = (text: string): Problem => fieldWarning(kuadrant, ENABLE, "MonitorNotMade", text);
  if (!stored) return [problem("has no effect until the Prometheus Operator's CRDs are installed")];

  const wanted = [...serverMonitors(kuadrant.metadata.namespace, operatorNamespace), ...gatewayMonitors(gateways)];
  const byId = indexBy(stored, formatRef);
  const missing = wanted.filter((monitor) => !byId.has(formatRef(monitor)));
  const foreign = yield* find(missing.map(lookupOf));
  const taken = new Set([...foreign, ...stored.filter(isTerminating)].map(formatRef));
  const ids = new Set(wanted.map(formatRef));
  yield* write([
    ...wanted
      .filter((monitor) => !taken.has(formatRef(monitor)))
      .map(
        (desired): Apply => ({ action: "apply", manager: MANAGER, desired, observed: byId.get(formatRef(desired)) }),
      ),
    ...named(own).flatMap((monitor) => (ids.has(formatRef(monitor)) ? [] : remove(monitor))),
  ]);
  return foreign.map((one) =>
    problem(`${formatRef(one)} lacks the label ${Object.keys(MONITOR_LABEL)}, so it is left alone`),
  );
}

function monitor(kind: Kind, namespace: string | undefined, name: string, spec: JsonRecord, labels = {}): KubeObject {
  return { ...kind, metadata: { namespace, name, labels: { ...MONITOR_LABEL, ...labels } }, spec };
}

function serverMonitors(home: string | undefined, operatorNamespace: string): KubeObject[] {
  const endpoint = (port: string, path = "/metrics"): JsonRecord => ({ port, path, scheme: "http" });
  const controlPlane = (value = "controller-manager") => ({ "control-plane": value });
  const ofOperator = (name: string, label: string): KubeObject => {
    const spec = { selector: { matchLabels: controlPlane(label) }, endpoints: [endpoint("metrics")] };
    return monitor(kinds.ServiceMonitor, operatorNamespace, name, spec, controlPlane());
  };
  const limitador = {
    selector: { matchLabels: LIMITADOR_POD_LABELS },
    namespaceSelector: { matchNames: [home] },
    podMetricsEndpoints: [endpoint("http")],
  };
  const ofService = { "app.kubernetes.io/component": "metrics", "app.kubernetes.io/part-of": "authorino" };
  const authorino = {
    selector: { matchLabels: { ...controlPlane(), ...ofService } },
    endpoints: [endpoint("http"), endpoint("http", "/server-metrics")],
  };
  return [
    monitor(kinds.PodMonitor, home, NAMES.limitador, limitador, LIMITADOR_APP_LABEL),
    monitor(kinds.ServiceMonitor, home, NAMES.authorino, authorino, controlPlane()),
    ofOperator(NAMES.authorinoOperator, "authorino-operator"),
    ofOperator(NAMES.dnsOperator, "dns-operator-controller-manager"),
  ];
}

const POD = "__meta_kubernetes_pod";

function scrapeAt(ipPattern: string, replacement: string): JsonRecord {
  const sourceLabels = [`${POD}_annotation_prometheus_io_port`, `${POD}_ip`];
  return { action: "replace", sourceLabels, regex: `([0-9]+);(${ipPattern})`, replacement, targetLabel: "__address__" };
}

/** Istio's agent serves Envoy's metrics with its own, at the port that the pod's annotation names. */
const ISTIO_PODS = {
  selector: { matchExpressions: [{ key: "istio-prometheus-ignore", operator: "DoesNotExist" }] },
  podMetricsEndpoints: [
    {
      path: "/stats/prometheus",
      interval: "30s",
      relabelings: [
        { action: "keep", sourceLabels: [`${POD}_container_name`], regex: "istio-proxy" },
        { action: "keep", sourceLabels: [`${POD}_annotationpresent_prometheus_io_scrape`], regex: "true" },
        scrapeAt("[0-9.]+", "$2:$1"),
        scrapeAt(".*:.*", "[$2]:$1"),
        { action: "replace", sourceLabels: [`${POD}_name`], targetLabel: "pod_name" },
      ],
    },
  ],
};

function gatewayMonitors({ istio, envoyGateway }: GatewayNamespaces): KubeObject[] {
  // Envoy Gateway runs a gateway's pods in its own namespace, unless it is told otherwise.
  const envoyPods = (namespace: string): JsonRecord => ({
    selector: { matchLabels: { "gateway.envoyproxy.io/owning-gateway-namespace": namespace } },
    namespaceSelector: { any: true },
    podMetricsEndpoints: [{ port: "metrics", path: "/stats/prometheus" }],
  });
  return [
    ...istio.map((namespace) => monitor(kinds.PodMonitor, namespace, ISTIO_MONITOR, ISTIO_PODS)),
    ...envoyGateway.map((namespace) =>
      monitor(kinds.PodMonitor, namespace, ENVOY_GATEWAY_MONITOR, envoyPods(namespace)),
    ),
  ];
}
