about: A route on two ports needs no port predicate
base: true
show: [WasmPlugin.actionSets, RateLimitPolicy.enforced]
put:
  Gateway shop/gw:
    spec:
      gatewayClassName: istio
      listeners: [{ name: http, port: 80 }, { name: https, port: 443, protocol: HTTPS }]
  HTTPRoute shop/a: { spec: { parentRefs: [{ name: gw }], hostnames: [a.com] } }
  RateLimitPolicy shop/p: { spec: { targetRef: Gateway gw, limits: { l: { rates: [{ limit: 1, window: 1s }] } } } }
---
about: Where a wildcard's route serves the hostname on one port, it is copied there
put:
  HTTPRoute shop/a: { spec: { parentRefs: [{ name: gw, sectionName: https }], hostnames: [a.com, b.com] } }
  HTTPRoute shop/redirect: { spec: { parentRefs: [{ name: gw, sectionName: http }] } }
---
about: A gateway that is deployed by hand listens on its Service's target ports
delete: [HTTPRoute shop/redirect]
put:
  Service mesh/ingress: { spec: { ports: [{ port: 80, targetPort: 8080 }, { port: 443, targetPort: 8443 }] } }
patch:
  Gateway shop/gw: { spec: { addresses: [{ type: Hostname, value: ingress.mesh.svc.cluster.local }] } }
---
about: A ListenerSet that the gateway does not allow brings no route
put:
  Gateway shop/gw: { spec: { gatewayClassName: istio, listeners: [{ name: http, port: 80, hostname: a.com }] } }
  HTTPRoute shop/a: { spec: { parentRefs: [{ name: gw }] } }
  Namespace team: { metadata: { labels: { listeners: allowed } } }
  ListenerSet team/set: { spec: { parentRef: { namespace: shop, name: gw }, listeners: [{ name: http, port: 80, hostname: team.com }] } }
  HTTPRoute team/t: { spec: { parentRefs: [{ kind: ListenerSet, name: set }] } }
  RateLimitPolicy shop/own: { spec: { targetRef: Gateway gw#http, limits: { own: { rates: [{ limit: 1, window: 1s }] } } } }
---
about: Once allowed, its routes get the gateway's policy, and not that of the gateway's listener of the same name
patch:
  Gateway shop/gw:
    spec:
      allowedListeners: { namespaces: { from: Selector, selector: { matchExpressions: [{ key: listeners, operator: Exists }] } } }
