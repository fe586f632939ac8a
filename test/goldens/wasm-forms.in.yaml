about: Without settings, a WasmPlugin
base: true
settings: { RELATED_IMAGE_WASMSHIM: registry.redhat.io/shim:1 }
show:
  [
    WasmPlugin.metadata.labels,
    WasmPlugin.spec.url,
    WasmPlugin.spec.imagePullSecret,
    WasmPlugin.spec.phase,
    EnvoyFilter.module,
    RateLimitPolicy.enforced,
  ]
put:
  HTTPRoute shop/a: { spec: { parentRefs: [{ name: gw }] } }
  RateLimitPolicy shop/p: { spec: { targetRef: Gateway gw, limits: { l: {} } } }
---
about: A URL and a hash move it to an EnvoyFilter
settings:
  {
    SLUICE_WASM_URL: "https://files.example/shim.wasm",
    SLUICE_WASM_SHA256: abababababababababababababababababababababababababababababababab,
  }
---
about: Without them it keeps that form, while a new gateway gets a WasmPlugin
settings: {}
put:
  Gateway shop/new: { spec: { gatewayClassName: istio, listeners: [{ name: http, port: 80 }] } }
  HTTPRoute shop/a: { spec: { parentRefs: [{ name: gw }, { name: new }], hostnames: [a.com] } }
  RateLimitPolicy shop/p: { spec: { targetRef: HTTPRoute a, limits: { l: {} } } }
---
about: Someone else's object of the same name is left alone, and so is the old form
settings: { SLUICE_WASM_FORM: WasmPlugin }
put:
  WasmPlugin shop/kuadrant-gw: { spec: { url: theirs } }
---
about: Once the name is free, the gateway moves
delete: [WasmPlugin shop/kuadrant-gw]
