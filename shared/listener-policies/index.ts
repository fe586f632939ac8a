// Makes a function of a kind of policy.
import { kinds, ROUTE_KINDS } from "../api/kinds.ts";
import type { Reconciler } from "../engine/reconciler.ts";
import type { TopologyPart } from "../gateway-api/topology.ts";
import { isStatusWrite } from "../kube/writes.ts";
import type { Settings } from "../runtime/settings.ts";
import { present } from "../util/collections.ts";
import { type AffectedSnapshot, reconcileAffected } from "./affected.ts";
import type { ListenerPolicyKind } from "./kind.ts";
import { readAffected, readNamespace } from "./read.ts";
import { reconcileNamespace } from "./reconcile.ts";
import type { Snapshot } from "./snapshot.ts";
import { nodesOf } from "./topology.ts";
import { AFFECTED_KEY, listenerPolicyWatches, topologyKindsOf } from "./watches.ts";

export function listenerPolicyFunction(
  kind: ListenerPolicyKind,
  settings: Settings,
): Reconciler<Snapshot | AffectedSnapshot> {
  const { policyKind, outputKind, referencedKinds, fixedReference } = kind;
  return {
    ...listenerPolicyWatches(kind),
    permissions: [
      { kinds: [policyKind, kinds.Gateway, ...ROUTE_KINDS], verbs: ["list"] },
      { kinds: [policyKind, kinds.Gateway, ...ROUTE_KINDS], subresource: "status", verbs: ["patch"] },
      { kinds: [policyKind], subresource: "finalizers", verbs: ["update"] },
      { kinds: [outputKind], verbs: ["list", "create", "patch", "delete"] },
      { kinds: referencedKinds, verbs: ["get", "list"] },
      { kinds: present([kind.polled?.kind]), verbs: ["get"] },
      { kinds: present([fixedReference]), names: present([fixedReference?.metadata.name]), verbs: ["get"] },
    ],
    read: (reader, key) => (key === AFFECTED_KEY ? readAffected(policyKind, reader) : readNamespace(kind, reader, key)),
    reconcile: (snapshot, context) =>
      "routes" in snapshot
        ? reconcileAffected(policyKind, snapshot, context)
        : reconcileNamespace(kind, snapshot, settings, context),
    isSafeOnWatchedView: isStatusWrite,
    isolatesConflicts: true,
  };
}

export function topologyPartOf(kind: ListenerPolicyKind): TopologyPart {
  return { ...topologyKindsOf(kind), nodes: (objects, graph) => nodesOf(kind, objects, graph) };
}
