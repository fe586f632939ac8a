# A gateway's policy, and one on a rule
Limitador kuadrant-system/limitador limits:
  - 'shop/a: 2 in 1 s if descriptors[0]["limit.own__3c772522"] == "1"'
  - 'shop/a: 1 in 1 s if descriptors[0]["limit.top__19b3348d"] == "1"'
WasmPlugin shop/kuadrant-gw actionSets:
  - on: a.com && request.url_path == '/pay'
    count:
      - shop/a limit.top__19b3348d
  - on: a.com && request.url_path == '/own'
    count:
      - shop/a limit.own__3c772522
  - on: a.com
    count:
      - shop/a limit.top__19b3348d
  - on: "*"
    count:
      - shop/a limit.top__19b3348d
---
# One gets bad CEL and the other fails its schema, and nothing changes
{}
---
# Each keeps its limits through an inserted rule, a renamed listener and another hostname
WasmPlugin shop/kuadrant-gw actionSets:
  - on: b.com && request.url_path == '/new'
    count:
      - shop/a limit.top__19b3348d
  - on: b.com && request.url_path == '/pay'
    count:
      - shop/a limit.top__19b3348d
  - on: b.com && request.url_path == '/own'
    count:
      - shop/a limit.own__3c772522
  - on: b.com
    count:
      - shop/a limit.top__19b3348d
  - on: "*"
    count:
      - shop/a limit.top__19b3348d
---
# The last good limits of a deleted policy go
Limitador kuadrant-system/limitador limits:
  - 'shop/a: 2 in 1 s if descriptors[0]["limit.own__3c772522"] == "1"'
WasmPlugin shop/kuadrant-gw actionSets:
  - on: b.com && request.url_path == '/own'
    count:
      - shop/a limit.own__3c772522
