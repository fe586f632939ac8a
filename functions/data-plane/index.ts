import { kinds } from "../../shared/api/kinds.ts";
import { hasLabels, type Metadata } from "../../shared/api/object.ts";
import { CLUSTER_KEY, loadedOnUse, type Reconciler, type Watch } from "../../shared/engine/reconciler.ts";
import type { Lookup } from "../../shared/engine/steps.ts";
import type { TopologySource } from "../../shared/gateway-api/topology.ts";
import { MODE } from "../../shared/kuadrant/mode.ts";
import { AUTHORINO_NAME, LIMITADOR_APP_LABEL, MANAGED_LIMITADOR_NAME } from "../../shared/kuadrant/names.ts";
import { isOnlySluices } from "../../shared/kube/field-ownership.ts";
import type { Settings } from "../../shared/runtime/settings.ts";
import { NAME_PREFIX } from "./providers/gateway-objects.ts";
import {
  DEPLOYMENTS,
  EXTENSION_KINDS,
  GATEWAY_OBJECT_KINDS,
  isAuthScope,
  MERGED_KINDS,
  PEER_AUTHENTICATION_NAME,
  TOPOLOGY_NAME,
  UNSERVED_KINDS,
} from "./resources.ts";
import type { Snapshot } from "./snapshot.ts";

const GRAPH_KINDS = [kinds.GatewayClass, kinds.Gateway, kinds.HTTPRoute, kinds.GRPCRoute, kinds.Kuadrant];
const WATCHED_POLICY_KINDS = [...MERGED_KINDS, ...EXTENSION_KINDS, ...UNSERVED_KINDS];
const INPUT_KINDS = [...WATCHED_POLICY_KINDS, ...GRAPH_KINDS];
/** Sluice writes no status on these. */
const READ_ONLY_KINDS = [kinds.ListenerSet, kinds.XListenerSet, kinds.Namespace];

const always = (): string[] => [CLUSTER_KEY];
const whenNamed = (wanted: string) => (metadata: Metadata) => (metadata.name === wanted ? [CLUSTER_KEY] : []);
const whenManaged = ({ name }: Metadata): string[] => (name.startsWith(NAME_PREFIX) ? [CLUSTER_KEY] : []);
const whenAuthConfigIsManaged = ({ name, labels }: Metadata): string[] =>
  isAuthScope(name) || labels?.["kuadrant.io/auth"] ? [CLUSTER_KEY] : [];

function isOwnStatus(metadata: Metadata, hasNewGeneration: boolean): boolean {
  return !hasNewGeneration && !metadata.deletionTimestamp && isOnlySluices(metadata, ["status", "conditions"]);
}

/** If someone has changed another field of the spec too, the Limitador's next status wakes this function. */
function isOwnLimits(metadata: Metadata, hasNewGeneration: boolean): boolean {
  return hasNewGeneration && !metadata.deletionTimestamp && isOnlySluices(metadata, ["spec", "limits"]);
}

/** The topology shows no status. The labels are tested here, so that the watch is shared with the kind's own function. */
function watchForTopology({ kind, labels = {} }: Lookup): Watch {
  const keys = (metadata: Metadata): string[] => (hasLabels({ metadata }, labels) ? [CLUSTER_KEY] : []);
  return { kind, keys, ignores: (_metadata, hasNewGeneration) => !hasNewGeneration };
}

/**
 * Turns the Gateway API graph and its policies into limits, AuthConfigs, wasm objects and statuses. Users know it as `rate-limits`.
 * It also writes the topology, to which other functions add their `drawings`.
 */
export function dataPlane(settings: Settings, drawings: TopologySource[]): Reconciler<Snapshot> {
  const drawn = drawings.flatMap(({ policyKind, others }): Lookup[] => [{ kind: policyKind }, ...others]);
  const topology = { namespace: settings.OPERATOR_NAMESPACE, name: TOPOLOGY_NAME };
  return {
    name: "rate-limits",
    scope: "cluster",
    permissions: [
      { kinds: [...INPUT_KINDS, ...READ_ONLY_KINDS, ...drawn.map(({ kind }) => kind)], verbs: ["list"] },
      { kinds: [kinds.Service], verbs: ["get"] },
      { kinds: INPUT_KINDS.filter((kind) => kind !== kinds.GatewayClass), subresource: "status", verbs: ["patch"] },
      { kinds: [kinds.Gateway, kinds.Kuadrant, kinds.PlanPolicy], subresource: "finalizers", verbs: ["update"] },
      { kinds: [...GATEWAY_OBJECT_KINDS, kinds.AuthConfig], verbs: ["list", "create", "patch", "delete"] },
      { kinds: [kinds.RateLimitPolicy], verbs: ["create", "patch"] },
      // To take a finalizer off.
      { kinds: [...EXTENSION_KINDS, ...UNSERVED_KINDS], verbs: ["patch"] },
      { kinds: [kinds.Authorino], names: [AUTHORINO_NAME], verbs: ["list"] },
      { kinds: [kinds.PeerAuthentication, kinds.ConfigMap], verbs: ["create"] },
      { kinds: [kinds.PeerAuthentication], names: [PEER_AUTHENTICATION_NAME], verbs: ["list", "delete"] },
      { kinds: [kinds.Limitador], names: [MANAGED_LIMITADOR_NAME], verbs: ["list", "patch"] },
      { kinds: [kinds.Deployment], names: Object.values(DEPLOYMENTS), verbs: ["list", "patch"] },
      { kinds: [kinds.ConfigMap], names: [TOPOLOGY_NAME], verbs: ["get", "patch"] },
    ],
    watches: [
      ...WATCHED_POLICY_KINDS.map((kind) => ({ kind, keys: always, ignores: isOwnStatus, specAnnotation: MODE })),
      ...[...GRAPH_KINDS, ...READ_ONLY_KINDS].map((kind) => ({ kind, keys: always })),
      { kind: kinds.Limitador, keys: whenNamed(MANAGED_LIMITADOR_NAME), ignores: isOwnLimits },
      ...GATEWAY_OBJECT_KINDS.map((kind) => ({ kind, keys: whenManaged })),
      { kind: kinds.PeerAuthentication, keys: whenNamed(PEER_AUTHENTICATION_NAME) },
      { kind: kinds.Deployment, selector: { labels: LIMITADOR_APP_LABEL }, keys: whenNamed(DEPLOYMENTS.limitador) },
      // Authorino's Deployment has no label to watch it by. The Authorino's status changes when it comes.
      { kind: kinds.Authorino, keys: whenNamed(AUTHORINO_NAME) },
      { kind: kinds.AuthConfig, keys: whenAuthConfigIsManaged },
      { kind: kinds.ConfigMap, selector: topology, keys: always },
      ...drawn.map(watchForTopology),
    ],
    ...loadedOnUse<Snapshot>(async () => {
      const { readSnapshot } = await import("./read.ts");
      const { reconcileDataPlane } = await import("./reconcile.ts");
      const { isSafeOnWatchedView } = await import("./planning/watched-view.ts");
      const parts = await Promise.all(drawings.map((drawing) => drawing.load()));
      return {
        read: (reader) => readSnapshot(reader, settings, parts),
        reconcile: (snapshot, context) => reconcileDataPlane(snapshot, settings, parts, context),
        isSafeOnWatchedView,
      };
    }),
    usesWatchedView: true,
    isolatesConflicts: true,
  };
}
