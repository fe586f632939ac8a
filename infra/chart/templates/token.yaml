{{- if not .Values.token.existingSecret }}
{{- $stored := lookup "v1" "Secret" .Release.Namespace (include "sluice.name" .) }}
apiVersion: v1
kind: Secret
metadata:
  name: {{ include "sluice.name" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "sluice.labels" . | nindent 4 }}
{{- if not (include "sluice.isOffline" .) }}
data:
  token: {{ dig "data" "token" (randAlphaNum 40 | b64enc) $stored | quote }}
{{- end }}
{{- end }}
