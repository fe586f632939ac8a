import { FETCH_REQUESTED, fetchedFor } from "../../shared/api/keptn/fetches.ts";
import { kinds } from "../../shared/api/kinds.ts";
import { API_SERVER_SERVICE } from "../../shared/api/names.ts";
import { type Metadata, qualifiedName } from "../../shared/api/object.ts";
import { loadedOnUse, type Reconciler } from "../../shared/engine/reconciler.ts";
import type { Settings } from "../../shared/runtime/settings.ts";
import type { Resolver } from "./read-addresses.ts";
import type { Snapshot } from "./reconcile.ts";

const { KeptnMetric, KeptnMetricsProvider, Analysis } = kinds;

function ownKey(metadata: Metadata): string[] {
  return [qualifiedName(metadata)];
}

/** A metric that Sluice fills has a timer, so only a new spec or a new request needs to wake it. */
function ignores(metadata: Metadata, hasNewGeneration: boolean): boolean {
  const fetched = fetchedFor(metadata);
  return !hasNewGeneration && fetched?.request === (metadata.annotations?.[FETCH_REQUESTED] ?? "");
}

/** Fills each KeptnMetric from its Prometheus, Thanos or Cortex. */
export function metrics(settings: Settings, resolve?: Resolver): Reconciler<Snapshot> {
  return {
    name: "metrics",
    scope: "object",
    permissions: [
      { kinds: [KeptnMetric, KeptnMetricsProvider, Analysis, kinds.Secret], verbs: ["get"] },
      { kinds: [KeptnMetric], verbs: ["patch"] },
      { kinds: [KeptnMetric], subresource: "status", verbs: ["patch"] },
      { kinds: [kinds.Service, kinds.EndpointSlice], names: [API_SERVER_SERVICE], verbs: ["get"] },
    ],
    watches: [
      { kind: KeptnMetric, keys: ownKey, ignores },
      { kind: KeptnMetricsProvider, isReadBy: (key, namespace) => key.startsWith(`${namespace}/`) },
      { kind: Analysis, keys: ownKey },
    ],
    ...loadedOnUse<Snapshot>(async () => {
      const { readMetric } = await import("./read.ts");
      const { reconcileMetric } = await import("./reconcile.ts");
      return {
        read: (reader, key, now) => readMetric(reader, key, now, settings, resolve),
        reconcile: reconcileMetric,
      };
    }),
  };
}
