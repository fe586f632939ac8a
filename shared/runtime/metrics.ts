// What Sluice measures. No label grows with the number of objects.
import type { Receipt } from "../queues/batch.ts";

export const METRICS = {
  passes_total: { type: "counter", labels: ["function", "outcome"], help: "Passes that have ended" },
  pass_duration_seconds: { type: "histogram", labels: ["function"], help: "How long a pass took" },
  event_to_write_seconds: {
    type: "histogram",
    labels: ["function"],
    help: "From the watcher seeing a change to the end of the pass that wrote for it",
  },
  writes_total: { type: "counter", labels: ["function"], help: "Writes to the API server, without Events" },
  queue_lag_seconds: {
    type: "histogram",
    labels: ["function"],
    help: "From a message being due to the start of its pass",
  },
  watch_restarts_total: { type: "counter", labels: ["kind"], help: "Watches that were lost and listed again" },
  hot_keys_total: {
    type: "counter",
    labels: ["function"],
    help: "Messages held back because their object never rests",
  },
  policies_not_enforced: {
    type: "gauge",
    labels: [],
    help: "Policies that are not in force, besides those that another overrides",
  },
  oldest_gated_pod_age_seconds: { type: "gauge", labels: [], help: "How long the oldest gated pod has waited" },
  admission_duration_seconds: {
    type: "histogram",
    labels: ["outcome"],
    help: "How long the pod webhook took to answer",
  },
} as const;

export type MetricName = keyof typeof METRICS;

export interface Metrics {
  /** A gauge is the largest of its latest values from each `source`. */
  record(name: MetricName, value: number, labels?: Record<string, string>, source?: string): void;
}

export const NO_METRICS: Metrics = { record() {} };

/** Receipts carry the figures, so that a watcher can publish them for functions that scale to zero. */
export function recordReconcile(metrics: Metrics, { outcome, measures }: Receipt): void {
  if (!measures) return;
  const labels = { function: measures.function };
  metrics.record("passes_total", 1, { ...labels, outcome });
  metrics.record("writes_total", measures.writes, labels);
  metrics.record("pass_duration_seconds", measures.seconds, labels);
  if (measures.lagSeconds !== undefined) metrics.record("queue_lag_seconds", measures.lagSeconds, labels);
  if (measures.sinceEventSeconds !== undefined)
    metrics.record("event_to_write_seconds", measures.sinceEventSeconds, labels);
  for (const name of ["policies_not_enforced", "oldest_gated_pod_age_seconds"] as const) {
    const value = measures.gauges?.[name];
    if (value !== undefined) metrics.record(name, value, {}, measures.key);
  }
}

/** CloudWatch reads these lines out of a Lambda function's log. */
export function embeddedMetrics(write: (line: string) => void): Metrics {
  return {
    record(name, value, labels = {}) {
      const Metrics = [{ Name: name, Unit: name.endsWith("_seconds") ? "Seconds" : "Count" }];
      const CloudWatchMetrics = [{ Namespace: "Sluice", Dimensions: [Object.keys(labels)], Metrics }];
      write(`${JSON.stringify({ _aws: { Timestamp: Date.now(), CloudWatchMetrics }, ...labels, [name]: value })}\n`);
    },
  };
}
