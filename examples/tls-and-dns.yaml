# A public site with a certificate from cert-manager and a DNS record from dns-operator.
apiVersion: v1
kind: Namespace
metadata: { name: site }
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: { name: public, namespace: site }
spec:
  gatewayClassName: istio
  addresses: [{ type: IPAddress, value: 203.0.113.10 }]
  listeners:
    - name: www
      port: 443
      protocol: HTTPS
      hostname: www.example.org
      tls: { certificateRefs: [{ name: www-tls }] }
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: { name: pages, namespace: site }
spec:
  parentRefs: [{ name: public }]
  rules: [{ backendRefs: [{ name: pages, port: 80 }] }]
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata: { name: self-signed, namespace: site }
spec: { selfSigned: {} }
---
apiVersion: kuadrant.io/v1
kind: TLSPolicy
metadata: { name: public, namespace: site }
spec:
  targetRef: { group: gateway.networking.k8s.io, kind: Gateway, name: public }
  issuerRef: { kind: Issuer, name: self-signed }
  duration: 2160h
---
apiVersion: kuadrant.io/v1
kind: DNSPolicy
metadata: { name: public, namespace: site }
spec:
  targetRef: { group: gateway.networking.k8s.io, kind: Gateway, name: public }
  providerRefs: [{ name: route53-credentials }]
