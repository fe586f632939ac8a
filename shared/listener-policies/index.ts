// Makes a function of a kind of policy.
import { kinds } from "../api/kinds.ts";
import { hasLabels, type Metadata } from "../api/object.ts";
import { loadedOnUse, type Reconciler, type Watch } from "../engine/reconciler.ts";
import type { TopologySource } from "../gateway-api/topology.ts";
import { OUTPUT_LABEL } from "../kuadrant/names.ts";
import { isStatusWrite } from "../kube/writes.ts";
import type { Settings } from "../runtime/settings.ts";
import { present } from "../util/collections.ts";
import type { AffectedSnapshot } from "./affected.ts";
import { type ListenerPolicyResources, loadKind } from "./kind.ts";
import type { Snapshot } from "./snapshot.ts";

/** The key for the conditions on gateways and routes. No namespace has a capital in its name. */
const AFFECTED_KEY = "Affected";

const ROUTE_KINDS = [kinds.HTTPRoute, kinds.GRPCRoute];

const inReach = (key: string, namespace: string | undefined): boolean =>
  key !== AFFECTED_KEY && key === (namespace ?? key);
const whenLabelled = (metadata: Metadata): string[] =>
  hasLabels({ metadata }, OUTPUT_LABEL) ? present([metadata.namespace]) : [];

/** Only a policy or an output makes a key known. So in a cluster without them, no change wakes the function. */
function watchesOf({ policyKind, outputKind, referencedKinds }: ListenerPolicyResources): Watch[] {
  return [
    { kind: policyKind, keys: ({ namespace }) => present([namespace, AFFECTED_KEY]) },
    // Someone else's object frees a name when it goes.
    { kind: outputKind, keys: whenLabelled, isReadBy: inReach },
    ...referencedKinds.map((kind) => ({ kind, isReadBy: inReach, isStatusRead: true })),
    { kind: kinds.Gateway, isReadBy: (key, namespace) => [namespace, AFFECTED_KEY].includes(key), isStatusRead: true },
    ...ROUTE_KINDS.map((kind) => ({ kind, isReadBy: (key: string) => key === AFFECTED_KEY, isStatusRead: true })),
  ];
}

export function listenerPolicyFunction(
  resources: ListenerPolicyResources,
  settings: Settings,
): Reconciler<Snapshot | AffectedSnapshot> {
  const { name, policyKind, outputKind, referencedKinds, fixedReference } = resources;
  return {
    name,
    scope: "namespace",
    extraKey: AFFECTED_KEY,
    permissions: [
      { kinds: [policyKind, kinds.Gateway, ...ROUTE_KINDS], verbs: ["list"] },
      { kinds: [policyKind, kinds.Gateway, ...ROUTE_KINDS], subresource: "status", verbs: ["patch"] },
      { kinds: [policyKind], subresource: "finalizers", verbs: ["update"] },
      { kinds: [outputKind], verbs: ["list", "create", "patch", "delete"] },
      { kinds: referencedKinds, verbs: ["get", "list"] },
      { kinds: present([fixedReference]), names: present([fixedReference?.metadata.name]), verbs: ["get"] },
    ],
    watches: watchesOf(resources),
    ...loadedOnUse<Snapshot | AffectedSnapshot>(async () => {
      const kind = await loadKind(resources);
      const { readAffected, readNamespace } = await import("./read.ts");
      const { reconcileAffected } = await import("./affected.ts");
      const { reconcileNamespace } = await import("./reconcile.ts");
      return {
        read: (reader, key) =>
          key === AFFECTED_KEY ? readAffected(policyKind, reader) : readNamespace(kind, reader, key),
        reconcile: (snapshot, context) =>
          "routes" in snapshot
            ? reconcileAffected(policyKind, snapshot, context)
            : reconcileNamespace(kind, snapshot, settings, context),
        isSafeOnWatchedView: isStatusWrite,
      };
    }),
    usesWatchedView: true,
    isolatesConflicts: true,
  };
}

export function topologySourceOf(resources: ListenerPolicyResources): TopologySource {
  const { policyKind, outputKind, referencedKinds } = resources;
  const others = [{ kind: outputKind, labels: OUTPUT_LABEL }, ...referencedKinds.map((kind) => ({ kind }))];
  return {
    policyKind,
    others,
    async load() {
      const [kind, { nodesOf }] = await Promise.all([loadKind(resources), import("./topology.ts")]);
      return { policyKind, others, nodes: (objects, graph) => nodesOf(kind, objects, graph) };
    },
  };
}
