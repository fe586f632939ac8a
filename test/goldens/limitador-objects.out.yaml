# No spec gives every default
Deployment limits/limitador-a metadata:
  name: limitador-a
  namespace: limits
  labels:
    app: limitador
    limitador-resource: a
    app.kubernetes.io/name: limitador
    app.kubernetes.io/component: limitador
    app.kubernetes.io/instance: a
    app.kubernetes.io/managed-by: limitador-operator
    app.kubernetes.io/part-of: kuadrant
  ownerReferences:
    - apiVersion: limitador.kuadrant.io/v1alpha1
      kind: Limitador
      name: a
      controller: true
      blockOwnerDeletion: true
Deployment limits/limitador-a spec:
  selector:
    matchLabels:
      app: limitador
      limitador-resource: a
  strategy:
    type: RollingUpdate
    rollingUpdate: {}
  template:
    metadata:
      labels:
        app: limitador
        limitador-resource: a
        app.kubernetes.io/name: limitador
        app.kubernetes.io/component: limitador
        app.kubernetes.io/instance: a
        app.kubernetes.io/managed-by: limitador-operator
        app.kubernetes.io/part-of: kuadrant
    spec:
      containers:
        - name: limitador
          image: quay.io/kuadrant/limitador:v2.4.0
          imagePullPolicy: IfNotPresent
          command:
            - limitador-server
          args:
            - --http-port
            - "8080"
            - --rls-port
            - "8081"
            - /home/limitador/etc/limitador-config.yaml
            - memory
          ports:
            - name: http
              containerPort: 8080
              protocol: TCP
            - name: grpc
              containerPort: 8081
              protocol: TCP
          livenessProbe:
            httpGet:
              path: /status
              port: 8080
              scheme: HTTP
            initialDelaySeconds: 5
            timeoutSeconds: 2
            periodSeconds: 10
            successThreshold: 1
            failureThreshold: 3
          readinessProbe:
            httpGet:
              path: /status
              port: 8080
              scheme: HTTP
            initialDelaySeconds: 5
            timeoutSeconds: 5
            periodSeconds: 10
            successThreshold: 1
            failureThreshold: 3
          resources:
            requests:
              cpu: 250m
              memory: 32Mi
            limits:
              cpu: 500m
              memory: 64Mi
          volumeMounts:
            - name: config-file
              mountPath: /home/limitador/etc
      volumes:
        - name: config-file
          configMap:
            name: limitador-limits-config-a
Limitador limits/a status:
  service:
    host: limitador-a.limits.svc.cluster.local
    ports:
      http: 8080
      grpc: 8081
  conditions:
    Ready: "True Ready: Limitador is ready"
  observedGeneration: 1
Service limits/limitador-a spec:
  type: ClusterIP
  clusterIP: None
  selector:
    app: limitador
    limitador-resource: a
  ports:
    - name: http
      port: 8080
      protocol: TCP
      targetPort: http
    - name: grpc
      port: 8081
      protocol: TCP
      targetPort: grpc
---
# Every field
Deployment limits/limitador-a spec:
  selector:
    matchLabels:
      app: limitador
      limitador-resource: a
  strategy:
    type: RollingUpdate
    rollingUpdate: {}
  template:
    metadata:
      labels:
        app: limitador
        limitador-resource: a
        app.kubernetes.io/name: limitador
        app.kubernetes.io/component: limitador
        app.kubernetes.io/instance: a
        app.kubernetes.io/managed-by: limitador-operator
        app.kubernetes.io/part-of: kuadrant
    spec:
      containers:
        - name: limitador
          image: example.com/limitador:1
          imagePullPolicy: IfNotPresent
          command:
            - limitador-server
          args:
            - --rate-limit-headers
            - NONE
            - --limit-name-in-labels
            - --tracing-endpoint
            - ""
            - -vv
            - --http-port
            - "9000"
            - --rls-port
            - "9001"
            - --metric-labels-default
            - descriptors[1]
            - /home/limitador/etc/limitador-config.yaml
            - memory
          ports:
            - name: http
              containerPort: 9000
              protocol: TCP
            - name: grpc
              containerPort: 9001
              protocol: TCP
          livenessProbe:
            httpGet:
              path: /status
              port: 9000
              scheme: HTTP
            initialDelaySeconds: 5
            timeoutSeconds: 2
            periodSeconds: 10
            successThreshold: 1
            failureThreshold: 3
          readinessProbe:
            httpGet:
              path: /status
              port: 9000
              scheme: HTTP
            initialDelaySeconds: 5
            timeoutSeconds: 5
            periodSeconds: 10
            successThreshold: 1
            failureThreshold: 3
          resources:
            limits:
              cpu: "1"
          volumeMounts:
            - name: config-file
              mountPath: /home/limitador/etc
      volumes:
        - name: config-file
          configMap:
            name: limitador-limits-config-a
      affinity:
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            - topologyKey: zone
      imagePullSecrets:
        - name: pull
  replicas: 3
Limitador limits/a status:
  service:
    host: limitador-a.limits.svc.corp.example
    ports:
      http: 9000
      grpc: 9001
  conditions:
    Ready: "True Ready: Limitador is ready"
  observedGeneration: 2
PodDisruptionBudget limits/limitador-a spec:
  maxUnavailable: 25%
  selector:
    matchLabels:
      app: limitador
      limitador-resource: a
Service limits/limitador-a spec:
  type: ClusterIP
  clusterIP: None
  selector:
    app: limitador
    limitador-resource: a
  ports:
    - name: http
      port: 9000
      protocol: TCP
      targetPort: http
    - name: grpc
      port: 9001
      protocol: TCP
      targetPort: grpc
