import { kinds } from "../../shared/api/kinds.ts";
import { hasLabels, type Metadata } from "../../shared/api/object.ts";
import { CLUSTER_KEY, type Watch, type WatchedFunction } from "../../shared/engine/reconciler.ts";
import type { Lookup } from "../../shared/engine/steps.ts";
import type { TopologyKinds } from "../../shared/gateway-api/topology.ts";
import { MODE } from "../../shared/kuadrant/mode.ts";
import {
  AUTHORINO_NAME,
  LIMITADOR_APP_LABEL,
  MANAGED_LIMITADOR_NAME,
  NAME_PREFIX,
  SCOPE,
  TIER_COUNTER,
} from "../../shared/kuadrant/names.ts";
import { isOnlySluices } from "../../shared/kube/field-ownership.ts";
import type { Settings } from "../../shared/runtime/settings.ts";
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

const GRAPH_KINDS = [kinds.GatewayClass, kinds.Gateway, kinds.HTTPRoute, kinds.GRPCRoute, kinds.Kuadrant];
const WATCHED_POLICY_KINDS = [...MERGED_KINDS, ...EXTENSION_KINDS, ...UNSERVED_KINDS];
export const INPUT_KINDS = [...WATCHED_POLICY_KINDS, ...GRAPH_KINDS];
/** Sluice writes no status on these. */
export const READ_ONLY_KINDS = [
  kinds.ListenerSet,
  kinds.XListenerSet,
  kinds.Namespace,
  kinds.EnvoyProxy,
  kinds.ReferenceGrant,
];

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

/** The objects that other functions add to the topology. */
export function drawnObjects(parts: TopologyKinds[]): Lookup[] {
  return parts.flatMap(({ policyKind, others }) => [{ kind: policyKind }, ...others]);
}

export function dataPlaneWatches(settings: Settings, parts: TopologyKinds[]): WatchedFunction {
  const topology = { namespace: settings.OPERATOR_NAMESPACE, name: TOPOLOGY_NAME };
  return {
    name: "rate-limits",
    scope: "cluster",
    watches: [
      ...WATCHED_POLICY_KINDS.map(
        (kind): Watch => ({
          kind,
          keys: always,
          ignores: isOwnStatus,
          specAnnotations: [MODE, SCOPE, TIER_COUNTER],
          urgentWhen: kind === kinds.AuthPolicy || kind === kinds.OIDCPolicy ? "edited" : "added",
        }),
      ),
      ...GRAPH_KINDS.map((kind): Watch => ({ kind, keys: always, urgentWhen: "edited" })),
      ...READ_ONLY_KINDS.map((kind) => ({ kind, keys: always })),
      { kind: kinds.Limitador, keys: whenNamed(MANAGED_LIMITADOR_NAME), ignores: isOwnLimits },
      ...GATEWAY_OBJECT_KINDS.map((kind) => ({ kind, keys: whenManaged })),
      { kind: kinds.PeerAuthentication, keys: whenNamed(PEER_AUTHENTICATION_NAME) },
      { kind: kinds.Deployment, selector: { labels: LIMITADOR_APP_LABEL }, keys: whenNamed(DEPLOYMENTS.limitador) },
      // Authorino's Deployment has no label to watch it by. The Authorino's status changes when it comes.
      { kind: kinds.Authorino, keys: whenNamed(AUTHORINO_NAME) },
      { kind: kinds.AuthConfig, keys: whenAuthConfigIsManaged },
      { kind: kinds.ConfigMap, selector: topology, keys: always },
      ...drawnObjects(parts).map(watchForTopology),
    ],
    usesWatchedView: true,
  };
}
