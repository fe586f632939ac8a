# mTLS does nothing until a policy takes effect
Deployment kuadrant-system/limitador-limitador sidecar: "false"
Kuadrant kuadrant-system/kuadrant status.mtlsLimitador: false
---
# With a policy
Deployment kuadrant-system/limitador-limitador sidecar: "true"
EnvoyFilter shop/kuadrant-ratelimiting-gw transport:
  name: envoy.transport_sockets.tls
  typed_config:
    "@type": type.googleapis.com/envoy.extensions.transport_sockets.tls.v3.UpstreamTlsContext
    common_tls_context:
      tls_certificate_sds_secret_configs:
        - name: default
          sds_config:
            api_config_source:
              api_type: GRPC
              grpc_services:
                - envoy_grpc:
                    cluster_name: sds-grpc
      validation_context_sds_secret_config:
        name: ROOTCA
        sds_config:
          api_config_source:
            api_type: GRPC
            grpc_services:
              - envoy_grpc:
                  cluster_name: sds-grpc
Kuadrant kuadrant-system/kuadrant status.mtlsLimitador: true
PeerAuthentication kuadrant-system/default:
  apiVersion: security.istio.io/v1
  kind: PeerAuthentication
  metadata:
    name: default
    namespace: kuadrant-system
    labels:
      kuadrant.io/managed: "true"
    ownerReferences:
      - apiVersion: kuadrant.io/v1beta1
        kind: Kuadrant
        name: kuadrant
        controller: true
        blockOwnerDeletion: true
  spec:
    selector:
      matchLabels:
        kuadrant.io/managed: "true"
    mtls:
      mode: STRICT
WasmPlugin shop/kuadrant-gw spec.pluginConfig.services:
  ratelimit-service:
    type: dynamic
    endpoint: kuadrant-ratelimit-service
    grpcService: envoy.service.ratelimit.v3.RateLimitService
    grpcMethod: ShouldRateLimit
    failureMode: allow
    timeout: 100ms
---
# Off for Limitador, with logging, tracing and other service settings
Deployment kuadrant-system/limitador-limitador sidecar: "false"
EnvoyFilter shop/kuadrant-ratelimiting-gw transport: null
EnvoyFilter shop/kuadrant-tracing-gw transport:
  name: envoy.transport_sockets.tls
  typed_config:
    "@type": type.googleapis.com/envoy.extensions.transport_sockets.tls.v3.UpstreamTlsContext
    common_tls_context:
      tls_certificate_sds_secret_configs:
        - name: default
          sds_config:
            api_config_source:
              api_type: GRPC
              grpc_services:
                - envoy_grpc:
                    cluster_name: sds-grpc
      validation_context_sds_secret_config:
        name: ROOTCA
        sds_config:
          api_config_source:
            api_type: GRPC
            grpc_services:
              - envoy_grpc:
                  cluster_name: sds-grpc
Kuadrant kuadrant-system/kuadrant status.mtlsLimitador: false
PeerAuthentication kuadrant-system/default: null
WasmPlugin shop/kuadrant-gw spec.pluginConfig.observability:
  defaultLevel: INFO
  httpHeaderIdentifier: x-request-id
  tracing:
    service: tracing-service
WasmPlugin shop/kuadrant-gw spec.pluginConfig.services:
  ratelimit-service:
    type: dynamic
    endpoint: kuadrant-ratelimit-service
    grpcService: envoy.service.ratelimit.v3.RateLimitService
    grpcMethod: ShouldRateLimit
    failureMode: deny
    timeout: 1s
  tracing-service:
    type: tracing
    endpoint: kuadrant-tracing-service
    failureMode: allow
    timeout: 100ms
