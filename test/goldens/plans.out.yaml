# A plan on a route without an AuthPolicy is of no use
PlanPolicy shop/p metadata.finalizers:
  - kuadrant.io/extensions
PlanPolicy shop/p verdict:
  - "False Unknown: PlanPolicy has encountered some issues: RateLimitPolicy p is not enforced"
RateLimitPolicy shop/p spec.limits:
  gold:
    when:
      - predicate: auth.kuadrant.plan == "gold"
    counters:
      - expression: auth.kuadrant.caller
    rates:
      - limit: 1
        window: 24h
      - limit: 2
        window: 168h
      - limit: 3
        window: 730h
      - limit: 4
        window: 8760h
      - limit: 5
        window: 1s
  say "free":
    when:
      - predicate: auth.kuadrant.plan == "say \"free\""
    counters:
      - expression: auth.kuadrant.caller
---
# With one, every AuthConfig of the route names the tier
AuthConfig kuadrant-system/4b12d325 tiers: none
AuthConfig kuadrant-system/eb7bcc70 tiers: "[\"gold\", \"say \\\"free\\\"\"][[0, 1].filter(i, 'kuadrant-tier-' + string(i) in auth.response)[0]]"
PlanPolicy shop/p verdict:
  - "True Enforced: PlanPolicy has been successfully enforced"
---
# Each rule gets the tiers of the plan whose limits count there
AuthConfig kuadrant-system/31d3f360 tiers: "[\"all\"][[0].filter(i, 'kuadrant-tier-' + string(i) in auth.response)[0]]"
AuthConfig kuadrant-system/4b12d325 tiers: "[\"all\"][[0].filter(i, 'kuadrant-tier-' + string(i) in auth.response)[0]]"
PlanPolicy shop/gw verdict:
  - "True Enforced: PlanPolicy has been partially enforced"
RateLimitPolicy shop/gw spec.limits:
  all:
    when:
      - predicate: auth.kuadrant.plan == "all"
    counters:
      - expression: auth.kuadrant.caller
    rates:
      - limit: 9
        window: 24h
---
# After a bad edit the last good output stays
AuthConfig kuadrant-system/31d3f360 tiers: none
AuthConfig kuadrant-system/4b12d325 tiers: none
PlanPolicy shop/gw verdict: null
PlanPolicy shop/p verdict:
  - "False Unknown: PlanPolicy has encountered some issues: spec.plans[0].predicate: Unexpected character: ',' at character 5; spec.plans[2].predicate: Unknown variable: identity. Authorino has auth, request, source, destination, metadata"
RateLimitPolicy shop/gw spec.limits: null
---
# So it does without any plan
PlanPolicy shop/p verdict:
  - "False Unknown: PlanPolicy has encountered some issues: RateLimitPolicy shop/p is invalid: spec: At least one spec.limits must be defined"
---
# Plans on two rules of one route keep their own tiers
AuthConfig kuadrant-system/4b12d325 tiers: "[\"new\"][[0].filter(i, 'kuadrant-tier-' + string(i) in auth.response)[0]]"
AuthConfig kuadrant-system/eb7bcc70 tiers: "[\"old\"][[0].filter(i, 'kuadrant-tier-' + string(i) in auth.response)[0]]"
PlanPolicy shop/newer verdict:
  - "True Enforced: PlanPolicy has been successfully enforced"
PlanPolicy shop/p verdict:
  - "True Enforced: PlanPolicy has been successfully enforced"
RateLimitPolicy shop/newer spec.limits:
  new:
    when:
      - predicate: auth.kuadrant.plan == "new"
    counters:
      - expression: auth.kuadrant.caller
RateLimitPolicy shop/p spec.limits:
  old:
    when:
      - predicate: auth.kuadrant.plan == "old"
    counters:
      - expression: auth.kuadrant.caller
---
# A policy that is deleted loses its finalizer, and a user's RateLimitPolicy is left alone
AuthConfig kuadrant-system/4b12d325 tiers: none
AuthConfig kuadrant-system/eb7bcc70 tiers: none
PlanPolicy shop/mine verdict:
  - "False Unknown: PlanPolicy has encountered some issues: RateLimitPolicy mine belongs to someone else"
PlanPolicy shop/newer verdict: null
PlanPolicy shop/p metadata.finalizers: null
PlanPolicy shop/p verdict: null
RateLimitPolicy shop/mine spec.limits:
  mine: {}
RateLimitPolicy shop/newer spec.limits: null
RateLimitPolicy shop/p spec.limits: null
