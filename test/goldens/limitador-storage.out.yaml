# Disk
Deployment limits/limitador-a storage:
  strategy:
    type: Recreate
  args: disk --optimize disk /var/lib/limitador/data
  mounts:
    - name: storage
      mountPath: /var/lib/limitador/data
  volumes:
    - name: storage
      persistentVolumeClaim:
        claimName: limitador-a
Limitador limits/a status.conditions:
  Ready: "True Ready: Limitador is ready"
PersistentVolumeClaim limits/limitador-a spec:
  accessModes:
    - ReadWriteOnce
  resources:
    requests:
      storage: 1Gi
  storageClassName: fast
---
# The claim grows, but its class cannot change
Limitador limits/a status.conditions:
  Ready: "True Ready: Limitador is ready"
  StorageApplied: "False ClaimDiffers: spec.storage.disk.persistentVolumeClaim.storageClassName: cannot change on PersistentVolumeClaim limits/limitador-a"
PersistentVolumeClaim limits/limitador-a spec:
  accessModes:
    - ReadWriteOnce
  resources:
    requests:
      storage: 2Gi
  storageClassName: fast
---
# It cannot shrink
Limitador limits/a status.conditions:
  Ready: "True Ready: Limitador is ready"
  StorageApplied: "False ClaimDiffers: spec.storage.disk.persistentVolumeClaim.resources.requests: PersistentVolumeClaim limits/limitador-a cannot shrink from 2Gi"
---
# A switch to a Secret that is missing keeps the pods and the claim
Limitador limits/a status.conditions:
  Ready: 'False ReconcilliationError: spec.storage.redis.configSecretRef: secrets "redis" not found'
---
# So does a Secret without a URL
Limitador limits/a status.conditions:
  Ready: "False ReconcilliationError: spec.storage.redis.configSecretRef \"redis\": the storage config Secret doesn't have the `URL` field"
---
# Redis
Deployment limits/limitador-a storage:
  strategy:
    type: RollingUpdate
    rollingUpdate: {}
  args: redis $(LIMITADOR_OPERATOR_REDIS_URL)
  env:
    - name: LIMITADOR_OPERATOR_REDIS_URL
      valueFrom:
        secretKeyRef:
          name: redis
          key: URL
  mounts: []
  volumes: []
Limitador limits/a status.conditions:
  Ready: "True Ready: Limitador is ready"
PersistentVolumeClaim limits/limitador-a spec: null
---
# Cached Redis
Deployment limits/limitador-a storage:
  strategy:
    type: RollingUpdate
    rollingUpdate: {}
  args: redis_cached $(LIMITADOR_OPERATOR_REDIS_URL) --flush-period 0 --max-cached 20 --response-timeout 99 --batch-size 7
  env:
    - name: LIMITADOR_OPERATOR_REDIS_URL
      valueFrom:
        secretKeyRef:
          name: redis
          key: URL
  mounts: []
  volumes: []
---
# No Secret named
Limitador limits/a status.conditions:
  Ready: "False ReconcilliationError: spec.storage.redis.configSecretRef: there's no ConfigSecretRef set"
---
# Memory
Deployment limits/limitador-a storage:
  strategy:
    type: RollingUpdate
    rollingUpdate: {}
  args: memory
  mounts: []
  volumes: []
Limitador limits/a status.conditions:
  Ready: "True Ready: Limitador is ready"
