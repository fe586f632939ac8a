import { FETCH_REQUESTED, fetchedFor } from "../../shared/api/keptn/fetches.ts";
import { kinds } from "../../shared/api/kinds.ts";
import { type Metadata, qualifiedName } from "../../shared/api/object.ts";
import type { WatchedFunction } from "../../shared/engine/reconciler.ts";

function ownKey(metadata: Metadata): string[] {
  return [qualifiedName(metadata)];
}

/** A metric that Sluice fills has a timer, so only a new spec or a new request needs to wake it. */
function ignores(metadata: Metadata, hasNewGeneration: boolean): boolean {
  const fetched = fetchedFor(metadata);
  return !hasNewGeneration && fetched?.request === (metadata.annotations?.[FETCH_REQUESTED] ?? "");
}

export const metricsWatches: WatchedFunction = {
  name: "metrics",
  scope: "object",
  watches: [
    { kind: kinds.KeptnMetric, keys: ownKey, ignores },
    { kind: kinds.KeptnMetricsProvider, isReadBy: (key, namespace) => key.startsWith(`${namespace}/`) },
    { kind: kinds.Analysis, keys: ownKey },
  ],
};
