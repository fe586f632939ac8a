// Which listener a request has come through, as far as the module can tell: by its port and its TLS server name.
import { findCondition } from "../../../shared/api/conditions.ts";
import type { Listener } from "../../../shared/gateway-api/graph.ts";
import { covers, mostSpecific } from "../../../shared/gateway-api/hostnames.ts";
import type { RouteTable } from "../../../shared/gateway-api/routing.ts";
import { indexBy } from "../../../shared/util/collections.ts";
import type { Predicate } from "../model/config.ts";
import { choseListener } from "../output/wasm/predicates.ts";

/** The listener of a table that a new route with this hostname would attach to. */
export function listenerFor({ listeners }: RouteTable, hostname: string): Listener | undefined {
  return mostSpecific(
    indexBy(listeners.toReversed(), (listener) => listener.hostname),
    hostname,
  );
}

/** A listener that is not programmed, say for want of its certificate, leaves its handshakes to a wider one. */
export function handshakeFor({ serverName = "*" }: RouteTable, onPort: RouteTable[]): Predicate {
  const narrower = onPort.flatMap(({ serverName: other = "*", listeners }) =>
    other !== serverName && covers(serverName, other) && !listeners.every(isUnprogrammed) ? other : [],
  );
  return choseListener(serverName, narrower);
}

function isUnprogrammed({ conditions }: Listener): boolean {
  return findCondition(conditions, "Programmed")?.status === "False";
}
