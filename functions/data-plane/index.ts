import { kinds } from "../../shared/api/kinds.ts";
import { LIMITADOR_APP_LABEL } from "../../shared/api/kuadrant/limitador.ts";
import { POLICY_KINDS } from "../../shared/api/kuadrant/rate-limit-policy.ts";
import type { Metadata } from "../../shared/api/object.ts";
import { stepsOf } from "../../shared/engine/plan.ts";
import { CLUSTER_KEY, type Reconciler } from "../../shared/engine/reconciler.ts";
import { MANAGED_LIMITADOR_NAME } from "../../shared/kuadrant/installation.ts";
import { isOnlySluices } from "../../shared/kube/field-ownership.ts";
import type { Settings } from "../../shared/runtime/settings.ts";
import { FOREIGN_POLICY_KINDS } from "./frozen.ts";
import { GATEWAY_OBJECT_KINDS, NAME_PREFIX } from "./gateway-objects.ts";
import { isSafeOnWatchedView } from "./lag.ts";
import { LIMITADOR_DEPLOYMENT, PEER_AUTHENTICATION_NAME } from "./mtls.ts";
import { planRateLimits } from "./plan.ts";
import { readSnapshot } from "./read.ts";
import type { Snapshot } from "./snapshot.ts";
import { TOPOLOGY_NAME } from "./topology.ts";

const GRAPH_KINDS = [kinds.GatewayClass, kinds.Gateway, kinds.HTTPRoute, kinds.GRPCRoute, kinds.Kuadrant];
const INPUT_KINDS = [...POLICY_KINDS, ...GRAPH_KINDS];

const always = (): string[] => [CLUSTER_KEY];
const whenNamed =
  (wanted: string) =>
  ({ name }: Metadata): string[] =>
    name === wanted ? [CLUSTER_KEY] : [];
const whenManaged = ({ name }: Metadata): string[] => (name.startsWith(NAME_PREFIX) ? [CLUSTER_KEY] : []);

function isOwnStatus(metadata: Metadata, hasNewGeneration: boolean): boolean {
  return !hasNewGeneration && isOnlySluices(metadata, ["status", "conditions"]);
}

/** Of any other change to the spec, the status that follows will tell. */
function isOwnLimits(metadata: Metadata, hasNewGeneration: boolean): boolean {
  return hasNewGeneration && !metadata.deletionTimestamp && isOnlySluices(metadata, ["spec", "limits"]);
}

/** Turns the Gateway API graph and its rate limit policies into limits, gateway filters and statuses. */
export function rateLimits(settings: Settings): Reconciler<Snapshot> {
  return {
    name: "rate-limits",
    scope: "cluster",
    permissions: [
      { kinds: [...INPUT_KINDS, ...FOREIGN_POLICY_KINDS], verbs: ["list"] },
      { kinds: INPUT_KINDS.filter((kind) => kind !== kinds.GatewayClass), subresource: "status", verbs: ["patch"] },
      { kinds: [kinds.Gateway, kinds.Kuadrant], subresource: "finalizers", verbs: ["update"] },
      { kinds: GATEWAY_OBJECT_KINDS, verbs: ["list", "create", "patch", "delete"] },
      { kinds: [kinds.PeerAuthentication, kinds.ConfigMap], verbs: ["create"] },
      { kinds: [kinds.PeerAuthentication], names: [PEER_AUTHENTICATION_NAME], verbs: ["list", "delete"] },
      { kinds: [kinds.Limitador], names: [MANAGED_LIMITADOR_NAME], verbs: ["list", "patch"] },
      { kinds: [kinds.Deployment], names: [LIMITADOR_DEPLOYMENT], verbs: ["list", "patch"] },
      { kinds: [kinds.ConfigMap], names: [TOPOLOGY_NAME], verbs: ["get", "patch"] },
    ],
    watches: [
      ...POLICY_KINDS.map((kind) => ({ kind, keys: always, isOwnWrite: isOwnStatus })),
      ...[...GRAPH_KINDS, ...FOREIGN_POLICY_KINDS].map((kind) => ({ kind, keys: always })),
      { kind: kinds.Limitador, keys: whenNamed(MANAGED_LIMITADOR_NAME), isOwnWrite: isOwnLimits },
      ...GATEWAY_OBJECT_KINDS.map((kind) => ({ kind, keys: whenManaged })),
      { kind: kinds.PeerAuthentication, keys: whenNamed(PEER_AUTHENTICATION_NAME) },
      { kind: kinds.Deployment, selector: { labels: LIMITADOR_APP_LABEL }, keys: whenNamed(LIMITADOR_DEPLOYMENT) },
      {
        kind: kinds.ConfigMap,
        selector: { namespace: settings.OPERATOR_NAMESPACE, name: TOPOLOGY_NAME },
        keys: always,
      },
    ],
    read: (reader) => readSnapshot(reader, settings),
    reconcile: (snapshot, { now }) => stepsOf(planRateLimits(snapshot, settings, now)),
    isSafeOnWatchedView,
  };
}
