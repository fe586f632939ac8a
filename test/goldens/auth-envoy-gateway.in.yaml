about: Without Lua, a host that the module would misread is refused
show: [EnvoyExtensionPolicy.actionSets, EnvoyPatchPolicy.exists, AuthPolicy.verdict, RateLimitPolicy.verdict]
put:
  Kuadrant kuadrant-system/kuadrant: { spec: {} }
  GatewayClass eg: { spec: { controllerName: gateway.envoyproxy.io/gatewayclass-controller } }
  Gateway shop/gw: { spec: { gatewayClassName: eg, listeners: [{ name: http, port: 80 }] } }
  HTTPRoute shop/a: { spec: { parentRefs: [{ name: gw }], hostnames: [a.com] } }
  AuthPolicy shop/a: { spec: { targetRef: HTTPRoute a, rules: { authentication: { pods: { kubernetesTokenReview: {} } } } } }
  RateLimitPolicy shop/a: { spec: { targetRef: HTTPRoute a, limits: { l: { rates: [{ limit: 1, window: 1s }] } } } }
---
about: Each policy waits for its own cluster only
patch:
  EnvoyPatchPolicy shop/kuadrant-auth-gw:
    status: { ancestors: [{ conditions: [{ type: Programmed, status: "False", message: no such cluster }] }] }
