// A DNSPolicy goes by the addresses and attached routes in a gateway's status. This works out what the gateway's
// controller would report there once the files are applied.
import { gatewaySchema } from "../../shared/api/gateway-api.ts";
import { type Kind, kinds } from "../../shared/api/kinds.ts";
import { formatRef, type KubeObject } from "../../shared/api/object.ts";
import { buildGraph, listenerId, type NodeId, nodeId } from "../../shared/gateway-api/graph.ts";
import { intersection } from "../../shared/gateway-api/hostnames.ts";
import { routeHostnames } from "../../shared/gateway-api/paths.ts";
import { Cache } from "../../shared/kube/cache.ts";
import { listKinds } from "../../shared/kube/client.ts";
import { groupBy } from "../../shared/util/collections.ts";
import { fieldAt, listAt, recordAt, sameJson } from "../../shared/util/json.ts";
import type { Findings } from "../manifests/findings.ts";
import { allTrue } from "./controllers.ts";
import type { OverlayClient } from "./overlay-client.ts";

/** From the range that is reserved for documentation. */
const ASSUMED_ADDRESS = "192.0.2.1";

type RouteCounts = Map<NodeId, number>;

export async function countAttachedRoutes(client: OverlayClient): Promise<RouteCounts> {
  const list = (...listed: Kind[]): Promise<KubeObject[]> => listKinds(client, listed);
  const [gateways, routes, namespaces] = await Promise.all([
    list(kinds.Gateway),
    list(kinds.HTTPRoute, kinds.GRPCRoute),
    list(kinds.Namespace),
  ]);
  const graph = buildGraph({ gateways, routes, namespaces, gatewayClasses: [], listenerSets: [] }, new Cache());
  const attached = graph.routes.flatMap((route) =>
    route.parents.filter(
      ({ listener, refs, isAdmitted }) =>
        isAdmitted &&
        refs.some(({ port = listener.port }) => port === listener.port) &&
        routeHostnames(route).some((hostname) => intersection(listener.hostname, hostname)),
    ),
  );
  return new Map(
    Array.from(
      groupBy(attached, ({ listener }) => listenerId(listener)),
      ([id, { length }]) => [id, length],
    ),
  );
}

/** `before` are the counts without the files. Only the difference is used, since a stored count has routes of other kinds too. */
export async function updateGatewayStatuses(
  client: OverlayClient,
  before: RouteCounts | undefined,
  findings: Findings,
  now: Date,
): Promise<void> {
  const after = await countAttachedRoutes(client);
  for (const gateway of (await client.list(kinds.Gateway)) ?? []) {
    const fields = gatewaySchema.safeParse(gateway).data;
    if (!fields) continue;
    const items = listAt(gateway, ["status", "listeners"]).map((item) => recordAt(item, []));
    const listeners = fields.spec.listeners.flatMap(({ name }) => {
      const id = nodeId(gateway, name);
      const item = items.find((one) => one.name === name);
      const count = after.get(id) ?? 0;
      if (!item)
        return client.isNew(gateway) ? { name, attachedRoutes: count, conditions: allTrue(now, "Programmed") } : [];
      const change = before ? count - (before.get(id) ?? 0) : 0;
      return change ? { ...item, attachedRoutes: Math.max(0, Number(item.attachedRoutes ?? 0) + change) } : item;
    });
    const status = { ...recordAt(gateway, ["status"]), listeners };
    if (!gateway.status && client.isNew(gateway)) {
      const asked = listAt(gateway, ["spec", "addresses"]).filter((address) => fieldAt(address, ["value"]));
      if (asked.length === 0) findings.assume(`${formatRef(gateway)} gets the address ${ASSUMED_ADDRESS}`);
      client.put({
        ...gateway,
        status: { ...status, addresses: asked.length > 0 ? asked : [{ value: ASSUMED_ADDRESS }] },
      });
    } else if (!sameJson(items, listeners)) client.put({ ...gateway, status });
  }
}
