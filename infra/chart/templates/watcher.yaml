{{- $name := include "sluice.name" . }}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "sluice.labels" . | nindent 4 }}
spec:
  replicas: {{ .Values.replicas }}
  selector:
    matchLabels: {{- include "sluice.selector" . | nindent 6 }}
  template:
    metadata:
      labels: {{- include "sluice.selector" . | nindent 8 }}
      annotations: {{ toJson .Values.podAnnotations }}
    spec:
      serviceAccountName: {{ $name }}
      {{- include "sluice.pullSecrets" . | nindent 6 }}
      nodeSelector: {{ toJson .Values.nodeSelector }}
      tolerations: {{ toJson .Values.tolerations }}
      affinity: {{ toJson .Values.affinity }}
      containers:
        - {{ include "sluice.container" . | indent 10 | trim }}
            - { name: POD_NAMESPACE, value: {{ .Release.Namespace | quote }} }
            {{- with .Values.aws.queueUrl }}
            - { name: SLUICE_QUEUE_URL, value: {{ quote . }} }
            {{- end }}
          {{- if eq .Values.mode "embedded" }}
          args: [run]
          {{- else if eq .Values.mode "lambda" }}
          args: [watch]
          {{- else }}
          args:
            - watch
            - --functions-url=http://{{ $name }}-functions.{{ .Release.Namespace }}.svc.{{ .Values.settings.SLUICE_CLUSTER_DOMAIN | default "cluster.local" }}
          {{- end }}
          ports: [{ name: http, containerPort: 8080 }]
          # Planning a large graph keeps the process busy for a few seconds.
          livenessProbe: { httpGet: { path: /healthz, port: http }, timeoutSeconds: 10, periodSeconds: 20 }
          readinessProbe: { httpGet: { path: /readyz, port: http }, timeoutSeconds: 5, periodSeconds: 5 }
          resources: {{ toJson .Values.resources }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "sluice.labels" . | nindent 4 }}
spec:
  selector: {{- include "sluice.selector" . | nindent 4 }}
  ports: [{ name: http, port: 8080, targetPort: http }]
