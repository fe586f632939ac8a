about: The statuses name what is missing
missing: [Gateway, EnvoyFilter, EnvoyPatchPolicy, Limitador]
show: [Kuadrant.status.conditions, RateLimitPolicy.status.conditions]
put:
  Kuadrant kuadrant-system/kuadrant: { spec: {} }
  RateLimitPolicy shop/p: { spec: { targetRef: Gateway gw, limits: { l: {} } } }
