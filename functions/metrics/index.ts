import { kinds } from "../../shared/api/kinds.ts";
import { API_SERVER_SERVICE } from "../../shared/api/names.ts";
import type { Reconciler } from "../../shared/engine/reconciler.ts";
import type { Settings } from "../../shared/runtime/settings.ts";
import { readMetric } from "./read.ts";
import type { Resolver } from "./read-addresses.ts";
import { reconcileMetric, type Snapshot } from "./reconcile.ts";
import { metricsWatches } from "./watches.ts";

const { KeptnMetric, KeptnMetricsProvider, Analysis } = kinds;

/** Fills each KeptnMetric from its Prometheus, Thanos or Cortex. */
export function metrics(settings: Settings, resolve?: Resolver): Reconciler<Snapshot> {
  return {
    ...metricsWatches,
    permissions: [
      { kinds: [KeptnMetric, KeptnMetricsProvider, Analysis, kinds.Secret], verbs: ["get"] },
      { kinds: [KeptnMetric], verbs: ["patch"] },
      { kinds: [KeptnMetric], subresource: "status", verbs: ["patch"] },
      { kinds: [kinds.Service, kinds.EndpointSlice], names: [API_SERVER_SERVICE], verbs: ["get"] },
    ],
    read: (reader, key, now) => readMetric(reader, key, now, settings, resolve),
    reconcile: reconcileMetric,
  };
}
