# Labels alone give a gateway no wasm object
TelemetryPolicy shop/lost verdict:
  - "False TargetNotFound: TelemetryPolicy target absent was not found"
TelemetryPolicy shop/old verdict:
  - "True Enforced: TelemetryPolicy has been successfully enforced"
---
# The oldest policy sets a label
RateLimitPolicy shop/a verdict:
  - "True Enforced: RateLimitPolicy has been successfully enforced"
TelemetryPolicy shop/new verdict:
  - "True Enforced: TelemetryPolicy has been partially enforced: TelemetryPolicy shop/old is older, and sets method"
WasmPlugin shop/kuadrant-gw labels:
  metrics.labels.method: request.method
  metrics.labels.model: responseBodyJSON('/model')
  metrics.labels.host: request.host
---
# A label that would keep the call to Authorino waiting is bad, and the last good ones stay
TelemetryPolicy shop/old verdict:
  - "False Unknown: TelemetryPolicy has encountered some issues: spec.metrics.default.labels.model: requestBodyJSON cannot be used: every request would have to wait for its body"
---
# A label that is removed goes, and one that reads auth stops no limit
TelemetryPolicy shop/new verdict:
  - "True Enforced: TelemetryPolicy has been successfully enforced"
TelemetryPolicy shop/old verdict:
  - "True Enforced: TelemetryPolicy has been successfully enforced"
WasmPlugin shop/kuadrant-gw labels:
  metrics.labels.user: auth.identity.user
  metrics.labels.method: "'other'"
  metrics.labels.host: request.host
---
# The labels go with their policies
TelemetryPolicy shop/new verdict: null
TelemetryPolicy shop/old verdict: null
WasmPlugin shop/kuadrant-gw labels: null
