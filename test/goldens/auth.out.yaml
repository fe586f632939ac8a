# A gateway's keys, and a rule that has its own
AuthConfig kuadrant-system/909a05fa rules: httproute.gateway.networking.k8s.io:shop/a#admin {"authorization":{"staff":{"priority":0,"metrics":false,"patternMatching":{"patterns":[{"any":[{"patternRef":"staff"}]}]}}},"response":{"success":{"dynamicMetadata":{"identity":{"priority":0,"metrics":false,"json":{"properties":{"user":{"expression":"auth.identity.name"}}}}}}},"patterns":{"staff":[{"selector":"auth.identity.team","operator":"eq","value":"staff"}]},"authentication":{"key":{"priority":0,"metrics":false,"apiKey":{"selector":{"matchLabels":{"group":"users"}},"allNamespaces":false}}}}
AuthConfig kuadrant-system/b551bfcc rules: httproute.gateway.networking.k8s.io:shop/a#rule-2 {"authentication":{"key":{"priority":0,"metrics":false,"apiKey":{"selector":{"matchLabels":{"group":"users"}},"allNamespaces":false}}}}
AuthPolicy shop/admin verdict:
  - "True Enforced: AuthPolicy has been successfully enforced"
AuthPolicy shop/gw verdict:
  - "True Enforced: AuthPolicy has been successfully enforced"
EnvoyFilter shop/kuadrant-auth-gw exists: true
WasmPlugin shop/kuadrant-gw actionSets:
  - on: a.com && (request.url_path == '/admin' || request.url_path.startsWith('/admin/')) && metadata.filter_metadata.sluice.route in [null, 'admin.', 'shop.a.0.']
    count:
      - auth-service 909a05fa shop/admin shop/gw if request.method != 'OPTIONS'
  - on: a.com && request.url_path.startsWith('/')
    count:
      - auth-service b551bfcc shop/gw
  - on: a.com
    count:
      - denied for shop/admin
  - on: "*"
    count:
      - auth-service b551bfcc shop/gw
---
# A limit goes before auth though its text has auth. in it, and token limits go after
EnvoyFilter shop/kuadrant-ratelimiting-gw exists: true
RateLimitPolicy shop/l verdict:
  - "True Enforced: RateLimitPolicy has been successfully enforced"
WasmPlugin shop/kuadrant-gw actionSets:
  - on: a.com && (request.url_path == '/admin' || request.url_path.startsWith('/admin/')) && metadata.filter_metadata.sluice.route in [null, 'admin.', 'shop.a.0.']
    count:
      - shop/a limit.l__ce94085e if request.host != 'auth.a.com'
      - auth-service 909a05fa shop/admin shop/gw if request.method != 'OPTIONS'
      - shop/a tokenlimit.t__67ba5143 by ratelimit.hits_addend
      - shop/a tokenlimit.t__67ba5143 by ratelimit.hits_addend
  - on: a.com && request.url_path.startsWith('/')
    count:
      - shop/a limit.l__ce94085e if request.host != 'auth.a.com'
      - auth-service b551bfcc shop/gw
  - on: a.com
    count:
      - denied for shop/admin
  - on: "*"
    count:
      - auth-service b551bfcc shop/gw
---
# A limit that reads auth goes after it, however it is spelt
WasmPlugin shop/kuadrant-gw actionSets:
  - on: a.com && (request.url_path == '/admin' || request.url_path.startsWith('/admin/')) && metadata.filter_metadata.sluice.route in [null, 'admin.', 'shop.a.0.']
    count:
      - auth-service 909a05fa shop/admin shop/gw if request.method != 'OPTIONS'
      - shop/a limit.l__ce94085e by auth['identity'].user if auth != null && 'identity' in auth && auth['identity'] != null && 'user' in auth['identity'] && auth['identity'].user != null
  - on: a.com && request.url_path.startsWith('/')
    count:
      - auth-service b551bfcc shop/gw
      - shop/a limit.l__ce94085e by auth['identity'].user if auth != null && 'identity' in auth && auth['identity'] != null && 'user' in auth['identity'] && auth['identity'].user != null
  - on: a.com
    count:
      - denied for shop/admin
  - on: "*"
    count:
      - auth-service b551bfcc shop/gw
---
# A limit says so if no rule exports what it reads
RateLimitPolicy shop/l verdict:
  - "True Enforced: RateLimitPolicy has been successfully enforced"
  - "False AuthNotExported: the limit l counts nothing: no AuthPolicy on its rules has a success filter named user"
WasmPlugin shop/kuadrant-gw actionSets:
  - on: a.com && (request.url_path == '/admin' || request.url_path.startsWith('/admin/')) && metadata.filter_metadata.sluice.route in [null, 'admin.', 'shop.a.0.']
    count:
      - auth-service 909a05fa shop/admin shop/gw if request.method != 'OPTIONS'
      - shop/a limit.l__ce94085e by auth.user if auth != null && 'user' in auth && auth.user != null
  - on: a.com && request.url_path.startsWith('/')
    count:
      - auth-service b551bfcc shop/gw
      - shop/a limit.l__ce94085e by auth.user if auth != null && 'user' in auth && auth.user != null
  - on: a.com
    count:
      - denied for shop/admin
  - on: "*"
    count:
      - auth-service b551bfcc shop/gw
---
# A when that waits for the response is bad. The stored one stays, and the rules are updated
AuthConfig kuadrant-system/909a05fa rules: httproute.gateway.networking.k8s.io:shop/a#admin {"authorization":{"staff":{"priority":0,"metrics":false,"patternMatching":{"patterns":[{"any":[{"patternRef":"staff"}]}]}}},"response":{"success":{"dynamicMetadata":{"identity":{"priority":0,"metrics":false,"json":{"properties":{"user":{"expression":"auth.identity.name"}}}}}}},"patterns":{"staff":[{"selector":"auth.identity.team","operator":"eq","value":"owners"}]},"authentication":{"key":{"priority":0,"metrics":false,"apiKey":{"selector":{"matchLabels":{"group":"users"}},"allNamespaces":false}}}}
AuthPolicy shop/admin verdict:
  - "False InvalidCelExpression: validation issues: [AuthPolicy shop/admin spec.when[0].predicate: responseBodyJSON cannot be used: a request is checked before there is a response]"
AuthPolicy shop/gw verdict:
  - "False InvalidCelExpression: validation issues: [AuthPolicy shop/admin spec.when[0].predicate: responseBodyJSON cannot be used: a request is checked before there is a response]"
EnvoyFilter shop/kuadrant-ratelimiting-gw exists: null
RateLimitPolicy shop/l verdict: null
WasmPlugin shop/kuadrant-gw actionSets:
  - on: a.com && (request.url_path == '/admin' || request.url_path.startsWith('/admin/')) && metadata.filter_metadata.sluice.route in [null, 'admin.', 'shop.a.0.']
    count:
      - auth-service 909a05fa shop/admin shop/gw if request.method != 'OPTIONS'
  - on: a.com && request.url_path.startsWith('/')
    count:
      - auth-service b551bfcc shop/gw
  - on: a.com
    count:
      - denied for shop/admin
  - on: "*"
    count:
      - auth-service b551bfcc shop/gw
---
# The stored when goes once the action has other sources
AuthConfig kuadrant-system/909a05fa rules: httproute.gateway.networking.k8s.io:shop/a#admin {"authorization":{"staff":{"priority":0,"metrics":false,"patternMatching":{"patterns":[{"any":[{"patternRef":"staff"}]}]}}},"response":{"success":{"dynamicMetadata":{"identity":{"priority":0,"metrics":false,"json":{"properties":{"user":{"expression":"auth.identity.name"}}}}}}},"patterns":{"staff":[{"selector":"auth.identity.team","operator":"eq","value":"owners"}]}}
AuthConfig kuadrant-system/b551bfcc rules: null
AuthPolicy shop/gw verdict: null
WasmPlugin shop/kuadrant-gw actionSets:
  - on: a.com && (request.url_path == '/admin' || request.url_path.startsWith('/admin/')) && metadata.filter_metadata.sluice.route in [null, 'admin.', 'shop.a.0.']
    count:
      - auth-service 909a05fa shop/admin
  - on: a.com && request.url_path.startsWith('/') && metadata.filter_metadata.sluice.route in [null, 'shop.a.1.']
    count: []
  - on: a.com
    count:
      - denied for shop/admin
---
# A patternRef that names no pattern leaves the AuthConfig as it is
AuthPolicy shop/admin verdict:
  - 'False Unknown: HTTPRoute shop/a keeps its last good auth rules: AuthPolicy shop/admin spec.rules.authorization.staff.patternMatching.patterns[0].any[0].patternRef: no pattern is named "staff"'
WasmPlugin shop/kuadrant-gw actionSets:
  - on: a.com && (request.url_path == '/admin' || request.url_path.startsWith('/admin/'))
    count:
      - auth-service 909a05fa shop/admin
  - on: a.com && request.url_path.startsWith('/') && metadata.filter_metadata.sluice.route in [null, 'shop.a.1.']
    count: []
  - on: a.com
    count:
      - denied for shop/admin
---
# So does a condition that says nothing, and a rule that has no AuthConfig yet denies
AuthPolicy shop/admin verdict:
  - "False Invalid: AuthPolicy shop/admin is invalid: spec.rules.authorization.x.patternMatching.patterns[0].all[0]: needs a patternRef, a predicate, an operator, or items under all or any"
WasmPlugin shop/kuadrant-gw actionSets:
  - on: a.com && (request.url_path == '/admin' || request.url_path.startsWith('/admin/'))
    count:
      - auth-service 909a05fa shop/admin
  - on: a.com && request.url_path.startsWith('/')
    count:
      - denied for shop/admin
  - on: a.com
    count:
      - denied for shop/admin
---
# An invalid policy holds nothing up where it cannot win
AuthConfig kuadrant-system/909a05fa rules: httproute.gateway.networking.k8s.io:shop/a#admin {"authentication":{"sso":{"priority":0,"metrics":false,"jwt":{"issuerUrl":"https://sso"}}}}
AuthConfig kuadrant-system/b551bfcc rules: httproute.gateway.networking.k8s.io:shop/a#rule-2 {"authentication":{"sso":{"priority":0,"metrics":false,"jwt":{"issuerUrl":"https://sso"}}}}
AuthPolicy shop/gw verdict:
  - "True Enforced: AuthPolicy has been successfully enforced"
WasmPlugin shop/kuadrant-gw actionSets:
  - on: a.com && (request.url_path == '/admin' || request.url_path.startsWith('/admin/'))
    count:
      - auth-service 909a05fa shop/gw
  - on: a.com && request.url_path.startsWith('/')
    count:
      - auth-service b551bfcc shop/gw
  - on: a.com
    count:
      - auth-service 909a05fa shop/gw
  - on: "*"
    count:
      - auth-service 909a05fa shop/gw
---
# A GRPCRoute of the same name gets another AuthConfig, and the HTTP rule keeps its own
AuthConfig kuadrant-system/6488d514 rules: grpcroute.gateway.networking.k8s.io:shop/a#admin {"authentication":{"sso":{"priority":0,"metrics":false,"jwt":{"issuerUrl":"https://sso"}}}}
AuthPolicy shop/admin verdict: null
WasmPlugin shop/kuadrant-gw actionSets:
  - on: rpc.a.com && request.url_path.startsWith('/')
    count:
      - auth-service 6488d514 shop/gw
  - on: a.com && (request.url_path == '/admin' || request.url_path.startsWith('/admin/'))
    count:
      - auth-service 909a05fa shop/gw
  - on: a.com && request.url_path.startsWith('/')
    count:
      - auth-service b551bfcc shop/gw
  - on: rpc.a.com
    count:
      - auth-service 6488d514 shop/gw
  - on: a.com
    count:
      - auth-service 909a05fa shop/gw
  - on: "*"
    count:
      - auth-service 6488d514 shop/gw
---
# The gateway's overrides displace a policy that Sluice does not serve, and reach new rules
AuthConfig kuadrant-system/31d3f360 rules: httproute.gateway.networking.k8s.io:shop/b#rule-1 {"authentication":{"sso":{"priority":0,"metrics":false,"jwt":{"issuerUrl":"https://sso"}}}}
WasmPlugin shop/kuadrant-gw actionSets:
  - on: rpc.a.com && request.url_path.startsWith('/')
    count:
      - auth-service 6488d514 shop/gw
  - on: a.com && (request.url_path == '/staff' || request.url_path.startsWith('/staff/'))
    count:
      - auth-service 909a05fa shop/gw
  - on: a.com && request.url_path.startsWith('/')
    count:
      - auth-service b551bfcc shop/gw
  - on: b.com && request.url_path.startsWith('/')
    count:
      - auth-service 31d3f360 shop/gw
  - on: rpc.a.com
    count:
      - auth-service 6488d514 shop/gw
  - on: a.com
    count:
      - auth-service 909a05fa shop/gw
  - on: b.com
    count:
      - auth-service 31d3f360 shop/gw
  - on: "*"
    count:
      - auth-service 6488d514 shop/gw
---
# Without its class a gateway keeps its auth
AuthPolicy shop/gw verdict:
  - "False GatewayFrozen: Gateway shop/gw is frozen: its class does not exist, and its routes would lose their authentication"
---
# So it does without a Kuadrant
AuthPolicy shop/gw verdict:
  - "False MissingResource: kuadrant is not installed, please create resource"
---
# Everything goes with the last policy
AuthConfig kuadrant-system/31d3f360 rules: null
AuthConfig kuadrant-system/6488d514 rules: null
AuthConfig kuadrant-system/909a05fa rules: null
AuthConfig kuadrant-system/b551bfcc rules: null
AuthPolicy shop/gw verdict: null
EnvoyFilter shop/kuadrant-auth-gw exists: null
WasmPlugin shop/kuadrant-gw actionSets: null
