# The statuses name what is missing
Kuadrant kuadrant-system/kuadrant status.conditions:
  Ready: "False MissingDependency: [Gateway API, Gateway API provider (istio / envoy gateway), Limitador Operator] is not installed, Sluice goes on once its CRDs are"
RateLimitPolicy shop/p status.conditions:
  Accepted: "False MissingDependency: [Gateway API, Gateway API provider (istio / envoy gateway), Limitador Operator] is not installed, Sluice goes on once its CRDs are"
