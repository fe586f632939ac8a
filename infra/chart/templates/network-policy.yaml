{{- if (.Values.networkPolicy).enabled }}
{{- $name := include "sluice.name" . }}
{{- $policy := .Values.networkPolicy }}
{{- $watcher := dict "matchLabels" (include "sluice.selector" . | fromYaml) }}

{{- /* A rule without peers would admit everybody, so the HTTP port gets one only if peers are listed. */}}
{{- $ingress := list }}
{{- if include "sluice.hasWebhook" . }}
{{- $ingress = append $ingress (dict "ports" (list (dict "port" "webhook")) "from" $policy.webhookFrom) }}
{{- end }}
{{- with $policy.httpFrom }}
{{- $ingress = append $ingress (dict "ports" (list (dict "port" "http")) "from" .) }}
{{- end }}
{{- $policies := dict $name (dict "podSelector" $watcher "ingress" $ingress) }}

{{- $egress := list (dict "ports" (list (dict "port" 53 "protocol" "UDP") (dict "port" 53 "protocol" "TCP"))) }}
{{- if eq .Values.mode "knative" }}
{{- /* A batch goes through Knative's gateway and activator, which also probe the pods. */}}
{{- $functions := dict "matchLabels" (dict "serving.knative.dev/service" (printf "%s-functions" $name)) }}
{{- $knative := dict "namespaceSelector" (dict "matchExpressions" (list (dict "key" "kubernetes.io/metadata.name" "operator" "In" "values" $policy.knativeNamespaces))) }}
{{- $_ := set $policies (printf "%s-functions" $name) (dict "podSelector" $functions "ingress" (list (dict "from" (list $knative)))) }}
{{- $egress = append $egress (dict "to" (list $knative)) }}
{{- end }}

{{- range $title, $spec := $policies }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ $title }}
  namespace: {{ $.Release.Namespace | quote }}
  labels: {{- include "sluice.labels" $ | nindent 4 }}
spec:
  podSelector: {{ toJson $spec.podSelector }}
  policyTypes: [Ingress{{ if $policy.egress }}, Egress{{ end }}]
  ingress: {{ toJson $spec.ingress }}
  {{- with $policy.egress }}
  egress: {{ concat $egress . | toJson }}
  {{- end }}
{{- end }}
{{- end }}
