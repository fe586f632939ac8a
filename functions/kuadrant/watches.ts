import { kinds } from "../../shared/api/kinds.ts";
import { CLUSTER_KEY, type Watch, type WatchedFunction } from "../../shared/engine/reconciler.ts";
import { AUTHORINO_NAME, MANAGED_LIMITADOR_NAME } from "../../shared/kuadrant/names.ts";
import { MONITOR_KINDS, MONITOR_LABEL } from "./resources.ts";

export const DEPENDENCIES = [kinds.EnvoyFilter, kinds.EnvoyPatchPolicy, kinds.AuthConfig];

export const kuadrantWatches: WatchedFunction = {
  name: "kuadrant",
  scope: "cluster",
  watches: [
    { kind: kinds.Kuadrant, keys: () => [CLUSTER_KEY] },
    // Reading all the limits straight after a policy edit would slow the function that takes them to the pods.
    {
      kind: kinds.Limitador,
      keys: ({ name }) => (name === MANAGED_LIMITADOR_NAME ? [CLUSTER_KEY] : []),
      awaitsStatus: true,
    },
    { kind: kinds.Authorino, keys: ({ name }) => (name === AUTHORINO_NAME ? [CLUSTER_KEY] : []) },
    // All that matters is whether there is one.
    { kind: kinds.AuthPolicy, keys: () => [CLUSTER_KEY], ignores: () => true },
    ...[kinds.Gateway, kinds.GatewayClass, kinds.NetworkPolicy].map(
      (kind): Watch => ({
        kind,
        keys: () => [CLUSTER_KEY],
        ignores: (_metadata, hasNewGeneration) => !hasNewGeneration,
      }),
    ),
    ...MONITOR_KINDS.map((kind) => ({ kind, selector: { labels: MONITOR_LABEL }, keys: () => [CLUSTER_KEY] })),
    // These objects wake no key. They are watched because installing or removing their CRD then causes a resync.
    ...DEPENDENCIES.map((kind) => ({ kind, keys: () => [] })),
  ],
  // Each policy edit wakes this function. The watched view shows that nothing is to do; any write lists afresh.
  usesWatchedView: true,
};
