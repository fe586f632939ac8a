watcher:
  - apiGroups:
      - ""
    resources:
      - configmaps
      - namespaces
      - persistentvolumeclaims
      - pods
      - services
    verbs:
      - list
      - watch
  - apiGroups:
      - apiextensions.k8s.io
    resources:
      - customresourcedefinitions
    verbs:
      - list
      - watch
  - apiGroups:
      - apps
    resources:
      - deployments
      - statefulsets
    verbs:
      - list
      - watch
  - apiGroups:
      - authorino.kuadrant.io
    resources:
      - authconfigs
    verbs:
      - list
      - watch
  - apiGroups:
      - batch
    resources:
      - jobs
    verbs:
      - list
      - watch
  - apiGroups:
      - cert-manager.io
    resources:
      - certificates
      - clusterissuers
      - issuers
    verbs:
      - list
      - watch
  - apiGroups:
      - core.openfeature.dev
    resources:
      - featureflags
      - featureflagsources
      - flagds
    verbs:
      - list
      - watch
  - apiGroups:
      - extensions.istio.io
    resources:
      - wasmplugins
    verbs:
      - list
      - watch
  - apiGroups:
      - extensions.kuadrant.io
    resources:
      - oidcpolicies
      - planpolicies
      - telemetrypolicies
      - threatpolicies
    verbs:
      - list
      - watch
  - apiGroups:
      - gateway.envoyproxy.io
    resources:
      - envoyextensionpolicies
      - envoypatchpolicies
      - envoyproxies
    verbs:
      - list
      - watch
  - apiGroups:
      - gateway.networking.k8s.io
    resources:
      - gatewayclasses
      - gateways
      - grpcroutes
      - httproutes
      - listenersets
      - referencegrants
    verbs:
      - list
      - watch
  - apiGroups:
      - gateway.networking.x-k8s.io
    resources:
      - xlistenersets
    verbs:
      - list
      - watch
  - apiGroups:
      - kuadrant.io
    resources:
      - authpolicies
      - dnspolicies
      - dnsrecords
      - kuadrants
      - ratelimitpolicies
      - tlspolicies
      - tokenratelimitpolicies
    verbs:
      - list
      - watch
  - apiGroups:
      - lifecycle.keptn.sh
    resources:
      - keptnappcontexts
      - keptnappcreationrequests
      - keptnapps
      - keptnappversions
      - keptnevaluationdefinitions
      - keptnevaluations
      - keptntaskdefinitions
      - keptntasks
      - keptnworkloads
      - keptnworkloadversions
    verbs:
      - list
      - watch
  - apiGroups:
      - limitador.kuadrant.io
    resources:
      - limitadors
    verbs:
      - list
      - watch
  - apiGroups:
      - metrics.keptn.sh
    resources:
      - analyses
      - keptnmetrics
      - keptnmetricsproviders
    verbs:
      - list
      - watch
  - apiGroups:
      - monitoring.coreos.com
    resources:
      - podmonitors
      - servicemonitors
    verbs:
      - list
      - watch
  - apiGroups:
      - networking.istio.io
    resources:
      - envoyfilters
    verbs:
      - list
      - watch
  - apiGroups:
      - networking.k8s.io
    resources:
      - ingresses
      - networkpolicies
    verbs:
      - list
      - watch
  - apiGroups:
      - operator.authorino.kuadrant.io
    resources:
      - authorinos
    verbs:
      - list
      - watch
  - apiGroups:
      - policy
    resources:
      - poddisruptionbudgets
    verbs:
      - list
      - watch
  - apiGroups:
      - rbac.authorization.k8s.io
    resources:
      - rolebindings
      - roles
    verbs:
      - list
      - watch
  - apiGroups:
      - security.istio.io
    resources:
      - peerauthentications
    verbs:
      - list
      - watch
resync:
  - apiGroups:
      - ""
    resources:
      - configmaps
      - persistentvolumeclaims
      - pods
      - services
    verbs:
      - list
  - apiGroups:
      - apps
    resources:
      - deployments
    verbs:
      - list
  - apiGroups:
      - batch
    resources:
      - jobs
    verbs:
      - list
  - apiGroups:
      - cert-manager.io
    resources:
      - certificates
    verbs:
      - list
  - apiGroups:
      - core.openfeature.dev
    resources:
      - featureflags
      - featureflagsources
      - flagds
    verbs:
      - list
  - apiGroups:
      - gateway.networking.k8s.io
    resources:
      - httproutes
    verbs:
      - list
  - apiGroups:
      - kuadrant.io
    resources:
      - dnspolicies
      - dnsrecords
      - tlspolicies
    verbs:
      - list
  - apiGroups:
      - lifecycle.keptn.sh
    resources:
      - keptnappcontexts
      - keptnappcreationrequests
      - keptnapps
      - keptnappversions
      - keptnevaluationdefinitions
      - keptnevaluations
      - keptntaskdefinitions
      - keptntasks
      - keptnworkloads
      - keptnworkloadversions
    verbs:
      - list
  - apiGroups:
      - limitador.kuadrant.io
    resources:
      - limitadors
    verbs:
      - list
  - apiGroups:
      - metrics.keptn.sh
    resources:
      - analyses
      - keptnmetrics
    verbs:
      - list
  - apiGroups:
      - networking.k8s.io
    resources:
      - ingresses
      - networkpolicies
    verbs:
      - list
  - apiGroups:
      - policy
    resources:
      - poddisruptionbudgets
    verbs:
      - list
  - apiGroups:
      - rbac.authorization.k8s.io
    resources:
      - rolebindings
      - roles
    verbs:
      - list
admission:
  - apiGroups:
      - ""
    resources:
      - namespaces
    verbs:
      - get
  - apiGroups:
      - apps
    resources:
      - controllerrevisions
      - daemonsets
      - deployments
      - replicasets
      - statefulsets
    verbs:
      - get
  - apiGroups:
      - argoproj.io
    resources:
      - rollouts
    verbs:
      - get
  - apiGroups:
      - core.openfeature.dev
    resources:
      - inprocessconfigurations
    verbs:
      - get
  - apiGroups:
      - ""
    resources:
      - configmaps
    verbs:
      - get
  - apiGroups:
      - core.openfeature.dev
    resources:
      - featureflags
      - featureflagsources
    verbs:
      - get
  - apiGroups:
      - lifecycle.keptn.sh
    resources:
      - keptnworkloadversions
    verbs:
      - list
  - apiGroups:
      - ""
    resources:
      - namespaces
    verbs:
      - list
      - watch
  - apiGroups:
      - core.openfeature.dev
    resources:
      - inprocessconfigurations
    verbs:
      - list
      - watch
proof:
  - apiGroups:
      - ""
    resources:
      - pods/proxy
    verbs:
      - get
lease:
  - apiGroups:
      - coordination.k8s.io
    resources:
      - leases
    verbs:
      - create
  - apiGroups:
      - coordination.k8s.io
    resources:
      - leases
    resourceNames:
      - sluice
    verbs:
      - get
      - patch
functions:
  kuadrant:
    - apiGroups:
        - authorino.kuadrant.io
      resources:
        - authconfigs
      verbs:
        - list
    - apiGroups:
        - gateway.envoyproxy.io
      resources:
        - envoypatchpolicies
      verbs:
        - list
    - apiGroups:
        - kuadrant.io
      resources:
        - authpolicies
        - kuadrants
      verbs:
        - list
    - apiGroups:
        - limitador.kuadrant.io
      resources:
        - limitadors
      verbs:
        - list
    - apiGroups:
        - networking.istio.io
      resources:
        - envoyfilters
      verbs:
        - list
    - apiGroups:
        - operator.authorino.kuadrant.io
      resources:
        - authorinos
      resourceNames:
        - authorino
      verbs:
        - list
        - create
        - patch
    - apiGroups:
        - gateway.networking.k8s.io
      resources:
        - gatewayclasses
        - gateways
      verbs:
        - list
    - apiGroups:
        - networking.k8s.io
      resources:
        - networkpolicies
      verbs:
        - list
    - apiGroups:
        - monitoring.coreos.com
      resources:
        - podmonitors
        - servicemonitors
      verbs:
        - get
        - list
        - create
        - patch
        - delete
    - apiGroups:
        - networking.k8s.io
      resources:
        - networkpolicies
      resourceNames:
        - sluice-gateways-to-limitador
        - sluice-gateways-to-authorino
      verbs:
        - create
        - patch
        - delete
    - apiGroups:
        - kuadrant.io
      resources:
        - kuadrants
      verbs:
        - patch
    - apiGroups:
        - kuadrant.io
      resources:
        - kuadrants/status
      verbs:
        - patch
    - apiGroups:
        - kuadrant.io
      resources:
        - kuadrants/finalizers
      verbs:
        - update
    - apiGroups:
        - limitador.kuadrant.io
      resources:
        - limitadors
      resourceNames:
        - limitador
      verbs:
        - create
        - patch
        - delete
    - apiGroups:
        - coordination.k8s.io
      resources:
        - leases
      resourceNames:
        - f139389e.kuadrant.io
      verbs:
        - list
    - apiGroups:
        - ""
      resources:
        - events
      verbs:
        - get
        - create
  limitador:
    - apiGroups:
        - ""
      resources:
        - secrets
      verbs:
        - get
    - apiGroups:
        - limitador.kuadrant.io
      resources:
        - limitadors
      verbs:
        - get
    - apiGroups:
        - limitador.kuadrant.io
      resources:
        - limitadors/status
      verbs:
        - patch
    - apiGroups:
        - limitador.kuadrant.io
      resources:
        - limitadors/finalizers
      verbs:
        - update
    - apiGroups:
        - ""
      resources:
        - configmaps
        - persistentvolumeclaims
        - services
      verbs:
        - get
        - create
        - patch
        - delete
    - apiGroups:
        - apps
      resources:
        - deployments
      verbs:
        - get
        - create
        - patch
        - delete
    - apiGroups:
        - policy
      resources:
        - poddisruptionbudgets
      verbs:
        - get
        - create
        - patch
        - delete
    - apiGroups:
        - ""
      resources:
        - pods
      verbs:
        - list
        - patch
    - apiGroups:
        - coordination.k8s.io
      resources:
        - leases
      resourceNames:
        - 3745a16e.kuadrant.io
      verbs:
        - list
    - apiGroups:
        - ""
      resources:
        - events
      verbs:
        - get
        - create
  rate-limits:
    - apiGroups:
        - ""
      resources:
        - namespaces
      verbs:
        - list
    - apiGroups:
        - cert-manager.io
      resources:
        - certificates
        - clusterissuers
        - issuers
      verbs:
        - list
    - apiGroups:
        - extensions.kuadrant.io
      resources:
        - oidcpolicies
        - planpolicies
        - telemetrypolicies
        - threatpolicies
      verbs:
        - list
    - apiGroups:
        - gateway.envoyproxy.io
      resources:
        - envoyproxies
      verbs:
        - list
    - apiGroups:
        - gateway.networking.k8s.io
      resources:
        - gatewayclasses
        - gateways
        - grpcroutes
        - httproutes
        - listenersets
        - referencegrants
      verbs:
        - list
    - apiGroups:
        - gateway.networking.x-k8s.io
      resources:
        - xlistenersets
      verbs:
        - list
    - apiGroups:
        - kuadrant.io
      resources:
        - authpolicies
        - dnspolicies
        - dnsrecords
        - kuadrants
        - ratelimitpolicies
        - tlspolicies
        - tokenratelimitpolicies
      verbs:
        - list
    - apiGroups:
        - ""
      resources:
        - services
      verbs:
        - get
    - apiGroups:
        - extensions.kuadrant.io
      resources:
        - oidcpolicies/status
        - planpolicies/status
        - telemetrypolicies/status
        - threatpolicies/status
      verbs:
        - patch
    - apiGroups:
        - gateway.networking.k8s.io
      resources:
        - gateways/status
        - grpcroutes/status
        - httproutes/status
      verbs:
        - patch
    - apiGroups:
        - kuadrant.io
      resources:
        - authpolicies/status
        - kuadrants/status
        - ratelimitpolicies/status
        - tokenratelimitpolicies/status
      verbs:
        - patch
    - apiGroups:
        - extensions.kuadrant.io
      resources:
        - oidcpolicies/finalizers
        - planpolicies/finalizers
      verbs:
        - update
    - apiGroups:
        - gateway.networking.k8s.io
      resources:
        - gateways/finalizers
      verbs:
        - update
    - apiGroups:
        - kuadrant.io
      resources:
        - kuadrants/finalizers
      verbs:
        - update
    - apiGroups:
        - authorino.kuadrant.io
      resources:
        - authconfigs
      verbs:
        - list
        - create
        - patch
        - delete
    - apiGroups:
        - extensions.istio.io
      resources:
        - wasmplugins
      verbs:
        - list
        - create
        - patch
        - delete
    - apiGroups:
        - gateway.envoyproxy.io
      resources:
        - envoyextensionpolicies
        - envoypatchpolicies
      verbs:
        - list
        - create
        - patch
        - delete
    - apiGroups:
        - networking.istio.io
      resources:
        - envoyfilters
      verbs:
        - list
        - create
        - patch
        - delete
    - apiGroups:
        - gateway.networking.k8s.io
      resources:
        - httproutes
      verbs:
        - create
        - patch
        - delete
    - apiGroups:
        - kuadrant.io
      resources:
        - authpolicies
        - ratelimitpolicies
      verbs:
        - create
        - patch
        - delete
    - apiGroups:
        - extensions.kuadrant.io
      resources:
        - oidcpolicies
        - planpolicies
        - telemetrypolicies
        - threatpolicies
      verbs:
        - patch
    - apiGroups:
        - operator.authorino.kuadrant.io
      resources:
        - authorinos
      resourceNames:
        - authorino
      verbs:
        - list
    - apiGroups:
        - ""
      resources:
        - configmaps
      verbs:
        - create
    - apiGroups:
        - security.istio.io
      resources:
        - peerauthentications
      verbs:
        - create
    - apiGroups:
        - security.istio.io
      resources:
        - peerauthentications
      resourceNames:
        - default
      verbs:
        - list
        - delete
    - apiGroups:
        - limitador.kuadrant.io
      resources:
        - limitadors
      resourceNames:
        - limitador
      verbs:
        - list
        - patch
    - apiGroups:
        - apps
      resources:
        - deployments
      resourceNames:
        - limitador-limitador
        - authorino
      verbs:
        - list
        - patch
    - apiGroups:
        - ""
      resources:
        - configmaps
      resourceNames:
        - topology
        - sluice-history
      verbs:
        - get
        - patch
    - apiGroups:
        - coordination.k8s.io
      resources:
        - leases
      resourceNames:
        - f139389e.kuadrant.io
      verbs:
        - list
    - apiGroups:
        - ""
      resources:
        - events
      verbs:
        - get
        - create
  tls:
    - apiGroups:
        - gateway.networking.k8s.io
      resources:
        - gateways
        - grpcroutes
        - httproutes
      verbs:
        - list
    - apiGroups:
        - kuadrant.io
      resources:
        - tlspolicies
      verbs:
        - list
    - apiGroups:
        - gateway.networking.k8s.io
      resources:
        - gateways/status
        - grpcroutes/status
        - httproutes/status
      verbs:
        - patch
    - apiGroups:
        - kuadrant.io
      resources:
        - tlspolicies/status
      verbs:
        - patch
    - apiGroups:
        - kuadrant.io
      resources:
        - tlspolicies/finalizers
      verbs:
        - update
    - apiGroups:
        - cert-manager.io
      resources:
        - certificates
      verbs:
        - list
        - create
        - patch
        - delete
    - apiGroups:
        - cert-manager.io
      resources:
        - clusterissuers
        - issuers
      verbs:
        - get
        - list
    - apiGroups:
        - coordination.k8s.io
      resources:
        - leases
      resourceNames:
        - f139389e.kuadrant.io
      verbs:
        - list
    - apiGroups:
        - ""
      resources:
        - events
      verbs:
        - get
        - create
  dns:
    - apiGroups:
        - gateway.networking.k8s.io
      resources:
        - gateways
        - grpcroutes
        - httproutes
      verbs:
        - list
    - apiGroups:
        - kuadrant.io
      resources:
        - dnspolicies
      verbs:
        - list
    - apiGroups:
        - gateway.networking.k8s.io
      resources:
        - gateways/status
        - grpcroutes/status
        - httproutes/status
      verbs:
        - patch
    - apiGroups:
        - kuadrant.io
      resources:
        - dnspolicies/status
      verbs:
        - patch
    - apiGroups:
        - kuadrant.io
      resources:
        - dnspolicies/finalizers
      verbs:
        - update
    - apiGroups:
        - kuadrant.io
      resources:
        - dnsrecords
      verbs:
        - list
        - create
        - patch
        - delete
    - apiGroups:
        - ""
      resources:
        - secrets
      verbs:
        - get
    - apiGroups:
        - ""
      resources:
        - namespaces
      resourceNames:
        - kube-system
      verbs:
        - get
    - apiGroups:
        - coordination.k8s.io
      resources:
        - leases
      resourceNames:
        - f139389e.kuadrant.io
      verbs:
        - list
    - apiGroups:
        - ""
      resources:
        - events
      verbs:
        - get
        - create
  gates:
    - apiGroups:
        - ""
      resources:
        - configmaps
      verbs:
        - get
        - list
    - apiGroups:
        - batch
      resources:
        - jobs
      verbs:
        - get
        - list
    - apiGroups:
        - lifecycle.keptn.sh
      resources:
        - keptnappcontexts
        - keptnappcreationrequests
        - keptnapps
        - keptnappversions
        - keptnevaluationdefinitions
        - keptnevaluations
        - keptntaskdefinitions
        - keptntasks
        - keptnworkloads
        - keptnworkloadversions
      verbs:
        - get
        - list
    - apiGroups:
        - ""
      resources:
        - pods
      verbs:
        - list
    - apiGroups:
        - options.keptn.sh
      resources:
        - keptnconfigs
      verbs:
        - list
    - apiGroups:
        - apps
      resources:
        - daemonsets
        - deployments
        - replicasets
        - statefulsets
      verbs:
        - get
    - apiGroups:
        - argoproj.io
      resources:
        - rollouts
      verbs:
        - get
    - apiGroups:
        - metrics.keptn.sh
      resources:
        - keptnmetrics
        - keptnmetricsproviders
      verbs:
        - get
    - apiGroups:
        - ""
      resources:
        - configmaps
      verbs:
        - create
        - patch
    - apiGroups:
        - batch
      resources:
        - jobs
      verbs:
        - create
        - patch
    - apiGroups:
        - lifecycle.keptn.sh
      resources:
        - keptnappcreationrequests
        - keptnapps
        - keptnappversions
        - keptnevaluations
        - keptntasks
        - keptnworkloads
        - keptnworkloadversions
      verbs:
        - create
        - patch
    - apiGroups:
        - lifecycle.keptn.sh
      resources:
        - keptnapps/status
        - keptnappversions/status
        - keptnevaluations/status
        - keptntaskdefinitions/status
        - keptntasks/status
        - keptnworkloads/status
        - keptnworkloadversions/status
      verbs:
        - patch
    - apiGroups:
        - lifecycle.keptn.sh
      resources:
        - keptnapps/finalizers
        - keptnappversions/finalizers
        - keptnevaluations/finalizers
        - keptntaskdefinitions/finalizers
        - keptntasks/finalizers
        - keptnworkloads/finalizers
        - keptnworkloadversions/finalizers
      verbs:
        - update
    - apiGroups:
        - ""
      resources:
        - configmaps
      verbs:
        - delete
    - apiGroups:
        - lifecycle.keptn.sh
      resources:
        - keptnappcreationrequests
        - keptnappversions
        - keptnworkloads
        - keptnworkloadversions
      verbs:
        - delete
    - apiGroups:
        - ""
      resources:
        - pods
      verbs:
        - delete
    - apiGroups:
        - ""
      resources:
        - pods
      verbs:
        - patch
    - apiGroups:
        - metrics.keptn.sh
      resources:
        - keptnmetrics
      verbs:
        - patch
    - apiGroups:
        - coordination.k8s.io
      resources:
        - leases
      resourceNames:
        - 6b866dd9.keptn.sh
      verbs:
        - list
    - apiGroups:
        - ""
      resources:
        - events
      verbs:
        - get
        - create
  metrics:
    - apiGroups:
        - ""
      resources:
        - secrets
      verbs:
        - get
    - apiGroups:
        - metrics.keptn.sh
      resources:
        - analyses
        - keptnmetrics
        - keptnmetricsproviders
      verbs:
        - get
    - apiGroups:
        - metrics.keptn.sh
      resources:
        - keptnmetrics
      verbs:
        - patch
    - apiGroups:
        - metrics.keptn.sh
      resources:
        - keptnmetrics/status
      verbs:
        - patch
    - apiGroups:
        - ""
      resources:
        - services
      resourceNames:
        - kubernetes
      verbs:
        - get
    - apiGroups:
        - discovery.k8s.io
      resources:
        - endpointslices
      resourceNames:
        - kubernetes
      verbs:
        - get
    - apiGroups:
        - coordination.k8s.io
      resources:
        - leases
      resourceNames:
        - 3f8532ca.keptn.sh
      verbs:
        - list
    - apiGroups:
        - ""
      resources:
        - events
      verbs:
        - get
        - create
  flags:
    - apiGroups:
        - ""
      resources:
        - pods
      verbs:
        - list
    - apiGroups:
        - core.openfeature.dev
      resources:
        - featureflags
        - featureflagsources
        - flagds
      verbs:
        - list
    - apiGroups:
        - core.openfeature.dev
      resources:
        - featureflags
      verbs:
        - get
        - watch
    - apiGroups:
        - core.openfeature.dev
      resources:
        - featureflags/status
        - featureflagsources/status
        - flagds/status
      verbs:
        - patch
    - apiGroups:
        - core.openfeature.dev
      resources:
        - featureflags/finalizers
      verbs:
        - update
    - apiGroups:
        - apiextensions.k8s.io
      resources:
        - customresourcedefinitions
      resourceNames:
        - featureflags.core.openfeature.dev
        - featureflagsources.core.openfeature.dev
        - flagds.core.openfeature.dev
      verbs:
        - get
    - apiGroups:
        - ""
      resources:
        - configmaps
        - services
      verbs:
        - get
        - list
    - apiGroups:
        - apps
      resources:
        - deployments
      verbs:
        - get
        - list
    - apiGroups:
        - gateway.networking.k8s.io
      resources:
        - httproutes
      verbs:
        - get
        - list
    - apiGroups:
        - networking.k8s.io
      resources:
        - ingresses
        - networkpolicies
      verbs:
        - get
        - list
    - apiGroups:
        - rbac.authorization.k8s.io
      resources:
        - rolebindings
        - roles
      verbs:
        - get
        - list
    - apiGroups:
        - ""
      resources:
        - configmaps
        - services
      verbs:
        - create
        - patch
        - delete
    - apiGroups:
        - apps
      resources:
        - deployments
      verbs:
        - create
        - patch
        - delete
    - apiGroups:
        - gateway.networking.k8s.io
      resources:
        - httproutes
      verbs:
        - create
        - patch
        - delete
    - apiGroups:
        - networking.k8s.io
      resources:
        - ingresses
      verbs:
        - create
        - patch
        - delete
    - apiGroups:
        - networking.k8s.io
      resources:
        - networkpolicies
      resourceNames:
        - sluice-flagd-proxy
      verbs:
        - create
        - patch
        - delete
    - apiGroups:
        - rbac.authorization.k8s.io
      resources:
        - rolebindings
        - roles
      resourceNames:
        - sluice-flags
      verbs:
        - create
        - patch
        - delete
    - apiGroups:
        - ""
      resources:
        - pods
      verbs:
        - patch
    - apiGroups:
        - coordination.k8s.io
      resources:
        - leases
      resourceNames:
        - 131bf64c.openfeature.dev
      verbs:
        - list
    - apiGroups:
        - ""
      resources:
        - events
      verbs:
        - get
        - create
