about: Hostnames narrow to the listener, and a parentRef's port or kind can exclude it
base: true
show: [WasmPlugin.actionSets, RateLimitPolicy.status.conditions, HTTPRoute.affected]
put:
  Gateway shop/gw:
    spec:
      {
        gatewayClassName: istio,
        listeners: [{ name: exact, port: 80, hostname: x.a.com }, { name: wild, port: 443, hostname: "*.b.com" }],
      }
  HTTPRoute shop/both:
    { spec: { parentRefs: [{ name: gw }, { name: gw, sectionName: exact }], hostnames: ["*.com", y.z.b.com, b.com] } }
  HTTPRoute shop/port: { spec: { parentRefs: [{ name: gw, port: 443 }] } }
  HTTPRoute shop/mesh: { spec: { parentRefs: [{ group: "", kind: Service, name: gw }], rules: [{ name: named }] } }
  RateLimitPolicy shop/all: { spec: { targetRef: Gateway gw, limits: { l: {} } } }
  RateLimitPolicy shop/mesh: { spec: { targetRef: HTTPRoute mesh, limits: { l: {} } } }
  RateLimitPolicy shop/numbered: { spec: { targetRef: HTTPRoute mesh#rule-1, limits: { l: {} } } }
---
about: A route that the gateway refuses gets no action sets
patch:
  HTTPRoute shop/port:
    status:
      parents:
        - controllerName: istio.io/gateway-controller
          parentRef: { name: gw, port: 443 }
          conditions: [{ type: Accepted, status: "False", reason: NotAllowedByListeners }]
---
about: A route forgets a gateway that is gone
delete: [Gateway shop/gw]
