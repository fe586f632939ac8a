# embedded: the watcher and the functions in one pod.
# lambda:   the watcher alone, sending to aws.queueUrl. The functions come from serverless.yml.
# knative:  the watcher, and the functions as a Knative Service that scales to zero.
mode: embedded

image:
  # No image is published: build the Dockerfile and push it to your registry.
  repository: sluice
  # The chart's appVersion if empty.
  tag: ""
  pullPolicy: IfNotPresent
# Names of Secrets.
imagePullSecrets: []

# With an in-memory queue, only the pod that holds the Lease works. With SQS, each replica sends every change.
replicas: 1

crds:
  # A CRD that something else installed is left as it is. An uninstall never removes one.
  install: true

# Any variable of docs/reference.md. In lambda mode the functions take theirs from serverless.yml.
settings: {}

token:
  # A Secret with the key "token". If empty, the chart makes one and keeps it across upgrades.
  # Name your own where the chart is rendered without a cluster, as Argo CD does.
  existingSecret: ""

aws:
  # The FIFO queue. Required in lambda mode; in the others it replaces the in-memory queue.
  queueUrl: ""
  # The IAM role of the watcher's ServiceAccount.
  roleArn: ""

resources:
  requests: { cpu: 50m, memory: 128Mi }
  limits: { memory: 1Gi }

knative:
  maxScale: 2
  resources:
    requests: { cpu: 100m, memory: 128Mi }
    limits: { memory: 1Gi }

nodeSelector: {}
tolerations: []
affinity: {}
podAnnotations: {}
