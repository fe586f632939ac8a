{{/* The name is kept short enough for the suffixes that the chart and Knative add. */}}
{{- define "sluice.name" -}}
{{ ternary .Release.Name (printf "%s-sluice" .Release.Name) (contains "sluice" .Release.Name) | trunc 36 | trimSuffix "-" }}
{{- end }}

{{- define "sluice.labels" -}}
app.kubernetes.io/name: sluice
app.kubernetes.io/instance: {{ .Release.Name | quote }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{- define "sluice.selector" -}}
app.kubernetes.io/name: sluice
app.kubernetes.io/instance: {{ .Release.Name | quote }}
app.kubernetes.io/component: watcher
{{- end }}

{{- define "sluice.pullSecrets" -}}
imagePullSecrets: [{{ range .Values.imagePullSecrets }}{ name: {{ quote . }} }, {{ end }}]
{{- end }}

{{/* The functions that are turned on, as a JSON list. */}}
{{- define "sluice.functions" -}}
{{- $all := append (keys (.Files.Get "generated/rules.yaml" | fromYaml).functions) "flags" -}}
{{ .Values.settings.SLUICE_FUNCTIONS | default (join "," $all) | nospace | splitList "," | toJson }}
{{- end }}

{{- define "sluice.hasWebhook" -}}
{{ range include "sluice.functions" . | fromJsonArray }}{{ if has . (list "gates" "flags" "admission") }}true{{ end }}{{ end }}
{{- end }}

{{- define "sluice.tlsSecret" -}}
{{- $certificate := .Values.webhook.certificate -}}
{{ $certificate.existingSecret | default (printf "%s-%s" (include "sluice.name" .) (ternary "issued" "tls" $certificate.certManager.enabled)) }}
{{- end }}

{{/* The fields that the watcher's and the functions' containers share. It ends with env, so a caller can append variables. */}}
{{- define "sluice.container" -}}
name: sluice
image: {{ printf "%s:%s" .Values.image.repository (.Values.image.tag | default .Chart.AppVersion | toJson | trimAll "\"") | quote }}
imagePullPolicy: {{ .Values.image.pullPolicy }}
securityContext:
  runAsNonRoot: true
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: { drop: [ALL] }
  seccompProfile: { type: RuntimeDefault }
env:
  - name: SLUICE_TOKEN
    valueFrom:
      secretKeyRef: { name: {{ .Values.token.existingSecret | default (include "sluice.name" .) | quote }}, key: token }
  - { name: POD_NAMESPACE, value: {{ .Release.Namespace | quote }} }
  {{- range $name, $value := merge (dict) .Values.settings (dict "OPERATOR_NAMESPACE" .Release.Namespace) }}
  - { name: {{ quote $name }}, value: {{ kindIs "string" $value | ternary $value (toJson $value) | quote }} }
  {{- end }}
{{- end }}
