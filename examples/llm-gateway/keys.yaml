# Authorino finds API keys in the Kuadrant's namespace. Replace these values, and keep real ones out of git.
apiVersion: v1
kind: Secret
metadata:
  name: acme
  namespace: kuadrant-system
  labels: { authorino.kuadrant.io/managed-by: authorino, app: llm, customer: acme, tier: gold }
stringData: { api_key: replace-me-acme }
---
apiVersion: v1
kind: Secret
metadata:
  name: globex-web
  namespace: kuadrant-system
  labels: { authorino.kuadrant.io/managed-by: authorino, app: llm, customer: globex }
stringData: { api_key: replace-me-globex-web }
---
apiVersion: v1
kind: Secret
metadata:
  name: globex-batch
  namespace: kuadrant-system
  labels: { authorino.kuadrant.io/managed-by: authorino, app: llm, customer: globex }
stringData: { api_key: replace-me-globex-batch }
