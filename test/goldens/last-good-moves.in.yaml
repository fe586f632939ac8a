about: A gateway's policy, and one on a rule
base: true
show: [WasmPlugin.actionSets, Limitador.limits]
put:
  HTTPRoute shop/a:
    spec:
      parentRefs: [{ name: gw }]
      hostnames: [a.com]
      rules: [{ matches: [{ path: { type: Exact, value: /pay } }] }, { name: own, matches: [{ path: { type: Exact, value: /own } }] }]
  RateLimitPolicy shop/top: { spec: { targetRef: Gateway gw, limits: { top: { rates: [{ limit: 1, window: 1s }] } } } }
  RateLimitPolicy shop/own: { spec: { targetRef: HTTPRoute a#own, limits: { own: { rates: [{ limit: 2, window: 1s }] } } } }
---
about: One gets bad CEL and the other fails its schema, and nothing changes
put:
  RateLimitPolicy shop/top: { spec: { targetRef: Gateway gw, limits: { top: { when: [{ predicate: "(" }] } } } }
  RateLimitPolicy shop/own: { spec: { targetRef: HTTPRoute a#own, limits: { own: { rates: [{ limit: 2, window: 1d }] } } } }
---
about: Each keeps its limits through an inserted rule, a renamed listener and another hostname
put:
  Gateway shop/gw: { spec: { gatewayClassName: istio, listeners: [{ name: web, port: 80 }] } }
  HTTPRoute shop/a:
    spec:
      parentRefs: [{ name: gw }]
      hostnames: [b.com]
      rules:
        - { matches: [{ path: { type: Exact, value: /new } }] }
        - { matches: [{ path: { type: Exact, value: /pay } }] }
        - { name: own, matches: [{ path: { type: Exact, value: /own } }] }
---
about: The last good limits of a deleted policy go
delete: [RateLimitPolicy shop/top]
