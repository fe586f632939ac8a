about: A listener that admits only its own namespace, and one that admits all
base: true
show: [WasmPlugin.actionSets, RateLimitPolicy.enforced]
put:
  Gateway shop/gw:
    spec:
      gatewayClassName: istio
      listeners:
        - { name: staff, hostname: staff.com, port: 80 }
        - { name: open, hostname: "*.apps.com", port: 80, allowedRoutes: { namespaces: { from: All } } }
        - { name: grpc, port: 80, hostname: grpc.com, allowedRoutes: { namespaces: { from: All }, kinds: [{ kind: GRPCRoute }] } }
        - { name: tcp, port: 81, protocol: TCP, allowedRoutes: { namespaces: { from: All } } }
  HTTPRoute shop/site: { spec: { parentRefs: [{ name: gw }], hostnames: [staff.com, a.apps.com] } }
  RateLimitPolicy shop/site: { spec: { targetRef: HTTPRoute site, limits: { l: { rates: [{ limit: 1, window: 1s }] } } } }
---
about: A route that no listener admits takes no limits, and its OIDCPolicy freezes nothing
put:
  HTTPRoute other/a:
    spec: { parentRefs: [{ namespace: shop, name: gw }], hostnames: [staff.com, grpc.com], rules: [{ matches: [{ path: { value: /pay } }] }] }
  RateLimitPolicy other/a: { spec: { targetRef: HTTPRoute a, limits: { l: { rates: [{ limit: 9, window: 1s }] } } } }
  OIDCPolicy other/a: { spec: { targetRef: HTTPRoute a } }
---
about: A bad regular expression costs its own match only
delete: [OIDCPolicy other/a]
put:
  HTTPRoute other/a:
    spec:
      parentRefs: [{ namespace: shop, name: gw }]
      hostnames: [a.apps.com]
      rules: [{ matches: [{ path: { value: /pay } }, { headers: [{ type: RegularExpression, name: a, value: "(" }] }] }]
---
about: A pattern that Envoy takes and the module cannot is told to both policies
put:
  HTTPRoute other/a:
    spec:
      parentRefs: [{ namespace: shop, name: gw }]
      hostnames: [a.apps.com]
      rules: [{ matches: [{ path: { value: /pay } }, { headers: [{ type: RegularExpression, name: a, value: \C }] }] }]
---
about: Istio serves no rule of a route with a filter that it lacks
put:
  HTTPRoute other/a:
    spec:
      parentRefs: [{ namespace: shop, name: gw }]
      hostnames: [a.apps.com]
      rules: [{ matches: [{ path: { value: /pay } }] }, { filters: [{ type: ExtensionRef }] }]
---
about: A gateway that is not programmed enforces nothing
delete: [HTTPRoute other/a, RateLimitPolicy other/a]
patch:
  Gateway shop/gw: { status: { conditions: [{ type: Programmed, status: "False", message: no Service }] } }
