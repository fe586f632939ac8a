about: A class that is not Istio's gets limits but no filters
base: true
show: [WasmPlugin.exists, EnvoyFilter.exists, Limitador.limits, RateLimitPolicy.enforced]
put:
  GatewayClass istio: { spec: { controllerName: example.com/mesh } }
  HTTPRoute shop/a:
    spec: { parentRefs: [{ name: gw }] }
    status:
      {
        parents:
          [
            {
              controllerName: example.com/mesh,
              parentRef: { name: gw },
              conditions: [{ type: Accepted, status: "True" }],
            },
          ],
      }
  RateLimitPolicy shop/p: { spec: { targetRef: Gateway gw, limits: { l: { rates: [{ limit: 1, window: 1s }] } } } }
---
about: Unless a setting names it
settings: { ISTIO_GATEWAY_CONTROLLER_NAMES: "other, example.com/mesh" }
---
about: Without its class a gateway is on no path
delete: [GatewayClass istio]
