# A class that is not Istio's gets limits but no filters
Limitador kuadrant-system/limitador limits:
  - 'shop/a: 1 in 1 s if descriptors[0]["limit.l__9fa3d589"] == "1"'
RateLimitPolicy shop/p enforced: "False Unknown: RateLimitPolicy waiting for the following components to sync: [Gateway (shop/gw)]"
---
# Unless a setting names it
EnvoyFilter shop/kuadrant-ratelimiting-gw exists: true
RateLimitPolicy shop/p enforced: "True Enforced: RateLimitPolicy has been successfully enforced"
WasmPlugin shop/kuadrant-gw exists: true
---
# Without its class a gateway is on no path
EnvoyFilter shop/kuadrant-ratelimiting-gw exists: null
Limitador kuadrant-system/limitador limits: null
RateLimitPolicy shop/p enforced: "False Unknown: RateLimitPolicy is not in the path to any existing routes"
WasmPlugin shop/kuadrant-gw exists: null
