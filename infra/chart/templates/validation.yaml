{{- /* Keptn's own CRDs accept objects that its webhook refused. */}}
{{- if semverCompare ">=1.30-0" .Capabilities.KubeVersion.Version }}
{{- range $function, $spec := .Files.Get "generated/validation.yaml" | fromYaml }}
{{- if has $function (include "sluice.functions" $ | fromJsonArray) }}
{{- $name := printf "%s-%s" (include "sluice.name" $) $function }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ $name }}
  labels: {{- include "sluice.labels" $ | nindent 4 }}
spec: {{ toJson $spec }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: {{ $name }}
  labels: {{- include "sluice.labels" $ | nindent 4 }}
spec: { policyName: {{ $name }}, validationActions: [Deny] }
{{- end }}
{{- end }}
{{- end }}
