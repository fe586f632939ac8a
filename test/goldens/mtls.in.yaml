about: mTLS does nothing until a policy takes effect
base: true
show:
  [
    PeerAuthentication,
    Deployment.sidecar,
    Kuadrant.status.mtlsLimitador,
    EnvoyFilter.transport,
    WasmPlugin.spec.pluginConfig.observability,
    WasmPlugin.spec.pluginConfig.services,
  ]
put:
  Kuadrant kuadrant-system/kuadrant: { spec: { mtls: { enable: true } } }
  HTTPRoute shop/a: { spec: { parentRefs: [{ name: gw }] } }
---
about: With a policy
put:
  RateLimitPolicy shop/p: { spec: { targetRef: Gateway gw, limits: { l: {} } } }
---
about: Off for Limitador, with logging, tracing and other service settings
settings: { RATELIMIT_SERVICE_TIMEOUT: 1s, RATELIMIT_SERVICE_FAILURE_MODE: deny }
put:
  Kuadrant kuadrant-system/kuadrant:
    spec:
      mtls: { enable: true, limitador: false }
      observability:
        dataPlane: { defaultLevels: [{ warn: "true" }, { info: "false" }], httpHeaderIdentifier: x-request-id }
        tracing: { defaultEndpoint: "rpc://traces" }
