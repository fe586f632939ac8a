# At work
Kuadrant kuadrant-system/kuadrant status.conditions:
  Ready: "True Ready: Kuadrant is ready"
Limitador kuadrant-system/limitador limits:
  - 'shop/a: 1 in 1 s if descriptors[0]["limit.first__7aa1df1c"] == "1"'
Limitador kuadrant-system/limitador status.conditions:
  Ready: "True Ready: Limitador is ready"
RateLimitPolicy shop/p enforced: "True Enforced: RateLimitPolicy has been successfully enforced"
WasmPlugin shop/kuadrant-gw actionSets:
  - on: a.com && request.url_path.startsWith('/')
    count:
      - shop/a limit.first__7aa1df1c
  - on: a.com
    count:
      - shop/a limit.first__7aa1df1c
  - on: "*"
    count:
      - shop/a limit.first__7aa1df1c
---
# A paused Limitador gets no limits and no replicas, so the gateway keeps the actions that it has
Limitador kuadrant-system/limitador status.conditions:
  Ready: "True Ready: Limitador is ready"
  Paused: "True Paused: Limitador kuadrant-system/limitador is paused: nothing is written for it until its annotation sluice/paused is removed"
RateLimitPolicy shop/p enforced: "False Unknown: RateLimitPolicy waiting for the following components to sync: [Limitador WasmPlugin (shop/gw)]; Limitador kuadrant-system/limitador is paused: nothing is written for it until its annotation sluice/paused is removed"
---
# Under a paused Kuadrant no policy is acted on
Kuadrant kuadrant-system/kuadrant status.conditions:
  Ready: "True Ready: Kuadrant is ready"
  Paused: "True Paused: Kuadrant kuadrant-system/kuadrant is paused: nothing is written for it until its annotation sluice/paused is removed"
Limitador kuadrant-system/limitador status.conditions:
  Ready: "True Ready: Limitador is ready"
---
# All catches up
Deployment kuadrant-system/limitador-limitador spec.replicas: 2
Kuadrant kuadrant-system/kuadrant status.conditions:
  Ready: "True Ready: Kuadrant is ready"
Limitador kuadrant-system/limitador limits:
  - 'shop/a: 2 in 1 s if descriptors[0]["limit.second__c56be7c6"] == "1"'
RateLimitPolicy shop/p enforced: "True Enforced: RateLimitPolicy has been partially enforced: each of the 2 pods of Limitador kuadrant-system/limitador counts alone, so up to 2 times a limit can pass. Give it Redis as its storage"
WasmPlugin shop/kuadrant-gw actionSets:
  - on: a.com && request.url_path.startsWith('/')
    count:
      - shop/a limit.second__c56be7c6
  - on: a.com
    count:
      - shop/a limit.second__c56be7c6
  - on: "*"
    count:
      - shop/a limit.second__c56be7c6
