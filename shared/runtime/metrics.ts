// The metrics. No label's cardinality grows with the number of objects. In a name, "pass" means a reconcile.
// Those that come from the reconciles of a named cluster also have the label `cluster`.
import type { Receipt } from "../queues/batch.ts";
import { groupOfMessage } from "../queues/message.ts";

export const METRICS = {
  passes_total: { type: "counter", labels: ["function", "outcome"], help: "Finished reconciles" },
  pass_duration_seconds: { type: "histogram", labels: ["function"], help: "How long a reconcile took" },
  event_to_write_seconds: {
    type: "histogram",
    labels: ["function"],
    help: "From the watcher seeing a change to the end of the reconcile that wrote for it",
  },
  writes_total: { type: "counter", labels: ["function"], help: "Writes to the API server, without Events" },
  queue_lag_seconds: { type: "histogram", labels: ["function"], help: "From a message being due to its reconcile" },
  watch_restarts_total: { type: "counter", labels: ["kind"], help: "Watches that were lost and listed again" },
  hot_keys_total: { type: "counter", labels: ["function"], help: "Messages throttled because of a hot loop" },
  policies_not_enforced: { type: "gauge", labels: [], help: "Unenforced policies, without the overridden ones" },
  oldest_gated_pod_age_seconds: { type: "gauge", labels: [], help: "How long the oldest gated pod has waited" },
  rules_lost_authentication: { type: "gauge", labels: [], help: "Rules that lost their authentication within a day" },
  releases_failed: { type: "gauge", labels: [], help: "Current versions that failed after their pods were released" },
  metrics_failing: { type: "gauge", labels: [], help: "KeptnMetrics that cannot be fetched" },
  admission_duration_seconds: { type: "histogram", labels: ["outcome"], help: "How long the pod webhook took" },
} as const;

export type MetricName = keyof typeof METRICS;

const GAUGES: MetricName[] = [
  "policies_not_enforced",
  "oldest_gated_pod_age_seconds",
  "rules_lost_authentication",
  "releases_failed",
  "metrics_failing",
];

export interface Metrics {
  /** A gauge is made from the latest value of each `source`: their maximum for an age, and else their sum. */
  record(name: MetricName, value: number, labels?: Record<string, string>, source?: string): void;
}

export const NO_METRICS: Metrics = { record() {} };

/** The figures come from the receipt, so that the watcher can publish them for functions that scale to zero. */
export function recordReconcile(metrics: Metrics, { outcome, measures }: Receipt): void {
  if (!measures) return;
  const cluster = measures.cluster ? { cluster: measures.cluster } : undefined;
  const labels = { ...cluster, function: measures.function };
  metrics.record("passes_total", 1, { ...labels, outcome });
  metrics.record("writes_total", measures.writes, labels);
  metrics.record("pass_duration_seconds", measures.seconds, labels);
  if (measures.lagSeconds !== undefined) metrics.record("queue_lag_seconds", measures.lagSeconds, labels);
  if (measures.sinceEventSeconds !== undefined)
    metrics.record("event_to_write_seconds", measures.sinceEventSeconds, labels);
  for (const name of GAUGES) {
    const value = measures.gauges?.[name];
    if (value !== undefined) metrics.record(name, value, cluster, groupOfMessage(measures));
  }
}

/**
 * Writes CloudWatch's embedded metric format, which it extracts from a Lambda function's log. CloudWatch bills each series
 * for the hours in which it has values. So every line names its cluster, but only trouble makes a series for one.
 */
export function embeddedMetrics(write: (line: string) => void): Metrics {
  return {
    record(name, value, labels = {}) {
      const Metrics = [{ Name: name, Unit: name.endsWith("_seconds") ? "Seconds" : "Count" }];
      const { cluster, ...shared } = labels;
      const isTrouble = labels.outcome === "failed" || (METRICS[name].type === "gauge" && value > 0);
      const ofCluster = cluster && isTrouble ? [Object.keys(labels).filter((label) => label !== "function")] : [];
      // An alarm needs one series for all functions.
      const ofAll = labels.outcome === "failed" ? [["outcome"]] : [];
      const CloudWatchMetrics = [
        { Namespace: "Sluice", Dimensions: [Object.keys(shared), ...ofCluster, ...ofAll], Metrics },
      ];
      write(`${JSON.stringify({ _aws: { Timestamp: Date.now(), CloudWatchMetrics }, ...labels, [name]: value })}\n`);
    },
  };
}
