# embedded: the watcher and the functions in one pod.
# lambda:   the watcher alone, sending to aws.queueUrl. The functions come from serverless.yml.
# knative:  the watcher, and the functions as a Knative Service that scales to zero.
# remote:   the watcher alone, calling `sluice serve` at functionsUrl. `sluice join` prints the values.
mode: embedded
functionsUrl: ""

image:
  # The chart of a release has its image here, with the digest in the tag.
  repository: sluice
  # The chart's appVersion if empty.
  tag: ""
  pullPolicy: IfNotPresent
# Names of Secrets.
imagePullSecrets: []

# Every replica serves the pod webhook. With an in-memory queue, only the one that holds the Lease reconciles.
# With SQS, every replica sends every change.
replicas: 2

crds:
  # A Job installs them. A CRD that something else installed is left as it is, and an uninstall removes none.
  install: true

# Any variable of docs/reference/settings.md. In lambda mode the functions take theirs from serverless.yml.
# SLUICE_FUNCTIONS also decides which webhooks are registered and which roles are granted.
settings: {}

webhook:
  # The pods' port. A private GKE cluster lets its control plane reach only 443 and 10250.
  port: 9443
  # If not empty, only these namespaces get gates and flags, and deniedNamespaces is not used.
  allowedNamespaces: []
  # The release's namespace, Knative's and Kubernetes' are always excluded too.
  deniedNamespaces: [cert-manager, keptn-system, observability, monitoring]
  flags:
    # With Ignore, a pod that is made while Sluice is down starts without its variables. With Fail, it is refused.
    failurePolicy: Ignore
    objectSelector: {}
  # Unless one of the two below is chosen, the chart makes a certificate for ten years and keeps it across upgrades.
  certificate:
    certManager:
      enabled: false
      # If empty, the chart makes a self-signed CA.
      issuerRef: {}
    # A TLS Secret for the host NAME.NAMESPACE.svc.
    existingSecret: ""
    # Its CA, in PEM. If empty, the Secret's ca.crt.
    caBundle: ""

token:
  # A Secret with the key "token". If empty, the chart makes one and keeps it across upgrades.
  existingSecret: ""

clusterToken:
  # In a fleet, a Secret whose key "token" is the token of this cluster's registry entry.
  existingSecret: ""

aws:
  # The FIFO queue. Required in lambda mode; in the others it replaces the in-memory queue.
  queueUrl: ""
  # The IAM role of the watcher's ServiceAccount.
  roleArn: ""

networkPolicy:
  enabled: false
  # NetworkPolicy peers that may call the webhook: the API server's addresses, as an ipBlock. If empty, everybody may.
  webhookFrom: []
  # Peers that may call /metrics and /resync, such as your Prometheus. If empty, nobody may.
  httpFrom: []
  # NetworkPolicy egress rules, for the API server, AWS and your metrics servers. DNS is added. If empty, egress is not limited.
  egress: []
  # In knative mode, the namespaces of Knative's activator and gateway. Only these may call the functions.
  knativeNamespaces: [knative-serving, kourier-system, istio-system]

# serviceMonitor and alerts need the Prometheus Operator's CRDs.
monitoring:
  serviceMonitor: false
  # The rules of alerts.yaml.
  alerts: false
  # dashboard.json, in a ConfigMap that Grafana's sidecar finds.
  dashboard: false
  # Labels of these objects, for your Prometheus to select them by.
  labels: {}

resources:
  requests: { cpu: 50m, memory: 128Mi }
  limits: { memory: 1Gi }

knative:
  maxScale: 2
  # A Secret with one key for each further cluster that the functions serve: its entry in the registry.
  registrySecret: ""
  resources:
    requests: { cpu: 100m, memory: 128Mi }
    limits: { memory: 1Gi }

nodeSelector: {}
tolerations: []
affinity: {}
podAnnotations: {}
