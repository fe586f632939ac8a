// Tells gateways, listeners and routes which policies bear on them. All else in their statuses is other controllers'.
import { type Condition, findCondition, holds, withConditions } from "../../shared/api/conditions.ts";
import { type ParentStatus, parentGatewayName } from "../../shared/api/gateway-api.ts";
import { GATEWAY_API_GROUP } from "../../shared/api/kinds.ts";
import type { KubeObject } from "../../shared/api/object.ts";
import { POLICY_KINDS } from "../../shared/api/rate-limit-policy.ts";
import { unique } from "../../shared/collections.ts";
import { updateStatus, type Write } from "../../shared/engine/plan.ts";
import type { Attachment } from "./attachment.ts";
import { nameList } from "./enforcement.ts";
import { type Gateway, type Graph, type NodeId, nodeId, type Route } from "./graph.ts";

const CONTROLLER_NAME = "kuadrant.io/policy-controller";

/** Sets or removes each kind's condition, by the policies on `nodes`. */
type Marker = (conditions: Condition[] | undefined, nodes: NodeId[]) => Condition[] | undefined;

export function affectedWrites({ gateways, routes, invalid }: Graph, { byNode }: Attachment, now: Date): Write[] {
  const markerFor =
    ({ metadata }: KubeObject): Marker =>
    (stored, nodes) =>
      POLICY_KINDS.reduce((conditions, { kind }) => {
        const type = `kuadrant.io/${kind}Affected`;
        const policies = nodes
          .flatMap((node) => byNode.get(node) ?? [])
          .flatMap(({ object }) => (object.kind === kind ? object : []));
        if (policies.length === 0 && !findCondition(conditions, type)) return conditions;
        const verdict = {
          ...holds("Accepted", `Object affected by ${kind} ${nameList(policies)}`),
          observedGeneration: metadata.generation,
        };
        return withConditions(conditions, { [type]: policies.length > 0 ? verdict : undefined }, now);
      }, stored);
  return [
    ...gateways
      .filter(({ object }) => !invalid.has(object))
      .flatMap((gateway) => markGateway(gateway, markerFor(gateway.object))),
    ...routes.flatMap((route) => markRoute(route, markerFor(route.object))),
  ];
}

function markGateway({ object, status, listeners }: Gateway, mark: Marker): Write[] {
  const conditions = mark(status.conditions, [nodeId(object)]);
  // A listener without a status item is skipped: only its controller can fill in what the CRD requires.
  const items = status.listeners?.map((item) => {
    const nodes = listeners.some(({ name }) => name === item.name) ? [nodeId(object), nodeId(object, item.name)] : [];
    return { ...item, conditions: mark(item.conditions, nodes) };
  });
  return conditions || items ? [updateStatus(object, { conditions, listeners: items })] : [];
}

function markRoute({ object, parents, status }: Route, mark: Marker): Write[] {
  const nodes = unique([
    nodeId(object),
    ...parents.flatMap(({ gateway, listener }) => [nodeId(gateway.object, listener.name), nodeId(gateway.object)]),
  ]);
  const gateways = unique(parents.map(({ gateway }) => gateway));
  const isOurs = (item: ParentStatus): boolean => item.controllerName === CONTROLLER_NAME;
  const isFor = (item: ParentStatus, gateway: Gateway): boolean =>
    parentGatewayName(item.parentRef, object.metadata.namespace) === gateway.name;

  const missing = gateways.filter((gateway) => !status.parents.some((item) => isOurs(item) && isFor(item, gateway)));
  const items = [...status.parents, ...missing.map(emptyItem)].flatMap((item) => {
    if (!isOurs(item)) return [item];
    const conditions = mark(item.conditions, gateways.some((gateway) => isFor(item, gateway)) ? nodes : []);
    return conditions?.length ? [{ ...item, conditions }] : [];
  });
  return items.length + status.parents.length > 0 ? [updateStatus(object, { parents: items })] : [];
}

function emptyItem({ object }: Gateway): ParentStatus {
  const { namespace, name } = object.metadata;
  return { controllerName: CONTROLLER_NAME, parentRef: { group: GATEWAY_API_GROUP, kind: "Gateway", namespace, name } };
}
