# Each listener that terminates TLS for a hostname with local Secrets gets a Certificate. An issuerRef needs no kind
Certificate shop/gw-a spec:
  dnsNames:
    - "*.a.com"
  secretName: one
  issuerRef:
    name: ca
  usages:
    - digital signature
    - key encipherment
TLSPolicy shop/p verdict:
  - "True Enforced: TLSPolicy has been successfully enforced"
---
# Durations are written as Go prints them, and empty values are left out. Of two policies of one second, the first by name counts
Certificate shop/gw-a spec:
  dnsNames:
    - "*.a.com"
  secretName: one
  issuerRef:
    name: public
    kind: ClusterIssuer
  duration: 2160h0m0s
  renewBefore: 30m0s
  revisionHistoryLimit: 0
  privateKey:
    algorithm: ECDSA
TLSPolicy shop/q verdict:
  - "False Conflicted: TLSPolicy is conflicted by shop/p: conflicting policy"
TLSPolicy shop/r verdict:
  - "False Conflicted: TLSPolicy is conflicted by shop/p: conflicting policy"
TLSPolicy shop/s verdict:
  - "False TargetNotFound: TLSPolicy target gw was not found"
---
# A Certificate stays with its Secret when the listener's are put in another order
TLSPolicy shop/q verdict: null
TLSPolicy shop/r verdict: null
TLSPolicy shop/s verdict: null
---
# A shared Secret is reported
Certificate shop/gw-a spec:
  dnsNames:
    - "*.a.com"
  secretName: two
  issuerRef:
    name: ca
  usages:
    - digital signature
    - key encipherment
Certificate shop/gw-b-c spec:
  dnsNames:
    - b.com
  secretName: two
  issuerRef:
    name: ca
  usages:
    - digital signature
    - key encipherment
TLSPolicy shop/p verdict:
  - "False Unknown: TLSPolicy has encountered some issues: listeners a and b-c share the Secret two, and only one of their Certificates can fill it"
  - "False SharedSecret: listeners a and b-c share the Secret two, and only one of their Certificates can fill it"
---
# Of two listeners that want one name, the one that it serves keeps it, though the other's gateway is older
TLSPolicy shop/other verdict:
  - "False Unknown: TLSPolicy has encountered some issues: the name gw-b-c is taken"
---
# A listener that loses its hostname loses its Certificate, and a name that is free goes to the other listener
Certificate shop/gw-b-c spec:
  dnsNames:
    - c.com
  secretName: c
  issuerRef:
    name: ca
  usages:
    - digital signature
    - key encipherment
TLSPolicy shop/other verdict:
  - "True Enforced: TLSPolicy has been successfully enforced"
TLSPolicy shop/p verdict:
  - "False Unknown: TLSPolicy has encountered some issues: listener a: it has no hostname, so Certificate shop/gw-a stays as it is"
  - "False CertificateKept: listener a: it has no hostname, so Certificate shop/gw-a stays as it is"
---
# A gateway that cannot be read keeps its Certificates
TLSPolicy shop/other verdict:
  - "False Invalid: Gateway shop/gw-b is invalid: spec.listeners: Invalid input: expected array, received number"
---
# So does a policy that is deleted with --cascade=orphan
{}
---
# A gateway that goes takes them along
Certificate shop/gw-b-c spec: null
