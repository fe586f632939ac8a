// The routes that bring a login's callback to Authorino. They have no backend.

import { GATEWAY_API_GROUP, kinds } from "../../../../shared/api/kinds.ts";
import { controllerOf } from "../../../../shared/api/object.ts";
import { servesHttp } from "../../../../shared/gateway-api/admission.ts";
import type { TargetRef } from "../../../../shared/gateway-api/attachment.ts";
import type { Gateway, Route } from "../../../../shared/gateway-api/graph.ts";
import { intersection } from "../../../../shared/gateway-api/hostnames.ts";
import { routeHostnames } from "../../../../shared/gateway-api/paths.ts";
import { unique, unlessEmpty } from "../../../../shared/util/collections.ts";
import { fieldAt, type JsonRecord } from "../../../../shared/util/json.ts";
import type { Login } from "./login.ts";

const MOST_HOSTNAMES = 16;

/** Where a callback route is attached. */
export type Placement = { parentRefs: unknown; hostnames?: unknown };

export function placementBeside({ object }: Route): Placement {
  return { parentRefs: fieldAt(object, ["spec", "parentRefs"]), hostnames: fieldAt(object, ["spec", "hostnames"]) };
}

/**
 * A route with a more specific hostname wins whatever its paths, so the callback names each hostname that a listener's
 * routes have. It names no others, which would take their requests from a route with a wildcard.
 */
export function placementsOn(gateway: Gateway, { sectionName }: TargetRef, routes: Route[]): Placement[] {
  const { namespace, name } = gateway.object.metadata;
  const browsed = routes.filter(
    ({ kind, object }) => kind === kinds.HTTPRoute.kind && controllerOf(object)?.kind !== kinds.OIDCPolicy.kind,
  );
  return gateway.listeners.flatMap((listener) => {
    if (listener.owner !== gateway.object || !servesHttp(listener) || listener.name !== (sectionName ?? listener.name))
      return [];
    const attached = browsed.filter(({ parents }) =>
      parents.some((one) => one.listener === listener && one.isAdmitted),
    );
    const hostnames = unique(
      attached.flatMap(routeHostnames).flatMap((one) => intersection(listener.hostname, one) ?? []),
    );
    const named = hostnames.filter((hostname) => hostname !== "*").sort();
    const groups = Array.from({ length: Math.ceil(named.length / MOST_HOSTNAMES) }, (_, index) =>
      named.slice(index * MOST_HOSTNAMES, (index + 1) * MOST_HOSTNAMES),
    );
    const parentRefs = [
      { group: GATEWAY_API_GROUP, kind: kinds.Gateway.kind, namespace, name, sectionName: listener.name },
    ];
    return [...(hostnames.includes("*") ? [[]] : []), ...groups].map((group) => ({
      parentRefs,
      hostnames: unlessEmpty(group),
    }));
  });
}

/** On a hostname that several policies share, the state says whose login a callback belongs to. */
export function callbackRouteSpec(placement: Placement, { id, path: value }: Login): JsonRecord {
  const path = { type: "Exact", value };
  const queryParams = [{ type: "RegularExpression", name: "state", value: `${id}[.].*` }];
  return { ...placement, rules: [{ matches: [{ path, queryParams }, { path }] }] };
}
