# An existing Limitador is adopted, and a field that is set replaces the user's whole
Kuadrant kuadrant-system/kuadrant status.conditions:
  Ready: "True Ready: Kuadrant is ready"
Limitador kuadrant-system/limitador metadata.ownerReferences:
  - apiVersion: kuadrant.io/v1beta1
    kind: Kuadrant
    name: kuadrant
    controller: true
    blockOwnerDeletion: true
Limitador kuadrant-system/limitador spec:
  verbosity: 2
  image: mine
  metricLabelsDefault: descriptors[1]
  resourceRequirements:
    requests:
      cpu: 2
  replicas: 3
---
# Under Partial, a field that is unset again keeps its value
Limitador kuadrant-system/limitador spec:
  verbosity: 2
  image: mine
  metricLabelsDefault: descriptors[1]
  resourceRequirements:
    requests:
      cpu: 2
  replicas: 0
  tracing:
    endpoint: rpc://a
---
# Full resets the fields that a Kuadrant could set, and no others
Limitador kuadrant-system/limitador spec:
  image: mine
  metricLabelsDefault: descriptors[1]
  replicas: 2
---
# An invalid Kuadrant changes nothing, and a second one is told why it is ignored
Kuadrant kuadrant-system/kuadrant status.conditions:
  Ready: "False Invalid: Kuadrant kuadrant-system/kuadrant is invalid: spec.limitador: disk storage does not allow multiple replicas"
Kuadrant other/second status.conditions:
  Ready: "False NotActive: only one Kuadrant is acted on, which is Kuadrant kuadrant-system/kuadrant"
---
# A second one in the same namespace takes over, but not a Limitador that another controller owns
Kuadrant kuadrant-system/kuadrant status.conditions: null
Kuadrant kuadrant-system/next status.conditions:
  Ready: "False LimitadorNotOwned: Limitador kuadrant-system/limitador is controlled by Platform prod, so it is left alone"
Kuadrant other/second status.conditions:
  Ready: "False NotActive: only one Kuadrant is acted on, which is Kuadrant kuadrant-system/next"
Limitador kuadrant-system/limitador metadata.ownerReferences:
  - apiVersion: example.com/v1
    kind: Platform
    name: prod
    controller: true
Limitador kuadrant-system/limitador spec:
  replicas: 5
