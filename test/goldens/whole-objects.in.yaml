about: Everything that two policies on one route give
base: true
settings:
  {
    SLUICE_WASM_URL: "http://modules.example:8082/plugin.wasm",
    SLUICE_WASM_SHA256: abababababababababababababababababababababababababababababababab,
  }
show:
  [
    Limitador.spec.limits,
    EnvoyFilter.metadata,
    EnvoyFilter.spec,
    RateLimitPolicy.status,
    Gateway.status,
    HTTPRoute.status,
    ConfigMap.data.topology,
  ]
put:
  HTTPRoute shop/toys:
    spec:
      parentRefs: [{ name: gw }]
      hostnames: [api.example.com]
      rules:
        [
          { matches: [{ method: GET, path: { value: /toys } }] },
          { name: admin, matches: [{ path: { type: Exact, value: /admin } }] },
        ]
  RateLimitPolicy shop/base:
    spec:
      {
        targetRef: Gateway gw,
        defaults: { strategy: merge, limits: { global: { rates: [{ limit: 100, window: 1m }] } } },
      }
  RateLimitPolicy shop/toys:
    spec:
      targetRef: HTTPRoute toys#rule-1
      limits:
        a.b é:
          when: [{ predicate: "'x-user' in request.headers" }]
          counters: [{ expression: ' request.headers["x-user"] ' }]
          rates: [{ limit: -5, window: 1500ms }, { limit: 9223372036854775807, window: 1h30m }]
