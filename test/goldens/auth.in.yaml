about: A gateway's keys, and a rule that has its own
base: true
show: [WasmPlugin.actionSets, AuthConfig.rules, EnvoyFilter.exists, AuthPolicy.verdict, RateLimitPolicy.verdict]
put:
  HTTPRoute shop/a:
    spec: { parentRefs: [{ name: gw }], hostnames: [a.com], rules: [{ name: admin, matches: [{ path: { value: /admin } }] }, {}] }
  AuthPolicy shop/gw:
    spec:
      targetRef: Gateway gw
      defaults: { strategy: merge, rules: { authentication: { key: { apiKey: { selector: { matchLabels: { group: users } } } } } } }
  AuthPolicy shop/admin:
    spec:
      targetRef: HTTPRoute a#admin
      when: [{ predicate: "request.method != 'OPTIONS'" }]
      patterns: { staff: { allOf: [{ selector: auth.identity.team, operator: eq, value: staff }] } }
      rules:
        authorization: { staff: { patternMatching: { patterns: [{ any: [{ patternRef: staff }] }] } } }
        response: { success: { filters: { identity: { json: { properties: { user: { expression: auth.identity.name } } } } } } }
---
about: A limit goes before auth though its text has auth. in it, and token limits go after
put:
  RateLimitPolicy shop/l:
    spec: { targetRef: HTTPRoute a, limits: { l: { when: [{ predicate: "request.host != 'auth.a.com'" }] } } }
  TokenRateLimitPolicy shop/t: { spec: { targetRef: HTTPRoute a#admin, limits: { t: {} } } }
---
about: A limit that reads auth goes after it, however it is spelt
delete: [TokenRateLimitPolicy shop/t]
put:
  RateLimitPolicy shop/l: { spec: { targetRef: HTTPRoute a, limits: { l: { counters: [{ expression: "auth['identity'].user" }] } } } }
---
about: A limit says so if no rule exports what it reads
put:
  RateLimitPolicy shop/l: { spec: { targetRef: HTTPRoute a, limits: { l: { counters: [{ expression: auth.user }] } } } }
---
about: A when that waits for the response is bad. The stored one stays, and the rules are updated
delete: [RateLimitPolicy shop/l]
patch:
  AuthPolicy shop/admin:
    spec:
      when: [{ predicate: "responseBodyJSON('/public') != true" }]
      patterns: { staff: { allOf: [{ selector: auth.identity.team, operator: eq, value: owners }] } }
---
about: The stored when goes once the action has other sources
delete: [AuthPolicy shop/gw]
---
about: A patternRef that names no pattern leaves the AuthConfig as it is
patch:
  AuthPolicy shop/admin: { spec: { when: null, patterns: null } }
---
about: So does a condition that says nothing, and a rule that has no AuthConfig yet denies
put:
  AuthPolicy shop/admin:
    spec: { targetRef: HTTPRoute a, rules: { authorization: { x: { patternMatching: { patterns: [{ all: [{ patternref: x }] }] } } } } }
---
about: An invalid policy holds nothing up where it cannot win
put:
  AuthPolicy shop/gw: { spec: { targetRef: Gateway gw, overrides: { rules: { authentication: { sso: { jwt: { issuerUrl: "https://sso" } } } } } } }
---
about: A GRPCRoute of the same name gets another AuthConfig, and the HTTP rule keeps its own
delete: [AuthPolicy shop/admin]
put:
  GRPCRoute shop/a: { spec: { parentRefs: [{ name: gw }], hostnames: [rpc.a.com], rules: [{ name: admin }] } }
---
about: The gateway's overrides displace a policy that Sluice does not serve, and reach new rules
put:
  OIDCPolicy shop/login: { spec: { targetRef: GRPCRoute a } }
  HTTPRoute shop/a:
    spec: { parentRefs: [{ name: gw }], hostnames: [a.com], rules: [{ name: admin, matches: [{ path: { value: /staff } }] }, {}] }
  HTTPRoute shop/b: { spec: { parentRefs: [{ name: gw }], hostnames: [b.com] } }
---
about: Without its class a gateway keeps its auth
delete: [OIDCPolicy shop/login, GatewayClass istio]
---
about: So it does without a Kuadrant
delete: [Kuadrant kuadrant-system/kuadrant]
---
about: Everything goes with the last policy
delete: [AuthPolicy shop/gw]
