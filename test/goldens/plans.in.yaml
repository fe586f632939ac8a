about: A plan on a route without an AuthPolicy is of no use
base: true
show: [RateLimitPolicy.spec.limits, AuthConfig.tiers, PlanPolicy.verdict, PlanPolicy.metadata.finalizers]
put:
  HTTPRoute shop/a: { spec: { parentRefs: [{ name: gw }], hostnames: [a.com], rules: [{ name: one }, { name: two }] } }
  PlanPolicy shop/p:
    metadata: { finalizers: [kuadrant.io/extensions], creationTimestamp: "2025-01-01T00:00:00Z" }
    spec:
      targetRef: HTTPRoute a#one
      plans:
        - { tier: gold, predicate: "auth.identity.?tier ==\n optional.of('gold')", limits: { yearly: 4, daily: 1, custom: [{ limit: 5, window: 1s }], weekly: 2, monthly: 3 } }
        - { tier: 'say "free"', predicate: "true" }
---
about: With one, every AuthConfig of the route names the tier
put:
  AuthPolicy shop/a:
    spec:
      targetRef: Gateway gw
      rules: { response: { success: { filters: { kuadrant: { plain: { value: replaced } } } } } }
---
about: Each rule gets the tiers of the plan whose limits count there
put:
  HTTPRoute shop/b: { spec: { parentRefs: [{ name: gw }], hostnames: [b.com] } }
  PlanPolicy shop/gw: { spec: { targetRef: Gateway gw, plans: [{ tier: all, predicate: "true", limits: { daily: 9 } }] } }
---
about: After a bad edit the last good output stays
delete: [PlanPolicy shop/gw]
patch:
  PlanPolicy shop/p:
    spec:
      plans:
        - { tier: a, predicate: 'true, "b": true' }
        - { tier: b, predicate: "true // or\n && false" }
        - { tier: c, predicate: identity.paid }
---
about: So it does without any plan
patch:
  PlanPolicy shop/p: { spec: { plans: [] } }
---
about: Plans on two rules of one route keep their own tiers
patch:
  PlanPolicy shop/p: { spec: { plans: [{ tier: old, predicate: "true" }] } }
put:
  PlanPolicy shop/newer: { spec: { targetRef: HTTPRoute a#two, plans: [{ tier: new, predicate: "true" }] } }
---
about: A policy that is deleted loses its finalizer, and a user's RateLimitPolicy is left alone
delete: [PlanPolicy shop/p, PlanPolicy shop/newer]
put:
  RateLimitPolicy shop/mine: { spec: { targetRef: HTTPRoute b, limits: { mine: {} } } }
  PlanPolicy shop/mine: { spec: { targetRef: HTTPRoute a, plans: [{ tier: x, predicate: "true" }] } }
