about: Labels alone give a gateway no wasm object
base: true
show: [WasmPlugin.labels, TelemetryPolicy.verdict, RateLimitPolicy.verdict]
put:
  HTTPRoute shop/a: { spec: { parentRefs: [{ name: gw }], hostnames: [a.com] } }
  TelemetryPolicy shop/old:
    metadata: { creationTimestamp: "2025-01-01T00:00:00Z" }
    spec: { targetRef: Gateway gw#ignored, metrics: { default: { labels: { method: request.method, model: "responseBodyJSON('/model')" } } } }
  TelemetryPolicy shop/lost: { spec: { targetRef: Gateway absent, metrics: { default: { labels: { a: request.host } } } } }
---
about: The oldest policy sets a label
put:
  RateLimitPolicy shop/a: { spec: { targetRef: HTTPRoute a, limits: { l: { rates: [{ limit: 1, window: 1s }] } } } }
  TelemetryPolicy shop/new: { spec: { targetRef: Gateway gw, metrics: { default: { labels: { method: "'other'", host: request.host } } } } }
---
about: A label that would keep the call to Authorino waiting is bad, and the last good ones stay
patch:
  TelemetryPolicy shop/old: { spec: { metrics: { default: { labels: { method: "'x'", model: "requestBodyJSON('/model')" } } } } }
---
about: A label that is removed goes, and one that reads auth stops no limit
patch:
  TelemetryPolicy shop/old: { spec: { metrics: { default: { labels: { method: null, model: null, user: auth.identity.user } } } } }
---
about: The labels go with their policies
delete: [TelemetryPolicy shop/old, TelemetryPolicy shop/new]
