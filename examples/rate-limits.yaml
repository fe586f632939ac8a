# A shop behind one Istio gateway. Every route gets 100 requests a minute,
# and listing toys also gets 5 in 10 seconds for each user.
apiVersion: v1
kind: Namespace
metadata:
  name: kuadrant-system
---
apiVersion: v1
kind: Namespace
metadata:
  name: shop
---
apiVersion: kuadrant.io/v1beta1
kind: Kuadrant
metadata:
  namespace: kuadrant-system
  name: kuadrant
spec:
  limitador:
    rateLimitHeaders: DRAFT_VERSION_03
---
# Istio makes this class itself.
apiVersion: gateway.networking.k8s.io/v1
kind: GatewayClass
metadata:
  name: istio
spec:
  controllerName: istio.io/gateway-controller
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata:
  namespace: shop
  name: edge
spec:
  gatewayClassName: istio
  listeners:
    - name: http
      hostname: "*.example.com"
      port: 80
      protocol: HTTP
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata:
  namespace: shop
  name: toys
spec:
  parentRefs:
    - name: edge
  hostnames:
    - api.example.com
  rules:
    - name: list
      matches:
        - method: GET
          path: { type: PathPrefix, value: /toys }
      backendRefs:
        - { name: toys, port: 80 }
    - name: admin
      matches:
        - path: { type: Exact, value: /admin }
      backendRefs:
        - { name: toys, port: 80 }
---
apiVersion: kuadrant.io/v1
kind: RateLimitPolicy
metadata:
  namespace: shop
  name: every-route
spec:
  targetRef: { group: gateway.networking.k8s.io, kind: Gateway, name: edge }
  defaults:
    strategy: merge
    limits:
      global:
        rates:
          - { limit: 100, window: 1m }
---
apiVersion: kuadrant.io/v1
kind: RateLimitPolicy
metadata:
  namespace: shop
  name: list-toys
spec:
  targetRef: { group: gateway.networking.k8s.io, kind: HTTPRoute, name: toys, sectionName: list }
  limits:
    per-user:
      when:
        - predicate: "'x-user' in request.headers"
      counters:
        - expression: request.headers['x-user']
      rates:
        - { limit: 5, window: 10s }
