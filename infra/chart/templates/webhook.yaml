{{- if include "sluice.hasWebhook" . }}
{{- $name := include "sluice.name" . }}
{{- $namespace := .Release.Namespace }}
{{- $functions := include "sluice.functions" . | fromJsonArray }}
{{- $certificate := .Values.webhook.certificate }}
{{- $secret := include "sluice.tlsSecret" . }}
{{- $caBundle := "" }}

{{- if $certificate.existingSecret }}
{{- $stored := dig "data" dict (lookup "v1" "Secret" $namespace $secret) }}
{{- $caBundle = $certificate.caBundle | b64enc | default (get $stored "ca.crt") }}
{{- if not $caBundle }}
{{- fail (printf "webhook.certificate.caBundle: set it, or give the Secret %s/%s the key ca.crt" $namespace $secret) }}
{{- end }}
{{- else if not $certificate.certManager.enabled }}
{{- with include "sluice.helmSecret" (list . $secret) }}{{ $caBundle = get (fromJson .).data "ca.crt" }}{{ end }}
{{ include "sluice.secret" (list . $secret) }}
{{- end }}

{{- /* Sluice's own pods, and those that the cluster needs, must be able to start while the webhook is down. */}}
{{- $never := list $namespace "kube-system" "kube-public" "kube-node-lease" "knative-serving" "knative-eventing" "kourier-system" }}
{{- $allowed := .Values.webhook.allowedNamespaces }}
{{- $byName := "kubernetes.io/metadata.name" }}
{{- $selector := list (dict "key" "control-plane" "operator" "NotIn" "values" (list "lifecycle-operator")) }}
{{- if $allowed }}
{{- $selector = append $selector (dict "key" $byName "operator" "In" "values" $allowed) }}
{{- else }}
{{- $never = concat $never .Values.webhook.deniedNamespaces }}
{{- end }}
{{- $selector = append $selector (dict "key" $byName "operator" "NotIn" "values" (uniq $never)) }}

{{- $client := dict "service" (dict "name" $name "namespace" $namespace "port" 443) }}
{{- /* `sluice bootstrap` puts a secret in the path. An upgrade keeps the path that the running pods answer at. */}}
{{- range dig "webhooks" list (lookup "admissionregistration.k8s.io/v1" "MutatingWebhookConfiguration" "" $name) }}
{{- with dig "clientConfig" "service" "path" "" . }}{{ $_ := set $client.service "path" . }}{{ end }}
{{- end }}
{{- if $caBundle }}{{ $_ := set $client "caBundle" $caBundle }}{{ end }}
{{- $rule := dict "apiGroups" (list "") "apiVersions" (list "v1") "resources" (list "pods") "operations" (list "CREATE") "scope" "Namespaced" }}
{{- $common := dict "admissionReviewVersions" (list "v1") "sideEffects" "None" "clientConfig" $client "rules" (list $rule) "namespaceSelector" (dict "matchExpressions" $selector) }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: {{ $name }}
  labels: {{- include "sluice.labels" . | nindent 4 }}
  {{- if $certificate.certManager.enabled }}
  annotations: { cert-manager.io/inject-ca-from: {{ $namespace }}/{{ $name }} }
  {{- end }}
webhooks:
  {{- if or (has "gates" $functions) (has "admission" $functions) }}
  {{- /* matchConditions cannot see the namespace's annotation or the parent's Keptn keys, so they filter by owner alone. */}}
  {{- $owned := "has(object.metadata.ownerReferences) && object.metadata.ownerReferences.exists(owner, owner.kind in ['ReplicaSet', 'StatefulSet', 'DaemonSet', 'Deployment', 'Rollout'])" }}
  {{- /* Sluice's pods need the CNI's, in whatever namespace. So those must not need Sluice, unless they ask for checks themselves. */}}
  {{- $critical := "((has(object.spec.hostNetwork) && object.spec.hostNetwork) || (has(object.spec.priorityClassName) && object.spec.priorityClassName.startsWith('system-')))" }}
  {{- $asks := "(has(object.metadata.annotations) && object.metadata.annotations.exists(key, key.startsWith('keptn.sh/'))) || (has(object.metadata.labels) && object.metadata.labels.exists(key, key.startsWith('keptn.sh/')))" }}
  {{- $infrastructure := printf "%s && !(%s)" $critical $asks }}
  - name: gates.sluice.internal
    failurePolicy: Fail
    matchConditions:
      - { name: owned-by-a-workload, expression: {{ quote $owned }} }
      - { name: not-infrastructure, expression: {{ printf "!(%s)" $infrastructure | quote }} }
    {{- toYaml $common | nindent 4 }}
  - name: infrastructure-gates.sluice.internal
    failurePolicy: Ignore
    matchConditions:
      - { name: owned-by-a-workload, expression: {{ quote $owned }} }
      - { name: infrastructure, expression: {{ quote $infrastructure }} }
    {{- toYaml $common | nindent 4 }}
  {{- end }}
  {{- if or (has "flags" $functions) (has "admission" $functions) }}
  - name: flags.sluice.internal
    failurePolicy: {{ .Values.webhook.flags.failurePolicy }}
    objectSelector: {{ toJson .Values.webhook.flags.objectSelector }}
    matchConditions:
      - name: asks-for-flags
        expression: >-
          has(object.metadata.annotations) && 'openfeature.dev/enabled' in object.metadata.annotations
          && object.metadata.annotations['openfeature.dev/enabled'] == 'true'
    {{- toYaml $common | nindent 4 }}
  {{- end }}
{{- end }}
