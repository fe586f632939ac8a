{{- /* Rendered without a cluster, the chart cannot see whose the CRDs are, nor keep a token or a certificate. This Job can. */}}
{{- if include "sluice.isOffline" . }}
{{- $name := include "sluice.name" . }}
{{- $args := list }}
{{- $clusterRules := list }}
{{- $secrets := list }}
{{- if .Values.crds.install }}
{{- $args = append $args "--crds" }}
{{- $names := list }}
{{- range .Files.Get "generated/crds.json" | fromJsonArray }}{{ $names = append $names .metadata.name }}{{ end }}
{{- $crds := dict "apiGroups" (list "apiextensions.k8s.io") "resources" (list "customresourcedefinitions") }}
{{- $clusterRules = list (merge (dict "verbs" (list "create")) $crds) (merge (dict "verbs" (list "get" "patch") "resourceNames" $names) $crds) }}
{{- end }}
{{- if not .Values.token.existingSecret }}
{{- $args = append $args (printf "--token-secret=%s" $name) }}
{{- $secrets = append $secrets $name }}
{{- end }}
{{- if include "sluice.makesCertificate" . }}
{{- $args = append $args (printf "--tls-secret=%s" (include "sluice.tlsSecret" .)) }}
{{- $secrets = append $secrets (include "sluice.tlsSecret" .) }}
{{- $clusterRules = append $clusterRules (dict "apiGroups" (list "admissionregistration.k8s.io") "resources" (list "mutatingwebhookconfigurations") "resourceNames" (list $name) "verbs" (list "get" "patch")) }}
{{- end }}

{{- if $args }}
{{- $args = concat (list "bootstrap" $name (printf "--namespace=%s" .Release.Namespace) (printf "--release=%s" .Release.Name)) $args }}
{{- /* Argo CD runs the Job in each sync, and then removes it with its rights. */}}
{{- $hook := dict "argocd.argoproj.io/hook" "Sync" "argocd.argoproj.io/hook-delete-policy" "BeforeHookCreation,HookSucceeded" }}
{{- $everywhere := dict "name" (printf "%s-bootstrap" $name) "labels" (include "sluice.labels" . | fromYaml) "annotations" $hook }}
{{- $metadata := merge (dict "namespace" .Release.Namespace) $everywhere }}
{{- $subjects := list (dict "kind" "ServiceAccount" "name" $metadata.name "namespace" .Release.Namespace) }}
apiVersion: v1
kind: ServiceAccount
metadata: {{ toJson $metadata }}
{{- with $clusterRules }}
{{- include "sluice.role" (dict "kind" "ClusterRole" "metadata" $everywhere "rules" . "subjects" $subjects) }}
{{- end }}
{{- with $secrets }}
{{- $rule := dict "apiGroups" (list "") "resources" (list "secrets") "resourceNames" . "verbs" (list "get" "patch") }}
{{- include "sluice.role" (dict "kind" "Role" "metadata" $metadata "rules" (list $rule) "subjects" $subjects) }}
{{- end }}
---
apiVersion: batch/v1
kind: Job
{{- /* A Job cannot be edited, so other values give it another name. */}}
metadata: {{ merge (dict "name" (printf "%s-%s" $metadata.name (list .Values .Chart.AppVersion | toJson | sha256sum | trunc 8))) $metadata | toJson }}
spec:
  backoffLimit: 8
  ttlSecondsAfterFinished: 300
  template:
    metadata:
      # A mesh's sidecar would keep the Job from ending.
      labels: { sidecar.istio.io/inject: "false" }
    spec:
      restartPolicy: OnFailure
      serviceAccountName: {{ $metadata.name }}
      {{- include "sluice.pullSecrets" . | nindent 6 }}
      nodeSelector: {{ toJson .Values.nodeSelector }}
      tolerations: {{ toJson .Values.tolerations }}
      containers:
        - {{ include "sluice.bareContainer" . | indent 10 | trim }}
          args: {{ toJson $args }}
          resources: {{ toJson .Values.resources }}
{{- end }}
{{- end }}
