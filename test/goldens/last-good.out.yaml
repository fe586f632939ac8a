# Two routes with a policy each
Limitador kuadrant-system/limitador limits:
  - 'shop/a: 1 in 1 s if descriptors[0]["limit.l__a5d732d3"] == "1"'
  - 'shop/b: 2 in 1 s if descriptors[0]["limit.l__6a114cbe"] == "1"'
RateLimitPolicy shop/a status.conditions:
  Accepted: "True Accepted: RateLimitPolicy has been accepted"
  Enforced: "True Enforced: RateLimitPolicy has been successfully enforced"
RateLimitPolicy shop/b status.conditions:
  Accepted: "True Accepted: RateLimitPolicy has been accepted"
  Enforced: "True Enforced: RateLimitPolicy has been successfully enforced"
WasmPlugin shop/kuadrant-gw actionSets:
  - on: a.com && request.url_path.startsWith('/')
    count:
      - shop/a limit.l__a5d732d3
  - on: b.com && request.url_path.startsWith('/')
    count:
      - shop/b limit.l__6a114cbe
---
# A bad predicate keeps its route's last good limits, and the other route goes on
Limitador kuadrant-system/limitador limits:
  - 'shop/a: 1 in 1 s if descriptors[0]["limit.l__a5d732d3"] == "1"'
  - 'shop/b: 3 in 1 s if descriptors[0]["limit.l__6a114cbe"] == "1"'
RateLimitPolicy shop/a status.conditions:
  Accepted: "True Accepted: RateLimitPolicy has been accepted"
  Enforced: "False InvalidCelExpression: validation issues: [RateLimitPolicy shop/a spec.limits.renamed.when[0].predicate: Unknown variable: auth, which only an AuthPolicy on the same rule sets]"
---
# So does a counter that does not parse
RateLimitPolicy shop/a status.conditions:
  Accepted: "True Accepted: RateLimitPolicy has been accepted"
  Enforced: 'False InvalidCelExpression: validation issues: [RateLimitPolicy shop/a spec.limits["per user"].counters[0].expression: Unexpected token: EOF at character 17]'
---
# And a policy that fails its schema
RateLimitPolicy shop/a status.conditions:
  Accepted: "False Invalid: RateLimitPolicy shop/a is invalid: spec.limits.l.rates[0].window: expected a window such as 10s, 1m or 1h30m"
---
# And a route that fails its schema, while a new route is served
RateLimitPolicy shop/a status.conditions:
  Accepted: "False Invalid: HTTPRoute shop/a is invalid: spec.hostnames: Invalid input: expected array, received string"
WasmPlugin shop/kuadrant-gw actionSets:
  - on: a.com && request.url_path.startsWith('/')
    count:
      - shop/a limit.l__a5d732d3
  - on: www.b.com && request.url_path.startsWith('/')
    count:
      - shop/b limit.l__6a114cbe
  - on: b.com && request.url_path.startsWith('/')
    count:
      - shop/b limit.l__6a114cbe
---
# A gateway that fails its schema keeps everything
RateLimitPolicy shop/a status.conditions:
  Accepted: "True Accepted: RateLimitPolicy has been accepted"
  Enforced: "False GatewayFrozen: Gateway shop/gw is frozen: Gateway shop/gw is invalid: spec.listeners[0].port: Invalid input: expected number, received string"
RateLimitPolicy shop/b status.conditions:
  Accepted: "True Accepted: RateLimitPolicy has been accepted"
  Enforced: "False GatewayFrozen: Gateway shop/gw is frozen: Gateway shop/gw is invalid: spec.listeners[0].port: Invalid input: expected number, received string"
---
# Mended, the edit takes effect
Limitador kuadrant-system/limitador limits:
  - 'shop/a: 9 in 1 s if descriptors[0]["limit.l__a5d732d3"] == "1"'
  - 'shop/b: 3 in 1 s if descriptors[0]["limit.l__6a114cbe"] == "1"'
RateLimitPolicy shop/a status.conditions:
  Accepted: "True Accepted: RateLimitPolicy has been accepted"
  Enforced: "True Enforced: RateLimitPolicy has been successfully enforced"
RateLimitPolicy shop/b status.conditions:
  Accepted: "True Accepted: RateLimitPolicy has been accepted"
  Enforced: "True Enforced: RateLimitPolicy has been successfully enforced"
WasmPlugin shop/kuadrant-gw actionSets:
  - on: www.b.com && request.url_path.startsWith('/')
    count:
      - shop/b limit.l__6a114cbe
  - on: a.com && request.url_path.startsWith('/')
    count:
      - shop/a limit.l__a5d732d3
  - on: b.com && request.url_path.startsWith('/')
    count:
      - shop/b limit.l__6a114cbe
---
# With nothing good to keep, bad CEL gives limits but no action set
Limitador kuadrant-system/limitador limits:
  - 'shop/a: 4 in 1 s if descriptors[0]["limit.l__9fcc3531"] == "1"'
RateLimitPolicy shop/a status.conditions: null
RateLimitPolicy shop/b status.conditions: null
RateLimitPolicy shop/c status.conditions:
  Accepted: "True Accepted: RateLimitPolicy has been accepted"
  Enforced: "False InvalidCelExpression: validation issues: [RateLimitPolicy shop/c spec.when[0].predicate: Unexpected token: EOF at character 4]"
WasmPlugin shop/kuadrant-gw actionSets: null
