about: Predicates, in the order in which Istio tries routes
base: true
show: [WasmPlugin.actionSets]
put:
  RateLimitPolicy shop/p: { spec: { targetRef: Gateway gw, limits: { l: {} } } }
  HTTPRoute shop/web:
    spec:
      parentRefs: [{ name: gw }]
      hostnames: [a.com]
      rules:
        - matches:
            - path: { type: RegularExpression, value: '/v\d+/.*' }
            - path: { value: /a }
            - { path: { value: /a }, queryParams: [{ name: q, value: "a b" }, { name: q, value: ignored }] }
            - { path: { value: /a }, queryParams: [{ type: RegularExpression, name: v, value: '^\d+$' }] }
            - { path: { value: /a }, headers: [{ type: RegularExpression, name: Tier, value: go.* }] }
            - { path: { value: /a }, headers: [{ name: X-A, value: "it's" }, { name: b, value: c }] }
            - { path: { value: /a }, method: GET }
            - path: { value: /longer }
            - path: { type: Exact, value: /x }
        - {}
  GRPCRoute shop/web:
    spec:
      parentRefs: [{ name: gw }]
      hostnames: [grpc.a.com]
      rules:
        - {}
        - matches:
            - method: { type: RegularExpression, method: Get.* }
            - method: { type: RegularExpression, service: shop.* }
            - method: { method: Get }
            - method: { service: shop.Toys }
            - method: { service: shop.Toys, method: List }
  HTTPRoute shop/wild: { spec: { parentRefs: [{ name: gw }], hostnames: ["*.a.com"] } }
  HTTPRoute shop/any: { spec: { parentRefs: [{ name: gw }] } }
