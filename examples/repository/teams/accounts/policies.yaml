apiVersion: kuadrant.io/v1
kind: AuthPolicy
metadata: { name: profiles, namespace: accounts }
spec:
  targetRef: { group: gateway.networking.k8s.io, kind: HTTPRoute, name: profiles }
  rules:
    authentication:
      key:
        apiKey: { selector: { matchLabels: { app: profiles } } }
---
apiVersion: kuadrant.io/v1
kind: RateLimitPolicy
metadata: { name: sign-up, namespace: accounts }
spec:
  targetRef: { group: gateway.networking.k8s.io, kind: HTTPRoute, name: sign-up }
  limits:
    sign-ups:
      counters: [{ expression: source.remote_address }]
      rates: [{ limit: 3, window: 1h }]
