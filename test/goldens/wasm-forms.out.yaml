# Without settings, a WasmPlugin
RateLimitPolicy shop/p enforced: "True Enforced: RateLimitPolicy has been successfully enforced"
WasmPlugin shop/kuadrant-gw metadata.labels:
  kuadrant.io/managed: "true"
WasmPlugin shop/kuadrant-gw spec.imagePullSecret: wasm-plugin-pull-secret
WasmPlugin shop/kuadrant-gw spec.phase: STATS
WasmPlugin shop/kuadrant-gw spec.url: registry.redhat.io/shim:1
---
# A URL and a hash move it to an EnvoyFilter
EnvoyFilter shop/kuadrant-gw module:
  remote:
    sha256: abababababababababababababababababababababababababababababababab
    http_uri:
      uri: https://files.example/shim.wasm
      cluster: kuadrant-operator-wasm
      timeout: 10s
  cluster:
    name: kuadrant-operator-wasm
    type: STRICT_DNS
    connect_timeout: 1s
    lb_policy: ROUND_ROBIN
    load_assignment:
      cluster_name: kuadrant-operator-wasm
      endpoints:
        - lb_endpoints:
            - endpoint:
                address:
                  socket_address:
                    address: files.example
                    port_value: 443
    transport_socket:
      name: envoy.transport_sockets.tls
      typed_config:
        "@type": type.googleapis.com/envoy.extensions.transport_sockets.tls.v3.UpstreamTlsContext
        sni: files.example
WasmPlugin shop/kuadrant-gw metadata.labels: null
WasmPlugin shop/kuadrant-gw spec.imagePullSecret: null
WasmPlugin shop/kuadrant-gw spec.phase: null
WasmPlugin shop/kuadrant-gw spec.url: null
---
# Without them it keeps that form, while a new gateway gets a WasmPlugin
WasmPlugin shop/kuadrant-new metadata.labels:
  kuadrant.io/managed: "true"
WasmPlugin shop/kuadrant-new spec.phase: STATS
WasmPlugin shop/kuadrant-new spec.url: quay.io/kuadrant/wasm-shim:v0.14.1
---
# Someone else's object of the same name is left alone, and so is the old form
WasmPlugin shop/kuadrant-gw spec.url: theirs
---
# Once the name is free, the gateway moves
EnvoyFilter shop/kuadrant-gw module: null
WasmPlugin shop/kuadrant-gw metadata.labels:
  kuadrant.io/managed: "true"
WasmPlugin shop/kuadrant-gw spec.phase: STATS
WasmPlugin shop/kuadrant-gw spec.url: quay.io/kuadrant/wasm-shim:v0.14.1
