apiVersion: v1
kind: Namespace
metadata: { name: accounts }
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: { name: profiles, namespace: accounts }
spec:
  parentRefs: [{ name: public, namespace: platform }]
  hostnames: [api.example.net]
  rules:
    - name: all
      matches: [{ path: { type: PathPrefix, value: /profiles } }]
      backendRefs: [{ name: profiles, port: 80 }]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: { name: sign-up, namespace: accounts }
spec:
  parentRefs: [{ name: public, namespace: platform }]
  hostnames: [api.example.net]
  rules:
    - name: create
      matches: [{ method: POST, path: { type: Exact, value: /sign-up } }]
      backendRefs: [{ name: profiles, port: 80 }]
