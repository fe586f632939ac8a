# Of IPs and hosts together, only the IPs are published. A listener needs a route, and a hostname with a dot
DNSPolicy shop/p status.totalRecords: 1
DNSPolicy shop/p verdict:
  - "False Unknown: DNSPolicy has encountered some issues: listener local: the hostname localhost has no dot"
  - "False BadHostname: listener local: the hostname localhost has no dot"
  - "True SubResourcesHealthy: All sub-resources are healthy"
DNSRecord shop/gw-a endpoints:
  - "[*.a.com,A,[192.0.2.9],60]"
DNSRecord shop/gw-a spec.healthCheck:
  port: 443
  protocol: HTTPS
  interval: 1m30s
  failureThreshold: 5
---
# Load balancing, with a cluster whose code starts with a zero byte, and other TTLs
DNSPolicy shop/p verdict:
  - "False Unknown: DNSPolicy has encountered some issues: listener local: the hostname localhost has no dot"
  - "False BadHostname: listener local: the hostname localhost has no dot"
DNSRecord shop/gw-a endpoints:
  - "[*.a.com,CNAME,[klb.a.com],300]"
  - "[0bm7yh-2v0ad7.klb.a.com,A,[192.0.2.9],30]"
  - "[geo-eu.klb.a.com,CNAME,[0bm7yh-2v0ad7.klb.a.com],30,0bm7yh-2v0ad7.klb.a.com,[{name:weight,value:0}]]"
  - "[geo-eu.klb.a.com,CNAME,[lb.example.net],30,lb.example.net,[{name:weight,value:0}]]"
  - "[klb.a.com,CNAME,[geo-eu.klb.a.com],300,GEO-EU,[{name:geo-code,value:GEO-EU}]]"
  - "[klb.a.com,CNAME,[geo-eu.klb.a.com],300,default,[{name:geo-code,value:*}]]"
DNSRecord shop/gw-a spec.healthCheck: null
---
# A negative weight leaves the record as it is
DNSPolicy shop/p verdict:
  - "False Unknown: DNSPolicy has encountered some issues: listener a: spec.loadBalancing.weight: must not be negative"
  - "False BadWeight: listener a: spec.loadBalancing.weight: must not be negative; listener idle: spec.loadBalancing.weight: must not be negative; listener local: the hostname localhost has no dot"
---
# Hosts alone are a CNAME
DNSPolicy shop/p verdict:
  - "True Enforced: DNSPolicy has been successfully enforced"
DNSRecord shop/gw-a endpoints:
  - "[*.a.com,CNAME,[lb.example.net],30]"
---
# With every address excluded, the record goes
DNSPolicy shop/p status.totalRecords: null
DNSPolicy shop/p verdict:
  - "False Unknown: DNSPolicy has encountered some issues: no DNSRecords created based on policy and gateway configuration : no valid status addresses to use on gateway"
  - "True SubResourcesHealthy: No sub-resources present"
DNSRecord shop/gw-a endpoints: null
---
# Of two listeners that want one name, the older gateway's gets it
DNSPolicy shop/x verdict:
  - "False Unknown: DNSPolicy has encountered some issues: the name x-y-z is taken"
DNSPolicy shop/x-y status.totalRecords: 1
DNSPolicy shop/x-y verdict:
  - "True Enforced: DNSPolicy has been successfully enforced"
DNSRecord shop/x-y-z endpoints:
  - "[y.com,A,[192.0.2.2],30]"
---
# A listener that loses its hostname keeps its record
DNSPolicy shop/x verdict: null
DNSPolicy shop/x-y verdict:
  - "True Enforced: DNSPolicy has been successfully enforced : no valid status addresses to use on gateway"
