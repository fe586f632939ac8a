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

{{/* True under Argo CD and `helm template`, where `lookup` finds nothing. No other `lookup` may be trusted then. */}}
{{- define "sluice.isOffline" -}}
{{ if not (lookup "v1" "Namespace" "" "kube-system") }}true{{ end }}
{{- end }}

{{- define "sluice.makesCertificate" -}}
{{- $certificate := .Values.webhook.certificate -}}
{{ if and (include "sluice.hasWebhook" .) (not $certificate.existingSecret) (not $certificate.certManager.enabled) }}true{{ end }}
{{- end }}

{{/* The Secret that the Job fills has a name of its own, since one of the type kubernetes.io/tls cannot be empty. */}}
{{- define "sluice.tlsSecret" -}}
{{- $certificate := .Values.webhook.certificate -}}
{{- $own := ternary "webhook" "tls" (eq (include "sluice.isOffline" .) "true") -}}
{{ $certificate.existingSecret | default (printf "%s-%s" (include "sluice.name" .) (ternary "issued" $own $certificate.certManager.enabled)) }}
{{- end }}

{{- define "sluice.bareContainer" -}}
name: sluice
image: {{ printf "%s:%s" .Values.image.repository (.Values.image.tag | default .Chart.AppVersion | toJson | trimAll "\"") | quote }}
imagePullPolicy: {{ .Values.image.pullPolicy }}
securityContext:
  runAsNonRoot: true
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: { drop: [ALL] }
  seccompProfile: { type: RuntimeDefault }
{{- end }}

{{/* The fields that the watcher's and the functions' containers share. It ends with env, so a caller can append variables. */}}
{{- define "sluice.container" -}}
{{ include "sluice.bareContainer" . }}
env:
  - name: SLUICE_TOKEN
    valueFrom:
      secretKeyRef: { name: {{ .Values.token.existingSecret | default (include "sluice.name" .) | quote }}, key: token }
  - { name: POD_NAMESPACE, value: {{ .Release.Namespace | quote }} }
  {{- range $name, $value := merge (dict) .Values.settings (dict "OPERATOR_NAMESPACE" .Release.Namespace) }}
  - { name: {{ quote $name }}, value: {{ kindIs "string" $value | ternary $value (toJson $value) | quote }} }
  {{- end }}
{{- end }}

{{- define "sluice.role" }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ .kind }}
metadata: {{ toJson .metadata }}
rules: {{- toYaml .rules | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ .kind }}Binding
metadata: {{ toJson .metadata }}
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: {{ .kind }}, name: {{ .metadata.name }} }
subjects: {{- toYaml .subjects | nindent 2 }}
{{- end }}
