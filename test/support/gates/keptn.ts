// Short ways to write workloads and checks, and to read what became of them.
import { object } from "../objects.ts";

export const GATE = "keptn-prechecks-gate";

export const optedIn = (name = "shop") =>
  object(`Namespace ${name}`, { metadata: { annotations: { "keptn.sh/lifecycle-toolkit": "enabled" } } });

/** `keys({ workload: "web", pre: "a,b" })`. */
export function keys(values) {
  const long = {
    pre: "pre-deployment-tasks",
    post: "post-deployment-tasks",
    preEval: "pre-deployment-evaluations",
    postEval: "post-deployment-evaluations",
  };
  const given = Object.entries(values).filter(([, value]) => value !== undefined);
  return Object.fromEntries(given.map(([key, value]) => [`keptn.sh/${long[key] ?? key}`, value]));
}

export const asksForFlags = (list) => ({
  "openfeature.dev/enabled": "true",
  "openfeature.dev/inprocessconfiguration": list,
});

export function workload(name, annotations, { kind = "Deployment", replicas = 1, pod = {}, metadata = {} } = {}) {
  const labels = { app: name };
  const template = {
    metadata: { labels, annotations },
    spec: { containers: [{ name: "app", image: "nginx:1.27" }], ...pod },
  };
  return object(`${kind} shop/${name}`, { metadata, spec: { replicas, selector: { matchLabels: labels }, template } });
}

export const web = (version, values = {}, options = {}) =>
  workload("web", keys({ workload: "web", version, ...values }), options);

/** The stand-in for the kubelet fails the command `false`, never ends `sleep`, and passes any other. */
export const task = (name, command = "true", spec = {}) =>
  object(`KeptnTaskDefinition ${name.includes("/") ? name : `shop/${name}`}`, {
    spec: { container: { name: "check", image: "busybox:1.37", command: [command] }, retries: 0, ...spec },
  });

export const evaluation = (name, objectives, spec = {}) =>
  object(`KeptnEvaluationDefinition shop/${name}`, {
    spec: {
      objectives: objectives.map(([metric, evaluationTarget]) => ({
        keptnMetricRef: { name: metric },
        evaluationTarget,
      })),
      ...spec,
    },
  });

export const metric = (name, value) =>
  object(`KeptnMetric ${name.includes("/") ? name : `shop/${name}`}`, {
    spec: { provider: { name: "prometheus" }, query: "up", fetchIntervalSeconds: 10 },
    status: { value, rawValue: "eA==" },
  });

export const keptnConfig = (spec, name = "keptn-system/config") => object(`KeptnConfig ${name}`, { spec });

export const isGated = (pod) => pod.spec.schedulingGates?.some(({ name }) => name === GATE) ?? false;

/** Such as `["1 released", "2 held"]`, for the pods of workloads. */
export const podStates = (pods) =>
  pods
    .filter(({ metadata }) => metadata.annotations?.["keptn.sh/version"] && !metadata.deletionTimestamp)
    .map((pod) => `${pod.metadata.annotations["keptn.sh/version"]} ${isGated(pod) ? "held" : "released"}`)
    .sort();

export const describeEvent = ({ involvedObject, type, reason, message }) =>
  `${involvedObject.kind} ${type} ${reason}: ${message}`;

export const provider = (targetServer, spec = {}, name = "prometheus") =>
  object(`KeptnMetricsProvider shop/${name}`, { spec: { type: "prometheus", targetServer, ...spec } });

/** A metric for Sluice to fill. */
export const query = (name, text, spec = {}) =>
  object(`KeptnMetric shop/${name}`, { spec: { ...metric(name).spec, query: text, ...spec } });

/** Prometheus's reply to an instant query, with one series for each value. */
export const vector = (...values) => ({
  status: "success",
  data: { resultType: "vector", result: values.map((value) => ({ metric: {}, value: [Date.now() / 1000, value] })) },
});
