# An Istio gateway
EnvoyFilter shop/kuadrant-ratelimiting-gw exists: true
RateLimitPolicy shop/p enforced: "True Enforced: RateLimitPolicy has been successfully enforced"
WasmPlugin shop/kuadrant-gw exists: true
---
# It moves to Envoy Gateway, which gets no mutual TLS
EnvoyExtensionPolicy shop/kuadrant-gw actionSets:
  - on: a.com && request.url_path.startsWith('/')
    count:
      - shop/a limit.l__9fa3d589
  - on: "* && request.host == request.host.lowerAscii()"
    count: []
  - on: "* && request.host.lowerAscii().split(':')[0] in ['a.com'] && request.url_path.startsWith('/')"
    count:
      - shop/a limit.l__9fa3d589
EnvoyFilter shop/kuadrant-ratelimiting-gw exists: null
EnvoyPatchPolicy shop/kuadrant-ratelimiting-gw spec:
  type: JSONPatch
  jsonPatches:
    - type: type.googleapis.com/envoy.config.cluster.v3.Cluster
      name: kuadrant-ratelimit-service
      operation:
        op: add
        path: ""
        value:
          name: kuadrant-ratelimit-service
          type: STRICT_DNS
          connect_timeout: 1s
          lb_policy: ROUND_ROBIN
          http2_protocol_options: {}
          load_assignment:
            cluster_name: kuadrant-ratelimit-service
            endpoints:
              - lb_endpoints:
                  - endpoint:
                      address:
                        socket_address:
                          address: limitador-limitador.kuadrant-system.svc.cluster.local
                          port_value: 8081
  targetRef:
    group: gateway.networking.k8s.io
    kind: Gateway
    name: gw
WasmPlugin shop/kuadrant-gw exists: null
---
# Another extension policy displaces the module on someone else's route
{}
---
# And then on this one
RateLimitPolicy shop/p enforced: "False Unknown: RateLimitPolicy waiting for the following components to sync: [EnvoyExtensionPolicy (shop/gw)]; Envoy Gateway reports it as Overridden: overridden for these routes: [shop/a other/a]"
---
# An acceptance of an earlier spec proves nothing
RateLimitPolicy shop/p enforced: "False Unknown: RateLimitPolicy waiting for the following components to sync: [EnvoyExtensionPolicy (shop/gw)]"
---
# With Lua allowed, the copies go
EnvoyExtensionPolicy shop/kuadrant-gw actionSets:
  - on: a.com && request.url_path.startsWith('/')
    count:
      - shop/a limit.l__9fa3d589
RateLimitPolicy shop/p enforced: "True Enforced: RateLimitPolicy has been successfully enforced"
---
# Envoy Gateway turns the patch down
RateLimitPolicy shop/p enforced: "False Unknown: RateLimitPolicy waiting for the following components to sync: [EnvoyPatchPolicy (shop/gw)]; EnvoyPatchPolicy is disabled"
---
# Bad CEL keeps the last good actions
RateLimitPolicy shop/p enforced: "False InvalidCelExpression: validation issues: [RateLimitPolicy shop/p spec.limits.bad.when[0].predicate: Unknown variable: nothing]"
---
# Both objects go with the last policy
EnvoyExtensionPolicy shop/kuadrant-gw actionSets: null
EnvoyPatchPolicy shop/kuadrant-ratelimiting-gw spec: null
RateLimitPolicy shop/p enforced: null
