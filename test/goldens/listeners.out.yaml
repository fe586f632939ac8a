# A route on two ports needs no port predicate
RateLimitPolicy shop/p enforced: "True Enforced: RateLimitPolicy has been successfully enforced"
WasmPlugin shop/kuadrant-gw actionSets:
  - on: a.com && request.url_path.startsWith('/')
    count:
      - shop/a limit.l__9fa3d589
  - on: a.com && request.url_path.startsWith('/')
    count:
      - shop/a limit.l__9fa3d589
  - on: a.com
    count:
      - shop/a limit.l__9fa3d589
  - on: "*"
    count:
      - shop/a limit.l__9fa3d589
---
# Where a wildcard's route serves the hostname on one port, it is copied there
WasmPlugin shop/kuadrant-gw actionSets:
  - on: a.com && request.url_path.startsWith('/') && destination.port != 80
    count:
      - shop/a limit.l__9fa3d589
  - on: b.com && request.url_path.startsWith('/') && destination.port != 80
    count:
      - shop/a limit.l__9fa3d589
  - on: "* && request.url_path.startsWith('/') && destination.port != 443"
    count:
      - shop/redirect limit.l__9fa3d589
  - on: a.com && b.com && request.url_path.startsWith('/') && destination.port != 443
    count:
      - shop/redirect limit.l__9fa3d589
  - on: a.com
    count:
      - shop/a limit.l__9fa3d589
  - on: b.com
    count:
      - shop/a limit.l__9fa3d589
  - on: "*"
    count:
      - shop/redirect limit.l__9fa3d589
---
# A gateway that is deployed by hand listens on its Service's target ports
WasmPlugin shop/kuadrant-gw actionSets:
  - on: a.com && request.url_path.startsWith('/') && destination.port != 8080
    count:
      - shop/a limit.l__9fa3d589
  - on: b.com && request.url_path.startsWith('/') && destination.port != 8080
    count:
      - shop/a limit.l__9fa3d589
  - on: a.com
    count:
      - shop/a limit.l__9fa3d589
  - on: b.com
    count:
      - shop/a limit.l__9fa3d589
  - on: "*"
    count:
      - shop/a limit.l__9fa3d589
---
# A ListenerSet that the gateway does not allow brings no route
RateLimitPolicy shop/own enforced: "True Enforced: RateLimitPolicy has been successfully enforced"
RateLimitPolicy shop/p enforced: "False Overridden: RateLimitPolicy is overridden by [shop/own]"
WasmPlugin shop/kuadrant-gw actionSets:
  - on: a.com && request.url_path.startsWith('/')
    count:
      - shop/a limit.own__3c772522
  - on: a.com
    count:
      - shop/a limit.own__3c772522
---
# Once allowed, its routes get the gateway's policy, and not that of the gateway's listener of the same name
RateLimitPolicy shop/p enforced: "True Enforced: RateLimitPolicy has been partially enforced"
WasmPlugin shop/kuadrant-gw actionSets:
  - on: a.com && request.url_path.startsWith('/')
    count:
      - shop/a limit.own__3c772522
  - on: team.com && request.url_path.startsWith('/')
    count:
      - team/t limit.l__9fa3d589
  - on: a.com
    count:
      - shop/a limit.own__3c772522
  - on: team.com
    count:
      - team/t limit.l__9fa3d589
