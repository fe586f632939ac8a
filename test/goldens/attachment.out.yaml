# Hostnames narrow to the listener, and a parentRef's port or kind can exclude it
HTTPRoute shop/both affected:
  - "gw: Object affected by RateLimitPolicy [shop/all]"
HTTPRoute shop/mesh affected: []
HTTPRoute shop/port affected:
  - "gw: Object affected by RateLimitPolicy [shop/all]"
RateLimitPolicy shop/all status.conditions:
  Accepted: "True Accepted: RateLimitPolicy has been accepted"
  Enforced: "True Enforced: RateLimitPolicy has been successfully enforced"
RateLimitPolicy shop/mesh status.conditions:
  Accepted: "True Accepted: RateLimitPolicy has been accepted"
  Enforced: "False Unknown: RateLimitPolicy is not in the path to any existing routes"
RateLimitPolicy shop/numbered status.conditions:
  Accepted: "False TargetNotFound: RateLimitPolicy target mesh#rule-1 was not found"
WasmPlugin shop/kuadrant-gw actionSets:
  - on: y.z.b.com && request.url_path.startsWith('/') && destination.port != 80
    count:
      - shop/both limit.l__6767497c
  - on: x.a.com && request.url_path.startsWith('/') && destination.port != 443
    count:
      - shop/both limit.l__6767497c
  - on: "*.b.com && request.url_path.startsWith('/') && destination.port != 80"
    count:
      - shop/port limit.l__6767497c
  - on: "*.b.com && request.url_path.startsWith('/') && destination.port != 80"
    count:
      - shop/both limit.l__6767497c
  - on: y.z.b.com
    count:
      - shop/both limit.l__6767497c
  - on: x.a.com
    count:
      - shop/both limit.l__6767497c
  - on: "*.b.com"
    count:
      - shop/both limit.l__6767497c
---
# A route that the gateway refuses gets no action sets
WasmPlugin shop/kuadrant-gw actionSets:
  - on: y.z.b.com && request.url_path.startsWith('/') && destination.port != 80
    count:
      - shop/both limit.l__6767497c
  - on: x.a.com && request.url_path.startsWith('/') && destination.port != 443
    count:
      - shop/both limit.l__6767497c
  - on: "*.b.com && request.url_path.startsWith('/') && destination.port != 80"
    count:
      - shop/both limit.l__6767497c
  - on: y.z.b.com
    count:
      - shop/both limit.l__6767497c
  - on: x.a.com
    count:
      - shop/both limit.l__6767497c
  - on: "*.b.com"
    count:
      - shop/both limit.l__6767497c
---
# A route forgets a gateway that is gone
HTTPRoute shop/both affected: []
HTTPRoute shop/port affected: []
RateLimitPolicy shop/all status.conditions:
  Accepted: "False TargetNotFound: RateLimitPolicy target gw was not found"
WasmPlugin shop/kuadrant-gw actionSets: null
