about: Two gateways, with one route that both serve
base: true
show: [WasmPlugin.actionSets, EnvoyFilter.exists, Limitador.limits, RateLimitPolicy.enforced]
put:
  Gateway shop/free: { spec: { gatewayClassName: istio, listeners: [{ name: http, port: 80 }] } }
  HTTPRoute shop/a: { spec: { parentRefs: [{ name: gw }], hostnames: [a.com] } }
  HTTPRoute shop/both: { spec: { parentRefs: [{ name: gw }, { name: free }], hostnames: [b.com] } }
  RateLimitPolicy shop/gw: { spec: { targetRef: Gateway gw, limits: { gw: { rates: [{ limit: 1, window: 1s }] } } } }
  RateLimitPolicy shop/free:
    { spec: { targetRef: Gateway free, limits: { free: { rates: [{ limit: 2, window: 1s }] } } } }
---
about: An OIDCPolicy closes its route, and every other route is still updated
put:
  OIDCPolicy shop/login: { spec: { targetRef: HTTPRoute a } }
  RateLimitPolicy shop/gw: { spec: { targetRef: Gateway gw, limits: { gw: { rates: [{ limit: 10, window: 1s }] } } } }
  RateLimitPolicy shop/free:
    { spec: { targetRef: Gateway free, limits: { free: { rates: [{ limit: 20, window: 1s }] } } } }
---
about: An action that is not ours freezes a gateway, and limits that are not ours stay
delete: [OIDCPolicy shop/login]
patch:
  WasmPlugin shop/kuadrant-gw:
    spec:
      pluginConfig:
        actionSets:
          - name: x
            routeRuleConditions: { hostnames: [b.com] }
            actions: [{ service: auth-service, scope: shop/both }]
  Limitador kuadrant-system/limitador:
    spec:
      limits:
        - {
            namespace: shop/both,
            conditions: ['descriptors[0]["extension.t"] == "1"'],
            variables: [],
            max_value: 7,
            seconds: 1,
          }
        - { namespace: hand-written, conditions: [], variables: [], max_value: 8, seconds: 1 }
---
about: It stays even without a Kuadrant
delete: [Kuadrant kuadrant-system/kuadrant]
---
about: Deleting the wasm object thaws it
put:
  Kuadrant kuadrant-system/kuadrant: { spec: {} }
delete: [WasmPlugin shop/kuadrant-gw]
