about: No spec gives every default
show: [Deployment.metadata, Deployment.spec, Service.spec, PodDisruptionBudget.spec, Limitador.status]
put:
  Limitador limits/a: {}
---
about: Every field
settings: { SLUICE_CLUSTER_DOMAIN: corp.example }
put:
  Limitador limits/a:
    spec:
      replicas: 3
      image: example.com/limitador:1
      version: ignored
      imagePullSecrets: [{ name: pull }]
      affinity: { podAntiAffinity: { requiredDuringSchedulingIgnoredDuringExecution: [{ topologyKey: zone }] } }
      resourceRequirements: { limits: { cpu: 1 } }
      listener: { http: { port: 9000 }, grpc: { port: 9001 } }
      rateLimitHeaders: NONE
      telemetry: exhaustive
      tracing: { endpoint: "" }
      verbosity: 2
      metricLabelsDefault: descriptors[1]
      pdb: { maxUnavailable: 25% }
