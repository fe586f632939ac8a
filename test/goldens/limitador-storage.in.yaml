about: Disk
show: [Deployment.storage, PersistentVolumeClaim.spec, Limitador.status.conditions]
put:
  Limitador limits/a:
    spec: { storage: { disk: { optimize: disk, persistentVolumeClaim: { storageClassName: fast } } } }
---
about: The claim grows, but its class cannot change
put:
  Limitador limits/a:
    spec:
      {
        storage:
          { disk: { optimize: disk, persistentVolumeClaim: { storageClassName: slow, resources: { requests: 2Gi } } } },
      }
---
about: It cannot shrink
put:
  Limitador limits/a:
    spec: { storage: { disk: { optimize: disk, persistentVolumeClaim: { resources: { requests: 1500M } } } } }
---
about: A switch to a Secret that is missing keeps the pods and the claim
put:
  Limitador limits/a: { spec: { storage: { redis: { configSecretRef: { name: redis } } } } }
---
about: So does a Secret without a URL
put:
  Secret limits/redis: { data: { url: eA== } }
---
about: Redis
put:
  Secret limits/redis: { data: { URL: eA== } }
---
about: Cached Redis
put:
  Limitador limits/a:
    spec:
      storage:
        redis-cached:
          configSecretRef: { name: redis }
          options: { batch-size: 7, response-timeout: 99, max-cached: 20, flush-period: 0 }
---
about: No Secret named
put:
  Limitador limits/a: { spec: { storage: { redis: {} } } }
---
about: Memory
put:
  Limitador limits/a: { spec: {} }
