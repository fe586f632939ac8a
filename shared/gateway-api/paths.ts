import { findCondition, isOutdated, isTrue } from "../api/conditions.ts";
import { type ParentRef, type ParentStatus, parentId } from "../api/gateway-api.ts";
import { isTerminating, nameOf } from "../api/object.ts";
import { unique } from "../util/collections.ts";
import { type Gateway, type Listener, listenerId, type NodeId, nodeId, type Route } from "./graph.ts";
import { intersection } from "./hostnames.ts";

/** One way for a request to reach a rule: class, gateway, listener, route, rule. */
export interface Path {
  /** Hashed into the names of action sets, so its form is Kuadrant's. */
  id: string;
  gateway: Gateway;
  listener: Listener;
  route: Route;
  ruleIndex: number;
  hostnames: string[];
  /** The nodes that a policy can target to apply here, least specific first. */
  nodes: NodeId[];
  /** Whether the gateway's controller says that it serves this path. Only statuses depend on it. */
  isServed: boolean;
}

export function pathsOf(route: Route): Path[] {
  return route.parents.flatMap(({ gateway, listener, refs, isAdmitted }) => {
    const { gatewayClass } = gateway;
    const hostnames = unique(routeHostnames(route).flatMap((one) => intersection(listener.hostname, one) ?? []));
    if (!gatewayClass || !isAdmitted || hostnames.length === 0) return [];

    const reports = route.status.parents.filter(
      ({ controllerName, parentRef }) =>
        controllerName === gatewayClass.controllerName &&
        parentId(parentRef, route.object.metadata.namespace) === nodeId(listener.owner),
    );
    // A route that the gateway has refused gets no path, or its action sets would take another route's requests.
    if (!refs.some((ref) => fits(ref, listener) && !isRefused(route, ref, reports))) return [];

    const isServed =
      ![gatewayClass.object, gateway.object, listener.owner, route.object].some(isTerminating) &&
      isReportedServed(route, listener, reports);
    const owner = listener.owner === gateway.object ? nameOf(listener.owner) : nodeId(listener.owner);
    const idPrefix = `${gatewayClass.object.metadata.name}|${gateway.name}|${owner}#${listener.name}`;
    const nodesAbove = [nodeId(gateway.object), listenerId(listener), nodeId(route.object)];
    return route.ruleNames.map((rule, ruleIndex) => {
      const id = `${idPrefix}|${route.name}|${route.name}#${rule}`;
      const nodes = [...nodesAbove, nodeId(route.object, rule)];
      return { id, nodes, gateway, listener, route, ruleIndex, hostnames, isServed };
    });
  });
}

export function routeHostnames({ spec }: Route): string[] {
  return spec.hostnames.length > 0 ? spec.hostnames : ["*"];
}

function fits(ref: ParentRef, { name, port }: Listener): boolean {
  return (ref.sectionName ?? name) === name && (ref.port ?? port) === port;
}

/** A refusal of an earlier spec does not count, since the gateway may be serving the new one already. */
function isRefused({ object }: Route, ref: ParentRef, reports: ParentStatus[]): boolean {
  const report = reports.find(
    ({ parentRef: { sectionName, port } }) => sectionName === ref.sectionName && port === ref.port,
  );
  const accepted = findCondition(report?.conditions, "Accepted");
  return accepted?.status === "False" && !isOutdated(accepted, object);
}

function isReportedServed(route: Route, listener: Listener, reports: ParentStatus[]): boolean {
  const accepts = ({ parentRef, conditions }: ParentStatus): boolean =>
    isTrue(conditions, "Accepted") && (route.kind === "HTTPRoute" || fits(parentRef, listener));
  return isTrue(listener.conditions, "Programmed") && reports.some(accepts);
}
