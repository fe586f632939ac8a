import type { JsonRecord } from "../../../shared/util/json.ts";

export interface Address {
  host: string;
  port: number;
}

/** An Envoy cluster that speaks HTTP/2. */
export function envoyCluster(name: string, { host, port }: Address): JsonRecord {
  const endpoint = { address: { socket_address: { address: host, port_value: port } } };
  return {
    name,
    type: "STRICT_DNS",
    connect_timeout: "1s",
    lb_policy: "ROUND_ROBIN",
    http2_protocol_options: {},
    load_assignment: { cluster_name: name, endpoints: [{ lb_endpoints: [{ endpoint }] }] },
  };
}
