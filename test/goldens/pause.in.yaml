about: At work
base: true
show: [WasmPlugin.actionSets, Limitador.limits, Limitador.status.conditions, Kuadrant.status.conditions, RateLimitPolicy.enforced, Deployment.spec.replicas]
put:
  HTTPRoute shop/a: { spec: { parentRefs: [{ name: gw }], hostnames: [a.com] } }
  RateLimitPolicy shop/p: { spec: { targetRef: Gateway gw, limits: { first: { rates: [{ limit: 1, window: 1s }] } } } }
---
about: A paused Limitador gets no limits and no replicas, so the gateway keeps the actions that it has
patch:
  Limitador kuadrant-system/limitador: { metadata: { annotations: { sluice/paused: "true" } } }
  Kuadrant kuadrant-system/kuadrant: { spec: { limitador: { replicas: 2 } } }
put:
  RateLimitPolicy shop/p: { spec: { targetRef: Gateway gw, limits: { second: { rates: [{ limit: 2, window: 1s }] } } } }
---
about: Under a paused Kuadrant no policy is acted on
patch:
  Limitador kuadrant-system/limitador: { metadata: { annotations: null } }
  Kuadrant kuadrant-system/kuadrant: { metadata: { annotations: { sluice/paused: "true" } } }
---
about: All catches up
patch:
  Kuadrant kuadrant-system/kuadrant: { metadata: { annotations: null } }
