# Two gateways, with one route that both serve
EnvoyFilter shop/kuadrant-ratelimiting-free exists: true
EnvoyFilter shop/kuadrant-ratelimiting-gw exists: true
Limitador kuadrant-system/limitador limits:
  - 'shop/a: 1 in 1 s if descriptors[0]["limit.gw__6c09e033"] == "1"'
  - 'shop/both: 2 in 1 s if descriptors[0]["limit.free__4948ac02"] == "1"'
  - 'shop/both: 1 in 1 s if descriptors[0]["limit.gw__6c09e033"] == "1"'
RateLimitPolicy shop/free enforced: "True Enforced: RateLimitPolicy has been successfully enforced"
RateLimitPolicy shop/gw enforced: "True Enforced: RateLimitPolicy has been successfully enforced"
WasmPlugin shop/kuadrant-free actionSets:
  - on: b.com && request.url_path.startsWith('/')
    count:
      - shop/both limit.free__4948ac02
  - on: b.com
    count:
      - shop/both limit.free__4948ac02
  - on: "*"
    count:
      - shop/both limit.free__4948ac02
WasmPlugin shop/kuadrant-gw actionSets:
  - on: a.com && request.url_path.startsWith('/')
    count:
      - shop/a limit.gw__6c09e033
  - on: b.com && request.url_path.startsWith('/')
    count:
      - shop/both limit.gw__6c09e033
  - on: a.com
    count:
      - shop/a limit.gw__6c09e033
  - on: b.com
    count:
      - shop/both limit.gw__6c09e033
  - on: "*"
    count:
      - shop/a limit.gw__6c09e033
---
# An OIDCPolicy closes its route, and every other route is still updated
EnvoyFilter shop/kuadrant-auth-gw exists: true
Limitador kuadrant-system/limitador limits:
  - 'shop/a: 10 in 1 s if descriptors[0]["limit.gw__6c09e033"] == "1"'
  - 'shop/both: 20 in 1 s if descriptors[0]["limit.free__4948ac02"] == "1"'
  - 'shop/both: 10 in 1 s if descriptors[0]["limit.gw__6c09e033"] == "1"'
WasmPlugin shop/kuadrant-gw actionSets:
  - on: a.com && request.url_path.startsWith('/')
    count:
      - shop/a limit.gw__6c09e033
      - denied for shop/login
  - on: b.com && request.url_path.startsWith('/')
    count:
      - shop/both limit.gw__6c09e033
  - on: a.com
    count:
      - denied for shop/login
  - on: b.com
    count:
      - shop/both limit.gw__6c09e033
  - on: "*"
    count:
      - shop/a limit.gw__6c09e033
---
# An action that is not ours freezes a gateway, and limits that are not ours stay
Limitador kuadrant-system/limitador limits:
  - 'shop/both: 7 in 1 s if descriptors[0]["extension.t"] == "1"'
  - 'shop/both: 20 in 1 s if descriptors[0]["limit.free__4948ac02"] == "1"'
RateLimitPolicy shop/gw enforced: "False GatewayFrozen: Gateway shop/gw is frozen: its wasm configuration holds an action for auth-service, which Sluice would erase"
WasmPlugin shop/kuadrant-gw actionSets:
  - on: b.com
    count:
      - auth-service shop/bot
---
# It stays even without a Kuadrant
EnvoyFilter shop/kuadrant-ratelimiting-free exists: null
Limitador kuadrant-system/limitador limits: null
RateLimitPolicy shop/free enforced: "False MissingResource: kuadrant is not installed, please create resource"
RateLimitPolicy shop/gw enforced: "False MissingResource: kuadrant is not installed, please create resource"
WasmPlugin shop/kuadrant-free actionSets: null
---
# Deleting the wasm object thaws it
EnvoyFilter shop/kuadrant-auth-gw exists: null
EnvoyFilter shop/kuadrant-ratelimiting-free exists: true
Limitador kuadrant-system/limitador limits:
  - 'shop/a: 10 in 1 s if descriptors[0]["limit.gw__6c09e033"] == "1"'
  - 'shop/both: 20 in 1 s if descriptors[0]["limit.free__4948ac02"] == "1"'
  - 'shop/both: 10 in 1 s if descriptors[0]["limit.gw__6c09e033"] == "1"'
RateLimitPolicy shop/free enforced: "True Enforced: RateLimitPolicy has been successfully enforced"
RateLimitPolicy shop/gw enforced: "True Enforced: RateLimitPolicy has been successfully enforced"
WasmPlugin shop/kuadrant-free actionSets:
  - on: b.com && request.url_path.startsWith('/')
    count:
      - shop/both limit.free__4948ac02
  - on: b.com
    count:
      - shop/both limit.free__4948ac02
  - on: "*"
    count:
      - shop/both limit.free__4948ac02
WasmPlugin shop/kuadrant-gw actionSets:
  - on: a.com && request.url_path.startsWith('/')
    count:
      - shop/a limit.gw__6c09e033
  - on: b.com && request.url_path.startsWith('/')
    count:
      - shop/both limit.gw__6c09e033
  - on: a.com
    count:
      - shop/a limit.gw__6c09e033
  - on: b.com
    count:
      - shop/both limit.gw__6c09e033
  - on: "*"
    count:
      - shop/a limit.gw__6c09e033
