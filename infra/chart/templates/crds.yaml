{{- if and .Values.crds.install (not (include "sluice.isOffline" .)) }}
{{- range $crd := .Files.Get "generated/crds.json" | fromJsonArray }}
{{- $stored := lookup $crd.apiVersion $crd.kind "" $crd.metadata.name }}
{{- $owner := list (dig "metadata" "annotations" "meta.helm.sh/release-namespace" "" $stored) (dig "metadata" "annotations" "meta.helm.sh/release-name" "" $stored) }}
{{- if or (not $stored) (deepEqual $owner (list $.Release.Namespace $.Release.Name)) }}
{{- /* Deleting a CRD deletes every policy of its kind. */}}
{{- $_ := set $crd.metadata "annotations" (dict "helm.sh/resource-policy" "keep") }}
---
{{ toYaml $crd }}
{{- end }}
{{- end }}
{{- end }}
