{{- $metadata := dict "name" (include "sluice.name" .) "namespace" .Release.Namespace "labels" (merge (include "sluice.labels" . | fromYaml) .Values.monitoring.labels) }}
{{- if .Values.monitoring.serviceMonitor }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata: {{ toJson $metadata }}
spec:
  selector:
    matchLabels: { app.kubernetes.io/name: sluice, app.kubernetes.io/instance: {{ quote .Release.Name }} }
  endpoints: [{ port: http, path: /metrics }]
{{- end }}
{{- if .Values.monitoring.alerts }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata: {{ toJson $metadata }}
spec: {{- .Files.Get "alerts.yaml" | nindent 2 }}
{{- end }}
{{- if .Values.monitoring.dashboard }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "sluice.name" . }}-dashboard
  namespace: {{ .Release.Namespace }}
  labels: {{ merge (dict "grafana_dashboard" "1") $metadata.labels | toJson }}
data:
  sluice.json: {{ .Files.Get "dashboard.json" | toJson }}
{{- end }}
