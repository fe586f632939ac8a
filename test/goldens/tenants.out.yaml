# A listener that admits only its own namespace, and one that admits all
RateLimitPolicy shop/site enforced: "True Enforced: RateLimitPolicy has been successfully enforced"
WasmPlugin shop/kuadrant-gw actionSets:
  - on: a.apps.com && request.url_path.startsWith('/')
    count:
      - shop/site limit.l__01d2a13a
  - on: staff.com && request.url_path.startsWith('/')
    count:
      - shop/site limit.l__01d2a13a
---
# A route that no listener admits takes no limits, and its OIDCPolicy freezes nothing
RateLimitPolicy other/a enforced: "False Unknown: RateLimitPolicy is not in the path to any existing routes"
---
# A bad regular expression costs its own match only
RateLimitPolicy other/a enforced: "True Enforced: RateLimitPolicy has been partially enforced: HTTPRoute other/a spec.rules[0].matches[1].headers[0]: not a regular expression: missing closing ): `(`"
WasmPlugin shop/kuadrant-gw actionSets:
  - on: a.apps.com && (request.url_path == '/pay' || request.url_path.startsWith('/pay/'))
    count:
      - other/a limit.l__35039c46
  - on: a.apps.com && request.url_path.startsWith('/')
    count:
      - shop/site limit.l__01d2a13a
  - on: staff.com && request.url_path.startsWith('/')
    count:
      - shop/site limit.l__01d2a13a
---
# A pattern that Envoy takes and the module cannot is told to both policies
RateLimitPolicy other/a enforced: "False Unknown: RateLimitPolicy misses some requests: HTTPRoute other/a spec.rules[0].matches[1].headers[0]: the wasm module cannot match single bytes with \\C"
RateLimitPolicy shop/site enforced: "True Enforced: RateLimitPolicy has been successfully enforced; it may count the requests of other rules too: HTTPRoute other/a spec.rules[0].matches[1].headers[0]: the wasm module cannot match single bytes with \\C"
---
# Istio serves no rule of a route with a filter that it lacks
RateLimitPolicy other/a enforced: "False Unknown: RateLimitPolicy is not in the path to any existing routes: Istio serves no rule of HTTPRoute other/a: spec.rules[1].filters[0] is of the type ExtensionRef, which Istio lacks"
RateLimitPolicy shop/site enforced: "True Enforced: RateLimitPolicy has been successfully enforced"
WasmPlugin shop/kuadrant-gw actionSets:
  - on: a.apps.com && request.url_path.startsWith('/')
    count:
      - shop/site limit.l__01d2a13a
  - on: staff.com && request.url_path.startsWith('/')
    count:
      - shop/site limit.l__01d2a13a
---
# A gateway that is not programmed enforces nothing
RateLimitPolicy other/a enforced: null
RateLimitPolicy shop/site enforced: "False Unknown: RateLimitPolicy waiting for the following components to sync: [Gateway (shop/gw)]; Gateway shop/gw is not programmed: no Service"
