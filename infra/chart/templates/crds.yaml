{{- if .Values.crds.install }}
{{- range $crd := .Files.Get "generated/crds.json" | fromJsonArray }}
{{- $stored := lookup $crd.apiVersion $crd.kind "" $crd.metadata.name }}
{{- $owner := list (dig "metadata" "annotations" "meta.helm.sh/release-namespace" "" $stored) (dig "metadata" "annotations" "meta.helm.sh/release-name" "" $stored) }}
{{- if or (not $stored) (deepEqual $owner (list $.Release.Namespace $.Release.Name)) }}
{{- /* Helm, Argo CD and Flux must all keep the CRDs, since deleting one deletes every policy of its kind. */}}
{{- $_ := set $crd.metadata "annotations" (dict "helm.sh/resource-policy" "keep" "argocd.argoproj.io/sync-options" "Prune=false,Delete=false" "kustomize.toolkit.fluxcd.io/prune" "disabled") }}
---
{{ toYaml $crd }}
{{- end }}
{{- end }}
{{- end }}
