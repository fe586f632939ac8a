about: An existing Limitador is adopted, and a field that is set replaces the user's whole
show: [Limitador.spec, Limitador.metadata.ownerReferences, Kuadrant.status.conditions]
put:
  Limitador kuadrant-system/limitador:
    spec: { verbosity: 2, image: mine, metricLabelsDefault: mine, resourceRequirements: { limits: { cpu: 1 } } }
  Kuadrant kuadrant-system/kuadrant:
    spec: { limitador: { replicas: 3, resourceRequirements: { requests: { cpu: 2 } } } }
---
about: Under Partial, a field that is unset again keeps its value
put:
  Kuadrant kuadrant-system/kuadrant:
    { spec: { limitador: { replicas: 0 }, observability: { tracing: { defaultEndpoint: "rpc://a" } } } }
---
about: Full resets the fields that a Kuadrant could set, and no others
put:
  Kuadrant kuadrant-system/kuadrant: { spec: { limitador: { replicas: 2 }, limitadorManagement: Full } }
---
about: An invalid Kuadrant changes nothing, and a second one is told why it is ignored
put:
  Kuadrant kuadrant-system/kuadrant: { spec: { limitador: { replicas: 2, storage: { disk: {} } } } }
  Kuadrant other/second: { spec: {} }
---
about: A second one in the same namespace takes over, but not a Limitador that another controller owns
put:
  Kuadrant kuadrant-system/next: { spec: {} }
  Limitador kuadrant-system/limitador:
    metadata:
      { ownerReferences: [{ apiVersion: example.com/v1, kind: Platform, name: prod, uid: p, controller: true }] }
    spec: { replicas: 5 }
delete: [Kuadrant kuadrant-system/kuadrant]
