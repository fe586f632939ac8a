apiVersion: v1
kind: Namespace
metadata: { name: catalog }
---
# The pods of the Deployment search get the variables that tell an in-process flagd provider where its flags are.
apiVersion: core.openfeature.dev/v1beta1
kind: InProcessConfiguration
metadata: { namespace: catalog, name: from-file }
spec:
  offlineFlagSourcePath: /flags/flags.json
---
apiVersion: v1
kind: ConfigMap
metadata: { namespace: catalog, name: flags }
data:
  flags.json: |
    { "flags": { "new-search": { "state": "ENABLED", "variants": { "on": true, "off": false }, "defaultVariant": "on" } } }
---
apiVersion: apps/v1
kind: Deployment
metadata: { namespace: catalog, name: search }
spec:
  selector:
    matchLabels: { app: search }
  template:
    metadata:
      labels: { app: search }
      annotations:
        openfeature.dev/enabled: "true"
        openfeature.dev/inprocessconfiguration: from-file
    spec:
      containers:
        - name: app
          image: "nginx:1.27"
          volumeMounts: [{ name: flags, mountPath: /flags }]
      volumes: [{ name: flags, configMap: { name: flags } }]
---
# The pods of this Deployment get a flagd sidecar, which serves the FeatureFlag from a file that Sluice keeps current.
apiVersion: core.openfeature.dev/v1beta1
kind: FeatureFlag
metadata: { namespace: catalog, name: pages }
spec:
  flagSpec:
    flags:
      reviews: { state: ENABLED, variants: { shown: true, hidden: false }, defaultVariant: hidden }
---
apiVersion: core.openfeature.dev/v1beta1
kind: FeatureFlagSource
metadata: { namespace: catalog, name: pages }
spec:
  sources: [{ source: pages, provider: file }]
---
apiVersion: apps/v1
kind: Deployment
metadata: { namespace: catalog, name: pages }
spec:
  selector:
    matchLabels: { app: pages }
  template:
    metadata:
      labels: { app: pages }
      annotations:
        openfeature.dev/enabled: "true"
        openfeature.dev/featureflagsource: pages
    spec:
      containers: [{ name: app, image: "nginx:1.27" }]
