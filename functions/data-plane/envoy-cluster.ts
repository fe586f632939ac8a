import type { JsonRecord } from "../../shared/util/json.ts";

export interface Address {
  host: string;
  port: number;
}

/** An HTTP/2 cluster. */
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

/** An EnvoyFilter patch that adds one. `fields` add to it or replace its own. */
export function clusterPatch(name: string, address: Address, fields: JsonRecord = {}): JsonRecord {
  return {
    applyTo: "CLUSTER",
    match: { cluster: { service: address.host } },
    patch: { operation: "ADD", value: { ...envoyCluster(name, address), ...fields } },
  };
}

export function tlsSocket(context: JsonRecord): JsonRecord {
  return {
    name: "envoy.transport_sockets.tls",
    typed_config: {
      "@type": "type.googleapis.com/envoy.extensions.transport_sockets.tls.v3.UpstreamTlsContext",
      ...context,
    },
  };
}

const FROM_ISTIO_AGENT = {
  api_config_source: { api_type: "GRPC", grpc_services: [{ envoy_grpc: { cluster_name: "sds-grpc" } }] },
};

export const MESH_TLS_SOCKET = tlsSocket({
  common_tls_context: {
    tls_certificate_sds_secret_configs: [{ name: "default", sds_config: FROM_ISTIO_AGENT }],
    validation_context_sds_secret_config: { name: "ROOTCA", sds_config: FROM_ISTIO_AGENT },
  },
});
