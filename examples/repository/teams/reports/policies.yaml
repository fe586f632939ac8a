apiVersion: kuadrant.io/v1
kind: RateLimitPolicy
metadata: { name: tiers, namespace: reports }
spec:
  targetRef: { group: gateway.networking.k8s.io, kind: HTTPRoute, name: reports }
  limits:
    free:
      when: [{ predicate: "request.headers['x-tier'] == 'free'" }]
      counters: [{ expression: "request.headers['x-api-key']" }]
      rates: [{ limit: 10, window: 1m }]
---
# A daily quota on trial. It counts, and refuses nothing until the annotation is removed.
apiVersion: kuadrant.io/v1
kind: RateLimitPolicy
metadata:
  name: quota
  namespace: reports
  annotations: { sluice/mode: shadow }
spec:
  targetRef: { group: gateway.networking.k8s.io, kind: HTTPRoute, name: reports }
  overrides:
    strategy: merge
    limits:
      daily:
        counters: [{ expression: "request.headers['x-api-key']" }]
        rates: [{ limit: 1000, window: 24h }]
