# Atomic defaults give way to a more specific policy
Limitador kuadrant-system/limitador limits:
  - 'shop/toys: 3 in 1 s if descriptors[0]["limit.both__b40b664c"] == "1"'
  - 'shop/toys: 4 in 1 s if descriptors[0]["limit.inner__e59e7cc6"] == "1"'
RateLimitPolicy shop/inner enforced: "True Enforced: RateLimitPolicy has been successfully enforced"
RateLimitPolicy shop/outer enforced: "False Overridden: RateLimitPolicy is overridden by [shop/inner]"
WasmPlugin shop/kuadrant-gw actionSets:
  - on: "* && request.url_path.startsWith('/')"
    count:
      - shop/toys limit.both__b40b664c
      - shop/toys limit.inner__e59e7cc6
---
# Merged defaults fill in what is missing, the top-level when included
Limitador kuadrant-system/limitador limits:
  - 'shop/toys: 3 in 1 s if descriptors[0]["limit.both__b40b664c"] == "1"'
  - 'shop/toys: 4 in 1 s if descriptors[0]["limit.inner__e59e7cc6"] == "1"'
  - 'shop/toys: 2 in 1 s if descriptors[0]["limit.outer__d045d206"] == "1"'
RateLimitPolicy shop/outer enforced: "True Enforced: RateLimitPolicy has been partially enforced"
WasmPlugin shop/kuadrant-gw actionSets:
  - on: "* && request.url_path.startsWith('/')"
    count:
      - shop/toys limit.both__b40b664c
      - shop/toys limit.inner__e59e7cc6
      - shop/toys limit.outer__d045d206 if source.port > 0
---
# Merged overrides replace limits of the same name
Limitador kuadrant-system/limitador limits:
  - 'shop/toys: 1 in 1 s if descriptors[0]["limit.both__cdb72484"] == "1"'
  - 'shop/toys: 4 in 1 s if descriptors[0]["limit.inner__e59e7cc6"] == "1"'
  - 'shop/toys: 2 in 1 s if descriptors[0]["limit.outer__d045d206"] == "1"'
RateLimitPolicy shop/inner enforced: "True Enforced: RateLimitPolicy has been partially enforced"
RateLimitPolicy shop/outer enforced: "True Enforced: RateLimitPolicy has been successfully enforced"
WasmPlugin shop/kuadrant-gw actionSets:
  - on: "* && request.url_path.startsWith('/')"
    count:
      - shop/toys limit.both__cdb72484
      - shop/toys limit.inner__e59e7cc6
      - shop/toys limit.outer__d045d206
---
# Atomic overrides replace everything
Limitador kuadrant-system/limitador limits:
  - 'shop/toys: 1 in 1 s if descriptors[0]["limit.both__cdb72484"] == "1"'
  - 'shop/toys: 2 in 1 s if descriptors[0]["limit.outer__d045d206"] == "1"'
RateLimitPolicy shop/inner enforced: "False Overridden: RateLimitPolicy is overridden by [shop/outer]"
WasmPlugin shop/kuadrant-gw actionSets:
  - on: "* && request.url_path.startsWith('/')"
    count:
      - shop/toys limit.both__cdb72484
      - shop/toys limit.outer__d045d206
  - on: "*"
    count:
      - shop/toys limit.both__cdb72484
      - shop/toys limit.outer__d045d206
---
# On one node the oldest overrides win
Limitador kuadrant-system/limitador limits:
  - 'shop/toys: 5 in 1 s if descriptors[0]["limit.older__84d4df7e"] == "1"'
RateLimitPolicy shop/inner enforced: "False Overridden: RateLimitPolicy is overridden by [shop/older]"
RateLimitPolicy shop/older enforced: "True Enforced: RateLimitPolicy has been successfully enforced"
RateLimitPolicy shop/outer enforced: "False Overridden: RateLimitPolicy is overridden by [shop/older]"
WasmPlugin shop/kuadrant-gw actionSets:
  - on: "* && request.url_path.startsWith('/')"
    count:
      - shop/toys limit.older__84d4df7e
  - on: "*"
    count:
      - shop/toys limit.older__84d4df7e
---
# And the newest defaults
Limitador kuadrant-system/limitador limits:
  - 'shop/toys: 3 in 1 s if descriptors[0]["limit.both__b40b664c"] == "1"'
  - 'shop/toys: 4 in 1 s if descriptors[0]["limit.inner__e59e7cc6"] == "1"'
RateLimitPolicy shop/inner enforced: "True Enforced: RateLimitPolicy has been successfully enforced"
RateLimitPolicy shop/older enforced: "False Overridden: RateLimitPolicy is overridden by [shop/inner]"
RateLimitPolicy shop/outer enforced: null
WasmPlugin shop/kuadrant-gw actionSets:
  - on: "* && request.url_path.startsWith('/')"
    count:
      - shop/toys limit.both__b40b664c
      - shop/toys limit.inner__e59e7cc6
---
# A policy that is being deleted has no effect and gets no status
Limitador kuadrant-system/limitador limits:
  - 'shop/toys: 5 in 1 s if descriptors[0]["limit.older__84d4df7e"] == "1"'
RateLimitPolicy shop/older enforced: "True Enforced: RateLimitPolicy has been successfully enforced"
WasmPlugin shop/kuadrant-gw actionSets:
  - on: "* && request.url_path.startsWith('/')"
    count:
      - shop/toys limit.older__84d4df7e
