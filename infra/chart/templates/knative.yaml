{{- if eq .Values.mode "knative" }}
apiVersion: serving.knative.dev/v1
kind: Service
metadata:
  name: {{ include "sluice.name" . }}-functions
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "sluice.labels" . | nindent 4 }}
    networking.knative.dev/visibility: cluster-local
spec:
  template:
    metadata:
      annotations:
        autoscaling.knative.dev/min-scale: "0"
        autoscaling.knative.dev/max-scale: {{ .Values.knative.maxScale | quote }}
    spec:
      serviceAccountName: {{ include "sluice.name" . }}-functions
      {{- include "sluice.pullSecrets" . | nindent 6 }}
      # Longer than a reconcile, and than the 30 seconds for which Knative drains a pod.
      timeoutSeconds: 60
      {{- with .Values.knative.registrySecret }}
      volumes: [{ name: registry, secret: { secretName: {{ quote . }} } }]
      {{- end }}
      containers:
        - {{ include "sluice.container" . | indent 10 | trim }}
          {{- if .Values.knative.registrySecret }}
            - { name: SLUICE_REGISTRY_DIR, value: /registry }
          volumeMounts: [{ name: registry, mountPath: /registry, readOnly: true }]
          {{- end }}
          args: [serve]
          ports: [{ containerPort: 8080 }]
          livenessProbe: { httpGet: { path: /healthz }, timeoutSeconds: 10, periodSeconds: 20 }
          readinessProbe: { httpGet: { path: /readyz } }
          resources: {{ toJson .Values.knative.resources }}
{{- end }}
