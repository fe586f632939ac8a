{{- if not .Values.token.existingSecret }}
{{ include "sluice.secret" (list . (include "sluice.name" .)) }}
{{- end }}
