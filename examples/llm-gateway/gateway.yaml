# Two models behind one gateway. Each has its own route, as model servers such as KServe make them.
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: { name: models, namespace: llm }
spec:
  gatewayClassName: istio
  listeners: [{ name: http, port: 80, protocol: HTTP, hostname: llm.example.com }]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: { name: small, namespace: llm }
spec:
  parentRefs: [{ name: models }]
  rules:
    - matches: [{ path: { type: PathPrefix, value: /small } }]
      backendRefs: [{ name: small, port: 8000 }]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: { name: large, namespace: llm }
spec:
  parentRefs: [{ name: models }]
  rules:
    - matches: [{ path: { type: PathPrefix, value: /large } }]
      backendRefs: [{ name: large, port: 8000 }]
