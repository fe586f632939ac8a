# An API behind keys, with a limit for each user, a daily quota for each tier, and one rule that is open to all.
apiVersion: v1
kind: Namespace
metadata: { name: shop }
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: { name: api, namespace: shop }
spec:
  gatewayClassName: istio
  listeners: [{ name: http, port: 80, protocol: HTTP, hostname: orders.example.com }]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: { name: orders, namespace: shop }
spec:
  parentRefs: [{ name: api }]
  rules:
    - name: orders
      matches: [{ path: { type: PathPrefix, value: /orders } }]
      backendRefs: [{ name: orders, port: 80 }]
    - name: search
      matches: [{ path: { type: PathPrefix, value: /search } }]
      backendRefs: [{ name: orders, port: 80 }]
    - name: health
      matches: [{ path: { type: Exact, value: /health } }]
      backendRefs: [{ name: orders, port: 80 }]
---
apiVersion: kuadrant.io/v1
kind: AuthPolicy
metadata: { name: api-keys, namespace: shop }
spec:
  targetRef: { group: gateway.networking.k8s.io, kind: HTTPRoute, name: orders }
  rules:
    authentication:
      key:
        apiKey: { selector: { matchLabels: { app: orders } } }
        credentials: { authorizationHeader: { prefix: APIKEY } }
    response:
      success:
        filters:
          identity:
            json: { properties: { user: { expression: auth.identity.metadata.name } } }
---
apiVersion: kuadrant.io/v1
kind: AuthPolicy
metadata: { name: health, namespace: shop }
spec:
  targetRef: { group: gateway.networking.k8s.io, kind: HTTPRoute, name: orders, sectionName: health }
  rules:
    authentication:
      anyone: { anonymous: {} }
---
apiVersion: kuadrant.io/v1
kind: RateLimitPolicy
metadata: { name: per-user, namespace: shop }
spec:
  targetRef: { group: gateway.networking.k8s.io, kind: HTTPRoute, name: orders, sectionName: orders }
  limits:
    per-user:
      counters: [{ expression: auth.identity.user }]
      rates: [{ limit: 5, window: 1m }]
---
apiVersion: extensions.kuadrant.io/v1alpha1
kind: PlanPolicy
metadata: { name: tiers, namespace: shop }
spec:
  targetRef: { group: gateway.networking.k8s.io, kind: HTTPRoute, name: orders, sectionName: search }
  plans:
    - tier: gold
      predicate: auth.identity.metadata.labels.?tier.orValue('') == 'gold'
      limits: { daily: 10000 }
    - tier: free
      predicate: "true"
      limits: { daily: 100 }
---
apiVersion: extensions.kuadrant.io/v1alpha1
kind: TelemetryPolicy
metadata: { name: labels, namespace: shop }
spec:
  targetRef: { group: gateway.networking.k8s.io, kind: Gateway, name: api }
  metrics:
    default:
      labels: { method: request.method }
