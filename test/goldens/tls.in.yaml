about: Each listener that terminates TLS for a hostname with local Secrets gets a Certificate. An issuerRef needs no kind
show: [Certificate.spec, TLSPolicy.verdict]
put:
  Issuer shop/ca: { spec: {} }
  ClusterIssuer public: { spec: {} }
  Gateway shop/gw:
    spec:
      gatewayClassName: absent
      listeners:
        - { name: a, port: 443, hostname: "*.a.com", tls: { certificateRefs: [{ name: one, group: core, namespace: shop }, { name: two }] } }
        - { name: plain, port: 80, hostname: a.com }
        - { name: nameless, port: 443, tls: { certificateRefs: [{ name: x }] } }
        - { name: far, port: 443, hostname: b.com, tls: { certificateRefs: [{ name: x }, { name: x, namespace: other }] } }
        - { name: through, port: 443, hostname: c.com, tls: { mode: Passthrough, certificateRefs: [{ name: x }] } }
  TLSPolicy shop/p: { spec: { targetRef: Gateway gw, issuerRef: { name: ca } } }
---
about: Durations are written as Go prints them, and empty values are left out. Of two policies of one second, the first by name counts
put:
  TLSPolicy shop/p:
    spec:
      targetRef: Gateway gw
      issuerRef: { kind: ClusterIssuer, name: public, group: "" }
      duration: 2160h
      renewBefore: 0.5h
      commonName: ""
      usages: []
      revisionHistoryLimit: 0
      privateKey: { algorithm: ECDSA, size: 0 }
  TLSPolicy shop/q: { spec: { targetRef: Gateway gw, issuerRef: { name: ca } } }
  TLSPolicy shop/r: { spec: { targetRef: Gateway gw, issuerRef: { name: ca } } }
  TLSPolicy shop/s: { spec: { targetRef: Gateway gw#absent, issuerRef: { name: ca } } }
---
about: A Certificate stays with its Secret when the listener's are put in another order
delete: [TLSPolicy shop/q, TLSPolicy shop/r, TLSPolicy shop/s]
put:
  Gateway shop/gw:
    spec:
      gatewayClassName: absent
      listeners:
        - { name: a, port: 443, hostname: "*.a.com", tls: { certificateRefs: [{ name: two }, { name: one }] } }
---
about: A shared Secret is reported
put:
  TLSPolicy shop/p: { spec: { targetRef: Gateway gw, issuerRef: { name: ca } } }
  Gateway shop/gw:
    spec:
      gatewayClassName: absent
      listeners:
        - { name: a, port: 443, hostname: "*.a.com", tls: { certificateRefs: [{ name: two }] } }
        - { name: b-c, port: 443, hostname: b.com, tls: { certificateRefs: [{ name: two }] } }
---
about: Of two listeners that want one name, the one that it serves keeps it, though the other's gateway is older
put:
  Gateway shop/gw-b:
    metadata: { creationTimestamp: "2020-01-01T00:00:00Z" }
    spec: { gatewayClassName: absent, listeners: [{ name: c, port: 443, hostname: c.com, tls: { certificateRefs: [{ name: c }] } }] }
  TLSPolicy shop/other: { spec: { targetRef: Gateway gw-b, issuerRef: { name: ca } } }
---
about: A listener that loses its hostname loses its Certificate, and a name that is free goes to the other listener
put:
  Gateway shop/gw:
    spec: { gatewayClassName: absent, listeners: [{ name: a, port: 443, tls: { certificateRefs: [{ name: two }] } }] }
---
about: A gateway that cannot be read keeps its Certificates
patch:
  Gateway shop/gw-b: { spec: { listeners: 7 } }
---
about: So does a policy that is deleted with --cascade=orphan
put:
  Gateway shop/gw-b: { spec: { gatewayClassName: absent, listeners: [{ name: c, port: 443 }] } }
patch:
  TLSPolicy shop/other: { metadata: { finalizers: [orphan] } }
delete: [TLSPolicy shop/other]
---
about: A gateway that goes takes them along
delete: [Gateway shop/gw-b]
