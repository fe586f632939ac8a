about: An Istio gateway
base: true
show: [EnvoyFilter.exists, WasmPlugin.exists, EnvoyPatchPolicy.patches, EnvoyExtensionPolicy.actionSets, RateLimitPolicy.enforced]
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
about: Another extension policy displaces the module on someone else's route
patch:
  EnvoyExtensionPolicy shop/kuadrant-gw:
    status:
      ancestors:
        - conditions:
            - { type: Accepted, status: "True" }
            - { type: Overridden, status: "True", message: "overridden for these routes: [shop/ab other/a]" }
---
about: And then on this one
patch:
  EnvoyExtensionPolicy shop/kuadrant-gw:
    status:
      ancestors:
        - conditions:
            - { type: Accepted, status: "True" }
            - { type: Overridden, status: "True", message: "overridden for these routes: [shop/a other/a]" }
---
about: An acceptance of an earlier spec proves nothing
patch:
  EnvoyExtensionPolicy shop/kuadrant-gw:
    status: { ancestors: [{ conditions: [{ type: Accepted, status: "True", observedGeneration: 0 }] }] }
---
about: Envoy Gateway accepts the current spec
patch:
  EnvoyExtensionPolicy shop/kuadrant-gw: { status: { ancestors: [{ conditions: [{ type: Accepted, status: "True" }] }] } }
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
