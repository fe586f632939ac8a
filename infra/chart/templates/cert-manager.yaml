{{- if and (include "sluice.hasWebhook" .) .Values.webhook.certificate.certManager.enabled }}
{{- $name := include "sluice.name" . }}
{{- $issuer := .Values.webhook.certificate.certManager.issuerRef }}
{{- $metadata := dict "namespace" .Release.Namespace "labels" (include "sluice.labels" . | fromYaml) }}
{{- if not $issuer }}
{{- /* A separate CA outlives each certificate, so the API server trusts both the old and the new one during a renewal. */}}
{{- $issuer = dict "name" (printf "%s-ca" $name) }}
apiVersion: cert-manager.io/v1
kind: Issuer
metadata: {{ merge (dict "name" (printf "%s-root" $name)) $metadata | toJson }}
spec: { selfSigned: {} }
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata: {{ merge (dict "name" $issuer.name) $metadata | toJson }}
spec:
  isCA: true
  commonName: {{ $issuer.name }}
  secretName: {{ $issuer.name }}
  duration: 87600h
  issuerRef: { name: {{ $name }}-root }
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata: {{ merge (dict "name" $issuer.name) $metadata | toJson }}
spec: { ca: { secretName: {{ $issuer.name }} } }
{{- end }}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata: {{ merge (dict "name" $name) $metadata | toJson }}
spec:
  secretName: {{ include "sluice.tlsSecret" . }}
  dnsNames: [{{ $name }}.{{ .Release.Namespace }}.svc]
  issuerRef: {{ toJson $issuer }}
{{- end }}
