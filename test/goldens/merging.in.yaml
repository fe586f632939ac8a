about: Atomic defaults give way to a more specific policy
base: true
show: [WasmPlugin.actionSets, Limitador.limits, RateLimitPolicy.enforced]
put:
  HTTPRoute shop/toys: { spec: { parentRefs: [{ name: gw }] } }
  RateLimitPolicy shop/outer:
    spec:
      targetRef: Gateway gw
      defaults:
        when: [{ predicate: source.port > 0 }]
        limits: { both: { rates: [{ limit: 1, window: 1s }] }, outer: { rates: [{ limit: 2, window: 1s }] } }
  RateLimitPolicy shop/inner:
    spec:
      targetRef: HTTPRoute toys
      limits: { both: { rates: [{ limit: 3, window: 1s }] }, inner: { rates: [{ limit: 4, window: 1s }] } }
---
about: Merged defaults fill in what is missing, the top-level when included
patch:
  RateLimitPolicy shop/outer: { spec: { defaults: { strategy: merge } } }
---
about: Merged overrides replace limits of the same name
put:
  RateLimitPolicy shop/outer:
    spec:
      targetRef: Gateway gw
      overrides:
        strategy: merge
        limits: { both: { rates: [{ limit: 1, window: 1s }] }, outer: { rates: [{ limit: 2, window: 1s }] } }
---
about: Atomic overrides replace everything
patch:
  RateLimitPolicy shop/outer: { spec: { overrides: { strategy: atomic } } }
---
about: On one node the oldest overrides win
put:
  RateLimitPolicy shop/older:
    metadata: { creationTimestamp: "2025-01-01T00:00:00Z" }
    spec: { targetRef: Gateway gw, overrides: { limits: { older: { rates: [{ limit: 5, window: 1s }] } } } }
---
about: And the newest defaults
delete: [RateLimitPolicy shop/outer]
put:
  RateLimitPolicy shop/older:
    spec: { targetRef: HTTPRoute toys, limits: { older: { rates: [{ limit: 5, window: 1s }] } } }
---
about: A policy that is being deleted has no effect and gets no status
patch:
  RateLimitPolicy shop/inner: { metadata: { finalizers: [example.com/slow], deletionTimestamp: "2026-01-01T00:00:00Z" } }
