{{- $name := include "sluice.name" . }}
{{- $hasWebhook := include "sluice.hasWebhook" . }}
{{- /* `helm upgrade --reuse-values` does not add the defaults of new values. */}}
{{- $webhookPort := .Values.webhook.port | default 9443 | int }}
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
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{- include "sluice.selector" . | nindent 14 }}
      {{- if $hasWebhook }}
      volumes:
        - name: tls
          # With the keys listed, a pod waits until the Secret has them.
          secret: { secretName: {{ include "sluice.tlsSecret" . | quote }}, items: [{ key: tls.crt, path: tls.crt }, { key: tls.key, path: tls.key }] }
      {{- end }}
      containers:
        - {{ include "sluice.container" . | indent 10 | trim }}
            {{- with .Values.aws.queueUrl }}
            - { name: SLUICE_QUEUE_URL, value: {{ quote . }} }
            {{- end }}
            {{- with dig "clusterToken" "existingSecret" "" .Values.AsMap }}
            - { name: SLUICE_CLUSTER_TOKEN, valueFrom: { secretKeyRef: { name: {{ quote . }}, key: token } } }
            {{- end }}
          args:
            - {{ ternary "run" "watch" (eq .Values.mode "embedded") }}
            {{- if eq .Values.mode "knative" }}
            - --functions-url=http://{{ $name }}-functions.{{ .Release.Namespace }}.svc.{{ .Values.settings.SLUICE_CLUSTER_DOMAIN | default "cluster.local" }}
            {{- else if eq .Values.mode "remote" }}
            - {{ printf "--functions-url=%s" .Values.functionsUrl | quote }}
            {{- end }}
            {{- if $hasWebhook }}
            - --webhook-port={{ $webhookPort }}
            - --webhook-registration={{ $name }}
            - --tls-cert=/tls/tls.crt
            - --tls-key=/tls/tls.key
          volumeMounts: [{ name: tls, mountPath: /tls, readOnly: true }]
          {{- if semverCompare ">=1.30-0" .Capabilities.KubeVersion.Version }}
          # The API server keeps calling a pod's webhook for a moment after the pod has begun to terminate.
          lifecycle: { preStop: { sleep: { seconds: 5 } } }
          {{- end }}
          {{- end }}
          ports: [{ name: http, containerPort: 8080 }, { name: webhook, containerPort: {{ $webhookPort }} }]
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
  ports: [{ name: http, port: 8080, targetPort: http }, { name: webhook, port: 443, targetPort: webhook }]
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "sluice.labels" . | nindent 4 }}
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {{- include "sluice.selector" . | nindent 6 }}
