{{- /* Under Argo CD a chart cannot see who owns a CRD, nor keep a token or a certificate. `sluice bootstrap` can. */}}
{{- $name := include "sluice.name" . }}

{{- if .Values.crds.install }}
{{- $crds := dict "apiGroups" (list "apiextensions.k8s.io") "resources" (list "customresourcedefinitions") }}
{{- $names := .Files.Get "generated/crd-names.yaml" | fromYamlArray }}
{{- $rules := list (merge (dict "verbs" (list "create")) $crds) (merge (dict "verbs" (list "get" "patch") "resourceNames" $names) $crds) }}
{{- /* As a hook, so that the CRDs are there when Helm returns. The deadline ends a Job that Helm has given up on. */}}
{{- $hook := dict "helm.sh/hook" "pre-install,pre-upgrade" "helm.sh/hook-delete-policy" "before-hook-creation,hook-succeeded" }}
{{- include "sluice.job" (dict "root" . "suffix" "crds" "args" (list "--crds") "annotations" $hook "clusterRules" $rules "deadline" 900) }}
{{- end }}

{{- $args := list }}
{{- $secrets := list }}
{{- $clusterRules := list }}
{{- $tls := include "sluice.tlsSecret" . }}
{{- if not (or .Values.token.existingSecret (include "sluice.helmSecret" (list . $name))) }}
{{- $args = append $args (printf "--token-secret=%s" $name) }}
{{- $secrets = append $secrets $name }}
{{- end }}
{{- if and (include "sluice.makesCertificate" .) (not (include "sluice.helmSecret" (list . $tls))) }}
{{- $args = append $args (printf "--tls-secret=%s" $tls) }}
{{- $secrets = append $secrets $tls }}
{{- end }}
{{- $rules := list }}
{{- with $secrets }}{{ $rules = append $rules (dict "apiGroups" (list "") "resources" (list "secrets") "resourceNames" . "verbs" (list "get" "patch")) }}{{ end }}
{{- if include "sluice.hasWebhook" . }}
{{- $args = append $args "--secret-path" }}
{{- $rules = append $rules (dict "apiGroups" (list "apps") "resources" (list "deployments") "resourceNames" (list $name) "verbs" (list "get")) }}
{{- $clusterRules = list (dict "apiGroups" (list "admissionregistration.k8s.io") "resources" (list "mutatingwebhookconfigurations") "resourceNames" (list $name) "verbs" (list "get" "patch")) }}
{{- end }}
{{- if $args }}
{{- /* No Helm hook fits. The Secrets do not exist before the release, and `--wait` would wait for pods that need them filled. */}}
{{- include "sluice.job" (dict "root" . "suffix" "bootstrap" "args" $args "annotations" dict "clusterRules" $clusterRules "rules" $rules) }}
{{- end }}

{{- /* A Job that runs `sluice bootstrap`, with an account that has these rules in the cluster and in the namespace. */}}
{{- define "sluice.job" }}
{{- $root := .root }}
{{- $namespace := $root.Release.Namespace }}
{{- $name := include "sluice.name" $root }}
{{- /* Argo CD runs the Job in each sync, and then removes it with its rights. It then ignores Helm's hook annotations. */}}
{{- $annotations := merge (dict "argocd.argoproj.io/hook" "Sync" "argocd.argoproj.io/hook-delete-policy" "BeforeHookCreation,HookSucceeded") .annotations }}
{{- $everywhere := dict "name" (printf "%s-%s" $name .suffix) "labels" (include "sluice.labels" $root | fromYaml) "annotations" $annotations }}
{{- $metadata := merge (dict "namespace" $namespace) $everywhere }}
{{- $subjects := list (dict "kind" "ServiceAccount" "name" $metadata.name "namespace" $namespace) }}
---
apiVersion: v1
kind: ServiceAccount
metadata: {{ toJson $metadata }}
{{- with .clusterRules }}
{{- include "sluice.role" (dict "kind" "ClusterRole" "metadata" $everywhere "rules" . "subjects" $subjects) }}
{{- end }}
{{- with .rules }}
{{- include "sluice.role" (dict "kind" "Role" "metadata" $metadata "rules" . "subjects" $subjects) }}
{{- end }}
---
apiVersion: batch/v1
kind: Job
{{- /* A Job runs once and cannot be edited, so other values or another revision give it another name. */}}
{{- $hash := list $root.Values $root.Chart.AppVersion $root.Release.Revision | toJson | sha256sum | trunc 8 }}
metadata: {{ merge (dict "name" (printf "%s-%s" $metadata.name $hash)) $metadata | toJson }}
spec:
  backoffLimit: 8
  {{- with .deadline }}
  activeDeadlineSeconds: {{ . }}
  {{- end }}
  ttlSecondsAfterFinished: 300
  template:
    metadata:
      # A mesh's sidecar would keep the Job from ending.
      labels: { sidecar.istio.io/inject: "false" }
    spec:
      restartPolicy: OnFailure
      serviceAccountName: {{ $metadata.name }}
      {{- include "sluice.pullSecrets" $root | nindent 6 }}
      nodeSelector: {{ toJson $root.Values.nodeSelector }}
      tolerations: {{ toJson $root.Values.tolerations }}
      affinity: {{ toJson (pick $root.Values.affinity "nodeAffinity") }}
      containers:
        - {{ include "sluice.bareContainer" $root | indent 10 | trim }}
          args: {{ concat (list "bootstrap" $name (printf "--namespace=%s" $namespace) (printf "--release=%s" $root.Release.Name)) .args | toJson }}
          resources: {{ toJson $root.Values.resources }}
{{- end }}
