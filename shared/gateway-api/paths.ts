import { findCondition, isTrue } from "../api/conditions.ts";
import { type Listener, type ParentRef, type ParentStatus, parentGatewayName } from "../api/gateway-api.ts";
import { isTerminating } from "../api/object.ts";
import { type Gateway, type NodeId, nodeId, type Parent, type Route } from "./graph.ts";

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
  return route.parents.flatMap((parent) => {
    const { gateway, listener, refs } = parent;
    const { gatewayClass } = gateway;
    const hostnames = hostnamesOf(listener.hostname ?? "*", route.spec.hostnames);
    if (!gatewayClass || hostnames.length === 0) return [];

    const reports = route.status.parents.filter(
      ({ controllerName, parentRef }) =>
        controllerName === gatewayClass.controllerName &&
        parentGatewayName(parentRef, route.object.metadata.namespace) === gateway.name,
    );
    // A route that the gateway has refused gets no path, or its action sets would take another route's requests.
    if (!refs.some((ref) => fits(ref, listener) && !isRefused(ref, reports))) return [];

    const isServed =
      ![gatewayClass.object, gateway.object, route.object].some(isTerminating) &&
      isReportedServed(route, parent, reports);
    const idPrefix = `${gatewayClass.object.metadata.name}|${gateway.name}|${gateway.name}#${listener.name}`;
    const nodesAbove = [nodeId(gateway.object), nodeId(gateway.object, listener.name), nodeId(route.object)];
    return route.ruleNames.map((rule, ruleIndex) => {
      const id = `${idPrefix}|${route.name}|${route.name}#${rule}`;
      const nodes = [...nodesAbove, nodeId(route.object, rule)];
      return { id, nodes, gateway, listener, route, ruleIndex, hostnames, isServed };
    });
  });
}

function hostnamesOf(listener: string, route: string[]): string[] {
  if (route.length === 0) return [listener];
  const narrower = route.filter((hostname) => covers(listener, hostname));
  const addsListener = !narrower.includes(listener) && route.some((hostname) => covers(hostname, listener));
  return addsListener ? [...narrower, listener] : narrower;
}

export function covers(pattern: string, hostname: string): boolean {
  return pattern.startsWith("*") ? hostname.endsWith(pattern.slice(1)) : hostname === pattern;
}

function fits(ref: ParentRef, { name, port }: Listener): boolean {
  return (ref.sectionName ?? name) === name && (ref.port ?? port) === port;
}

function isRefused(ref: ParentRef, reports: ParentStatus[]): boolean {
  const report = reports.find(
    ({ parentRef: { sectionName, port } }) => sectionName === ref.sectionName && port === ref.port,
  );
  return findCondition(report?.conditions, "Accepted")?.status === "False";
}

function isReportedServed(route: Route, { gateway, listener }: Parent, reports: ParentStatus[]): boolean {
  const listenerStatus = gateway.status.listeners?.find(({ name }) => name === listener.name);
  const accepts = ({ parentRef, conditions }: ParentStatus): boolean =>
    isTrue(conditions, "Accepted") && (route.kind === "HTTPRoute" || fits(parentRef, listener));
  return isTrue(listenerStatus?.conditions, "Programmed") && reports.some(accepts);
}
