about: Of IPs and hosts together, only the IPs are published. A listener needs a route, and a hostname with a dot
show: [DNSRecord.endpoints, DNSRecord.spec.healthCheck, DNSPolicy.verdict, DNSPolicy.status.totalRecords]
put:
  Namespace kube-system: { metadata: { uid: gw327-infra } }
  Gateway shop/gw:
    spec:
      gatewayClassName: absent
      listeners:
        - { name: a, port: 80, hostname: "*.a.com" }
        - { name: idle, port: 80, hostname: idle.com }
        - { name: local, port: 80, hostname: localhost }
        - { name: any, port: 80 }
    status:
      addresses: [{ value: 192.0.2.9 }, { type: Hostname, value: lb.example.net }, { value: "2001:db8::1" }, { value: 10.0.0.1 }]
      listeners: [{ name: a, attachedRoutes: 1 }, { name: idle, attachedRoutes: 0 }, { name: local, attachedRoutes: 1 }, { name: any, attachedRoutes: 1 }]
  DNSPolicy shop/p: { spec: { targetRef: Gateway gw, excludeAddresses: ["::/0", 10.0.0.1], healthCheck: { interval: 90s } } }
---
about: Load balancing, with a cluster whose code starts with a zero byte, and other TTLs
settings: { DNS_DEFAULT_TTL: "30", DNS_DEFAULT_LB_TTL: soon }
put:
  DNSPolicy shop/p: { spec: { targetRef: Gateway gw, excludeAddresses: [10.9.9.9/8, "2001:db8::/32"], loadBalancing: { geo: GEO-EU, defaultGeo: true, weight: 0 } } }
---
about: A negative weight leaves the record as it is
patch:
  DNSPolicy shop/p: { spec: { loadBalancing: { weight: -1 } } }
---
about: Hosts alone are a CNAME
put:
  DNSPolicy shop/p: { spec: { targetRef: Gateway gw#a, excludeAddresses: [0.0.0.0/0, "::/0"] } }
---
about: With every address excluded, the record goes
put:
  DNSPolicy shop/p: { spec: { targetRef: Gateway gw#a, excludeAddresses: [0.0.0.0/0, "::/0", lb.example.net], healthCheck: {} } }
---
about: Of two listeners that want one name, the older gateway's gets it
put:
  Gateway shop/x:
    spec: { gatewayClassName: absent, listeners: [{ name: y-z, port: 80, hostname: x.com }] }
    status: { addresses: [{ value: 192.0.2.1 }], listeners: [{ name: y-z, attachedRoutes: 1 }] }
  Gateway shop/x-y:
    metadata: { creationTimestamp: "2020-01-01T00:00:00Z" }
    spec: { gatewayClassName: absent, listeners: [{ name: z, port: 80, hostname: y.com }] }
    status: { addresses: [{ value: 192.0.2.2 }], listeners: [{ name: z, attachedRoutes: 1 }] }
  DNSPolicy shop/x: { spec: { targetRef: Gateway x } }
  DNSPolicy shop/x-y: { spec: { targetRef: Gateway x-y } }
---
about: A listener that loses its hostname keeps its record
delete: [DNSPolicy shop/x]
put:
  Gateway shop/x-y: { spec: { gatewayClassName: absent, listeners: [{ name: z, port: 80 }] } }
