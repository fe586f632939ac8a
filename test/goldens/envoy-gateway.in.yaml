about: An Istio gateway
base: true
show: [EnvoyFilter.exists, WasmPlugin.exists, EnvoyPatchPolicy.spec, EnvoyExtensionPolicy.actionSets, RateLimitPolicy.enforced]
put:
  Kuadrant kuadrant-system/kuadrant: { spec: { mtls: { enable: true } } }
  GatewayClass eg: { spec: { controllerName: gateway.envoyproxy.io/gatewayclass-controller } }
  HTTPRoute shop/a: { spec: { parentRefs: [{ name: gw }], hostnames: [a.com] } }
  RateLimitPolicy shop/p: { spec: { targetRef: Gateway gw, limits: { l: { rates: [{ limit: 1, window: 1s }] } } } }
---
about: It moves to Envoy Gateway, which gets no mutual TLS
patch:
  Gateway shop/gw: { spec: { gatewayClassName: eg } }
---
about: Envoy Gateway turns the patch down
patch:
  EnvoyPatchPolicy shop/kuadrant-ratelimiting-gw:
    status: { ancestors: [{ conditions: [{ type: Accepted, status: "False", message: EnvoyPatchPolicy is disabled }] }] }
---
about: Bad CEL keeps the last good actions
put:
  RateLimitPolicy shop/p: { spec: { targetRef: Gateway gw, limits: { bad: { when: [{ predicate: nothing }] } } } }
---
about: Both objects go with the last policy
delete: [RateLimitPolicy shop/p]
