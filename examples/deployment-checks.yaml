# The pods of each new version wait until a task has passed.
apiVersion: v1
kind: Namespace
metadata:
  name: payments
  annotations:
    keptn.sh/lifecycle-toolkit: enabled
---
apiVersion: lifecycle.keptn.sh/v1
kind: KeptnTaskDefinition
metadata: { namespace: payments, name: schema-is-migrated }
spec:
  container: { name: check, image: "busybox:1.37", command: ["true"] }
---
apiVersion: lifecycle.keptn.sh/v1
kind: KeptnTaskDefinition
metadata: { namespace: payments, name: change-is-approved }
spec:
  retries: 0
  container: { name: check, image: "busybox:1.37", command: ["false"] }
---
apiVersion: apps/v1
kind: Deployment
metadata: { namespace: payments, name: checkout }
spec:
  selector:
    matchLabels: { app: checkout }
  template:
    metadata:
      labels: { app: checkout }
      annotations:
        keptn.sh/workload: checkout
        keptn.sh/version: "1.0"
        keptn.sh/pre-deployment-tasks: schema-is-migrated
    spec:
      containers:
        - { name: app, image: "nginx:1.27" }
