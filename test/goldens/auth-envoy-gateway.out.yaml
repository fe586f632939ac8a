# Without Lua, a host that the module would misread is refused
AuthPolicy shop/a verdict:
  - "True Enforced: AuthPolicy has been successfully enforced"
EnvoyExtensionPolicy shop/kuadrant-gw actionSets:
  - on: a.com && request.url_path.startsWith('/')
    count:
      - shop/a limit.l__a5d732d3
      - auth-service aeccc0bf shop/a
  - on: a.com
    count:
      - denied for shop/a
EnvoyPatchPolicy shop/kuadrant-auth-gw exists: true
EnvoyPatchPolicy shop/kuadrant-filters-gw exists: true
EnvoyPatchPolicy shop/kuadrant-ratelimiting-gw exists: true
RateLimitPolicy shop/a verdict:
  - "True Enforced: RateLimitPolicy has been successfully enforced"
---
# Each policy waits for its own cluster only
AuthPolicy shop/a verdict:
  - "False Unknown: AuthPolicy waiting for the following components to sync: [EnvoyPatchPolicy (shop/gw)]; no such cluster"
