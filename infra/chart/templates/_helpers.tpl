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
{{- $all := keys (.Files.Get "generated/rules.yaml" | fromYaml).functions -}}
{{ .Values.settings.SLUICE_FUNCTIONS | default (join "," $all) | nospace | splitList "," | toJson }}
{{- end }}

{{- define "sluice.hasWebhook" -}}
{{ range include "sluice.functions" . | fromJsonArray }}{{ if has . (list "gates" "flags" "admission") }}true{{ end }}{{ end }}
{{- end }}

{{- define "sluice.makesCertificate" -}}
{{- $certificate := .Values.webhook.certificate -}}
{{ if and (include "sluice.hasWebhook" .) (not $certificate.existingSecret) (not $certificate.certManager.enabled) }}true{{ end }}
{{- end }}

{{/* `lookup` finds nothing under Argo CD and `helm template`. Their Secret has had a name of its own since 0.2. */}}
{{- define "sluice.tlsSecret" -}}
{{- $certificate := .Values.webhook.certificate -}}
{{- $own := ternary "webhook" "tls" (empty (lookup "v1" "Namespace" "" "kube-system")) -}}
{{ $certificate.existingSecret | default (printf "%s-%s" (include "sluice.name" .) (ternary "issued" $own $certificate.certManager.enabled)) }}
{{- end }}

{{/* Up to 0.2, Helm itself filled the Secrets. This gives the type and data of such a Secret, as JSON, and else nothing. */}}
{{- define "sluice.helmSecret" -}}
{{- $stored := lookup "v1" "Secret" (first .).Release.Namespace (last .) -}}
{{ if and $stored.data (not (dig "metadata" "annotations" "sluice/filled-by" "" $stored)) }}{{ pick $stored "type" "data" | toJson }}{{ end }}
{{- end }}

{{/* An empty Secret for `sluice bootstrap` to fill. One that Helm filled keeps its data in the release, or Helm would remove that. */}}
{{- define "sluice.secret" -}}
apiVersion: v1
kind: Secret
metadata:
  name: {{ last . }}
  namespace: {{ (first .).Release.Namespace | quote }}
  labels: {{- include "sluice.labels" (first .) | nindent 4 }}
{{- with include "sluice.helmSecret" . }}
{{ fromJson . | toYaml }}
{{- else }}
  annotations: { sluice/filled-by: bootstrap }
{{- end }}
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
