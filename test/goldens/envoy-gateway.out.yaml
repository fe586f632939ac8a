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
  - on: a.com
    count:
      - shop/a limit.l__9fa3d589
  - on: "*"
    count:
      - shop/a limit.l__9fa3d589
EnvoyFilter shop/kuadrant-ratelimiting-gw exists: null
EnvoyPatchPolicy shop/kuadrant-filters-gw patches:
  - "shop/gw/http: add ..filters[*].typed_config.http_filters[0] sluice.no-module"
  - "shop/gw/http: remove ..filters[?(@.typed_config.http_filters[*].name == 'envoy.filters.http.wasm/envoyextensionpolicy/shop/kuadrant-gw/wasm/0')].typed_config.http_filters[0]"
  - "shop/gw/http: add ..filters[*].typed_config.http_filters[0] sluice.host"
  - "shop/gw/http: add ..filters[*].typed_config.http_filters[?(@.name == 'envoy.filters.http.wasm/envoyextensionpolicy/shop/kuadrant-gw/wasm/0')]/disabled false"
  - "shop/gw/http: add ..filters[*].typed_config.http_filters[?(@.name == 'envoy.filters.http.wasm/envoyextensionpolicy/shop/kuadrant-gw/wasm/0')]/typed_config/config/failure_policy FAIL_RELOAD"
EnvoyPatchPolicy shop/kuadrant-ratelimiting-gw patches:
  - name: kuadrant-ratelimit-service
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
# Envoy Gateway accepts the current spec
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
EnvoyPatchPolicy shop/kuadrant-filters-gw patches: null
EnvoyPatchPolicy shop/kuadrant-ratelimiting-gw patches: null
RateLimitPolicy shop/p enforced: null
