import type { Log } from "../../shared/runtime/log.ts";
import type { Settings } from "../../shared/runtime/settings.ts";
import type { PrometheusMetrics } from "./prometheus.ts";

/** What every long-running process starts with. */
export interface HostOptions {
  settings: Settings;
  log: Log;
  metrics: PrometheusMetrics;
}
