import { kinds, ROUTE_KINDS } from "../api/kinds.ts";
import { hasLabels, type Metadata } from "../api/object.ts";
import type { WatchedFunction } from "../engine/reconciler.ts";
import type { TopologyKinds } from "../gateway-api/topology.ts";
import { OUTPUT_LABEL } from "../kuadrant/names.ts";
import { present } from "../util/collections.ts";
import type { ListenerPolicyResources } from "./kind.ts";

/** The key for the conditions on gateways and routes. No namespace has a capital in its name. */
export const AFFECTED_KEY = "Affected";

const inReach = (key: string, namespace: string | undefined): boolean =>
  key !== AFFECTED_KEY && key === (namespace ?? key);
const whenLabelled = (metadata: Metadata): string[] =>
  hasLabels({ metadata }, OUTPUT_LABEL) ? present([metadata.namespace]) : [];

/** Only a policy or an output makes a key known. So in a cluster without them, no change wakes the function. */
export function listenerPolicyWatches(resources: ListenerPolicyResources): WatchedFunction {
  const { name, policyKind, outputKind, referencedKinds } = resources;
  return {
    name,
    scope: "namespace",
    extraKey: AFFECTED_KEY,
    watches: [
      { kind: policyKind, keys: ({ namespace }) => present([namespace, AFFECTED_KEY]) },
      // Someone else's object frees a name when it goes.
      { kind: outputKind, keys: whenLabelled, isReadBy: inReach },
      ...referencedKinds.map((kind) => ({ kind, isReadBy: inReach, isStatusRead: true })),
      {
        kind: kinds.Gateway,
        isReadBy: (key, namespace) => [namespace, AFFECTED_KEY].includes(key),
        isStatusRead: true,
      },
      ...ROUTE_KINDS.map((kind) => ({ kind, isReadBy: (key: string) => key === AFFECTED_KEY, isStatusRead: true })),
    ],
    usesWatchedView: true,
  };
}

export function topologyKindsOf({ policyKind, outputKind, referencedKinds }: ListenerPolicyResources): TopologyKinds {
  const others = [{ kind: outputKind, labels: OUTPUT_LABEL }, ...referencedKinds.map((kind) => ({ kind }))];
  return { policyKind, others };
}
