# Token limits merge apart from request limits, and go first
Limitador kuadrant-system/limitador limits:
  - 'shop/chat: 1 in 1 s if descriptors[0]["limit.l__9fa3d589"] == "1"'
  - 'shop/chat: 500 in 3600 s if descriptors[0]["tokenlimit.l__9fa3d589"] == "1" by descriptors[0]["source.address"]'
RateLimitPolicy shop/p enforced: "True Enforced: RateLimitPolicy has been successfully enforced"
TokenRateLimitPolicy shop/base enforced: "False Overridden: TokenRateLimitPolicy is overridden by [shop/p]"
TokenRateLimitPolicy shop/p enforced: "True Enforced: TokenRateLimitPolicy has been successfully enforced"
WasmPlugin shop/kuadrant-gw actionSets:
  - on: chat.com && request.url_path.startsWith('/')
    count:
      - shop/chat limit.l__9fa3d589
      - shop/chat tokenlimit.l__9fa3d589 by source.address by ratelimit.hits_addend
      - shop/chat tokenlimit.l__9fa3d589 by source.address by ratelimit.hits_addend
  - on: chat.com
    count:
      - shop/chat limit.l__9fa3d589
  - on: "*"
    count:
      - shop/chat limit.l__9fa3d589
---
# A bad edit keeps the last good token limits, and request limits go on
Limitador kuadrant-system/limitador limits:
  - 'shop/chat: 2 in 1 s if descriptors[0]["limit.renamed__33f35a97"] == "1"'
  - 'shop/chat: 500 in 3600 s if descriptors[0]["tokenlimit.l__9fa3d589"] == "1" by descriptors[0]["source.address"]'
TokenRateLimitPolicy shop/p enforced: "False InvalidCelExpression: validation issues: [TokenRateLimitPolicy shop/p spec.limits.new.when[0].predicate: Unexpected token: EOF at character 5]"
WasmPlugin shop/kuadrant-gw actionSets:
  - on: chat.com && request.url_path.startsWith('/')
    count:
      - shop/chat limit.renamed__33f35a97
      - shop/chat tokenlimit.l__9fa3d589 by source.address by ratelimit.hits_addend
      - shop/chat tokenlimit.l__9fa3d589 by source.address by ratelimit.hits_addend
  - on: chat.com
    count:
      - shop/chat limit.renamed__33f35a97
  - on: "*"
    count:
      - shop/chat limit.renamed__33f35a97
---
# So does a policy that fails its schema
TokenRateLimitPolicy shop/base enforced: "False Unknown: HTTPRoute shop/chat keeps its last good limits: TokenRateLimitPolicy shop/p is invalid: spec.targetRef: Invalid targetRef.kind. The only supported values are 'HTTPRoute' and 'Gateway'"
TokenRateLimitPolicy shop/p enforced: null
WasmPlugin shop/kuadrant-gw actionSets:
  - on: chat.com && request.url_path.startsWith('/')
    count:
      - shop/chat limit.renamed__33f35a97
      - shop/chat tokenlimit.l__9fa3d589 by source.address by ratelimit.hits_addend
      - shop/chat tokenlimit.l__9fa3d589 by source.address by ratelimit.hits_addend
  - on: chat.com
    count:
      - shop/chat limit.renamed__33f35a97
      - shop/chat tokenlimit.l__9fa3d589 by source.address by ratelimit.hits_addend
      - shop/chat tokenlimit.l__9fa3d589 by source.address by ratelimit.hits_addend
  - on: "*"
    count:
      - shop/chat limit.renamed__33f35a97
      - shop/chat tokenlimit.l__9fa3d589 by source.address by ratelimit.hits_addend
      - shop/chat tokenlimit.l__9fa3d589 by source.address by ratelimit.hits_addend
---
# Without it, the gateway's policy counts
Limitador kuadrant-system/limitador limits:
  - 'shop/chat: 2 in 1 s if descriptors[0]["limit.renamed__33f35a97"] == "1"'
  - 'shop/chat: 9 in 3600 s if descriptors[0]["tokenlimit.all__7d18061d"] == "1"'
TokenRateLimitPolicy shop/base enforced: "True Enforced: TokenRateLimitPolicy has been successfully enforced"
WasmPlugin shop/kuadrant-gw actionSets:
  - on: chat.com && request.url_path.startsWith('/')
    count:
      - shop/chat limit.renamed__33f35a97
      - shop/chat tokenlimit.all__7d18061d by ratelimit.hits_addend
      - shop/chat tokenlimit.all__7d18061d by ratelimit.hits_addend
  - on: chat.com
    count:
      - shop/chat limit.renamed__33f35a97
      - shop/chat tokenlimit.all__7d18061d by ratelimit.hits_addend
      - shop/chat tokenlimit.all__7d18061d by ratelimit.hits_addend
  - on: "*"
    count:
      - shop/chat limit.renamed__33f35a97
      - shop/chat tokenlimit.all__7d18061d by ratelimit.hits_addend
      - shop/chat tokenlimit.all__7d18061d by ratelimit.hits_addend
