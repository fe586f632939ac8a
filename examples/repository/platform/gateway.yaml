# The platform team owns the gateway, and a limit for each client address that every route gets.
apiVersion: v1
kind: Namespace
metadata: { name: platform }
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: { name: public, namespace: platform }
spec:
  gatewayClassName: istio
  listeners:
    - name: https
      hostname: "*.example.net"
      port: 443
      protocol: HTTPS
      tls: { certificateRefs: [{ name: example-net }] }
      allowedRoutes: { namespaces: { from: All } }
---
apiVersion: kuadrant.io/v1
kind: RateLimitPolicy
metadata: { name: per-address, namespace: platform }
spec:
  targetRef: { group: gateway.networking.k8s.io, kind: Gateway, name: public }
  defaults:
    strategy: merge
    limits:
      per-address:
        counters: [{ expression: source.remote_address }]
        rates: [{ limit: 300, window: 1m }]
