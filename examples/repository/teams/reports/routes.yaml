apiVersion: v1
kind: Namespace
metadata: { name: reports }
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: { name: reports, namespace: reports }
spec:
  parentRefs: [{ name: public, namespace: platform }]
  hostnames: [api.example.net]
  rules:
    - name: read
      matches: [{ path: { type: PathPrefix, value: /reports } }]
      backendRefs: [{ name: reports, port: 80 }]
