{{- $name := include "sluice.name" . }}
{{- $rules := .Files.Get "generated/rules.yaml" | fromYaml }}
{{- $watcher := dict "kind" "ServiceAccount" "name" $name "namespace" .Release.Namespace }}
{{- $functions := dict "kind" "ServiceAccount" "name" (printf "%s-functions" $name) "namespace" .Release.Namespace }}

apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "sluice.labels" . | nindent 4 }}
  {{- with .Values.aws.roleArn }}
  annotations: { eks.amazonaws.com/role-arn: {{ quote . }} }
  {{- end }}
{{- if ne .Values.mode "embedded" }}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ $functions.name }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "sluice.labels" . | nindent 4 }}
{{- end }}

{{- $labels := include "sluice.labels" . | fromYaml }}
{{- $roles := dict "watcher" (list $rules.watcher (list $watcher)) }}
{{- $runners := list (ternary $watcher $functions (eq .Values.mode "embedded")) }}
{{- if eq .Values.mode "lambda" }}
{{- /* On EKS, access entries put the functions' IAM roles in these groups. Elsewhere they use the ServiceAccount. */}}
{{- $runners = append $runners (dict "kind" "Group" "name" (printf "%s:reconcile" $name)) }}
{{- $_ := set $roles "resync" (list $rules.resync (list $functions (dict "kind" "Group" "name" (printf "%s:resync" $name)))) }}
{{- end }}
{{- if or (eq .Values.mode "remote") (and (eq .Values.mode "knative") .Values.knative.registrySecret) }}
{{- /* Functions with a registry answer POST /resync themselves. */}}
{{- $_ := set $roles "resync" (list $rules.resync (list $functions)) }}
{{- end }}
{{- range $function, $granted := $rules.functions }}
{{- if has $function (include "sluice.functions" $ | fromJsonArray) }}
{{- $_ := set $roles $function (list $granted $runners) }}
{{- end }}
{{- end }}
{{- if has (toString .Values.settings.SLUICE_VERIFY_LIMITS | lower) (list "true" "t" "1") }}
{{- $_ := set $roles "proof" (list $rules.proof $runners) }}
{{- end }}
{{- if include "sluice.hasWebhook" . }}
{{- $registration := dict "apiGroups" (list "admissionregistration.k8s.io") "resources" (list "mutatingwebhookconfigurations") "resourceNames" (list $name) "verbs" (list "get") }}
{{- $_ := set $roles "admission" (list (append $rules.admission $registration) (list $watcher)) }}
{{- end }}

{{- range $role, $parts := $roles }}
{{- include "sluice.role" (dict "kind" "ClusterRole" "metadata" (dict "name" (printf "%s-%s" $name $role) "labels" $labels) "rules" (first $parts) "subjects" (last $parts)) }}
{{- end }}
{{- if not .Values.aws.queueUrl }}
{{- include "sluice.role" (dict "kind" "Role" "metadata" (dict "name" (printf "%s-lease" $name) "namespace" .Release.Namespace "labels" $labels) "rules" $rules.lease "subjects" (list $watcher)) }}
{{- end }}
