about: Two routes with a policy each
base: true
show: [WasmPlugin.actionSets, Limitador.limits, RateLimitPolicy.status.conditions]
put:
  HTTPRoute shop/a: { spec: { parentRefs: [{ name: gw }], hostnames: [a.com] } }
  HTTPRoute shop/b: { spec: { parentRefs: [{ name: gw }], hostnames: [b.com] } }
  RateLimitPolicy shop/a: { spec: { targetRef: HTTPRoute a, limits: { l: { rates: [{ limit: 1, window: 1s }] } } } }
  RateLimitPolicy shop/b: { spec: { targetRef: HTTPRoute b, limits: { l: { rates: [{ limit: 2, window: 1s }] } } } }
---
about: A bad predicate keeps its route's last good limits, and the other route goes on
put:
  RateLimitPolicy shop/a:
    spec:
      {
        targetRef: HTTPRoute a,
        limits: { renamed: { when: [{ predicate: auth.identity.admin }], rates: [{ limit: 9, window: 1s }] } },
      }
  RateLimitPolicy shop/b: { spec: { targetRef: HTTPRoute b, limits: { l: { rates: [{ limit: 3, window: 1s }] } } } }
---
about: So does a counter that does not parse
put:
  RateLimitPolicy shop/a:
    spec:
      {
        targetRef: HTTPRoute a,
        limits: { per user: { counters: [{ expression: "request.headers[" }], rates: [{ limit: 9, window: 1s }] } },
      }
---
about: And a policy that fails its schema
put:
  RateLimitPolicy shop/a: { spec: { targetRef: HTTPRoute a, limits: { l: { rates: [{ limit: 9, window: 1d }] } } } }
---
about: And a route that fails its schema, while a new route is served
put:
  RateLimitPolicy shop/a: { spec: { targetRef: HTTPRoute a, limits: { l: { rates: [{ limit: 9, window: 1s }] } } } }
  HTTPRoute shop/a: { spec: { parentRefs: [{ name: gw }], hostnames: a.com } }
  HTTPRoute shop/b: { spec: { parentRefs: [{ name: gw }], hostnames: [b.com, www.b.com] } }
---
about: A gateway that fails its schema keeps everything
put:
  HTTPRoute shop/a: { spec: { parentRefs: [{ name: gw }], hostnames: [a.com] } }
  Gateway shop/gw: { spec: { gatewayClassName: istio, listeners: [{ name: http, port: eighty }] } }
---
about: Mended, the edit takes effect
put:
  Gateway shop/gw: { spec: { gatewayClassName: istio, listeners: [{ name: http, port: 80 }] } }
---
about: With nothing good to keep, bad CEL gives limits but no action set
delete: [RateLimitPolicy shop/a, RateLimitPolicy shop/b]
put:
  RateLimitPolicy shop/c:
    spec: { targetRef: HTTPRoute a, when: [{ predicate: "1 +" }], limits: { l: { rates: [{ limit: 4, window: 1s }] } } }
