about: Token limits merge apart from request limits, and go first
base: true
show: [WasmPlugin.actionSets, Limitador.limits, RateLimitPolicy.enforced, TokenRateLimitPolicy.enforced]
put:
  HTTPRoute shop/chat: { spec: { parentRefs: [{ name: gw }], hostnames: [chat.com] } }
  RateLimitPolicy shop/p: { spec: { targetRef: Gateway gw, overrides: { limits: { l: { rates: [{ limit: 1, window: 1s }] } } } } }
  TokenRateLimitPolicy shop/base: { spec: { targetRef: Gateway gw, limits: { all: { rates: [{ limit: 9, window: 1h }] } } } }
  TokenRateLimitPolicy shop/p:
    spec:
      targetRef: HTTPRoute chat
      limits: { l: { rates: [{ limit: 500, window: 1h }], counters: [{ expression: source.address }] } }
---
about: A bad edit keeps the last good token limits, and request limits go on
put:
  RateLimitPolicy shop/p: { spec: { targetRef: Gateway gw, limits: { renamed: { rates: [{ limit: 2, window: 1s }] } } } }
  TokenRateLimitPolicy shop/p:
    { spec: { targetRef: HTTPRoute chat, limits: { new: { rates: [{ limit: 1, window: 1h }], when: [{ predicate: "a ==" }] } } } }
---
about: So does a policy that fails its schema
put:
  TokenRateLimitPolicy shop/p: { spec: { targetRef: GRPCRoute chat, limits: { l: {} } } }
---
about: Without it, the gateway's policy counts
delete: [TokenRateLimitPolicy shop/p]
