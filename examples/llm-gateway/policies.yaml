# Every model needs an API key, and each customer has one budget of requests and one of tokens for all models together.
apiVersion: kuadrant.io/v1
kind: AuthPolicy
metadata: { name: api-keys, namespace: llm }
spec:
  targetRef: { group: gateway.networking.k8s.io, kind: Gateway, name: models }
  rules:
    authentication:
      key:
        apiKey: { selector: { matchLabels: { app: llm } } }
        credentials: { authorizationHeader: { prefix: Bearer } }
        # The plan counts by `sub`, so all the keys of a customer share a budget. A key without this label is refused.
        overrides: { sub: { expression: auth.identity.metadata.labels.customer } }
---
apiVersion: extensions.kuadrant.io/v1alpha1
kind: PlanPolicy
metadata:
  name: tiers
  namespace: llm
  annotations: { sluice/scope: policy }
spec:
  targetRef: { group: gateway.networking.k8s.io, kind: Gateway, name: models }
  plans:
    - tier: gold
      predicate: auth.identity.metadata.labels.?tier.orValue('') == 'gold'
      limits: { custom: [{ limit: 600, window: 1m }] }
    - tier: free
      predicate: "true"
      limits: { custom: [{ limit: 10, window: 1m }] }
---
apiVersion: kuadrant.io/v1alpha1
kind: TokenRateLimitPolicy
metadata:
  name: tokens
  namespace: llm
  annotations: { sluice/scope: policy }
spec:
  targetRef: { group: gateway.networking.k8s.io, kind: Gateway, name: models }
  limits:
    gold-tokens:
      when: [{ predicate: auth.kuadrant.plan == 'gold' }]
      counters: [{ expression: auth.kuadrant.caller }]
      rates: [{ limit: 5000000, window: 24h }]
    free-tokens:
      when: [{ predicate: auth.kuadrant.plan == 'free' }]
      counters: [{ expression: auth.kuadrant.caller }]
      rates: [{ limit: 20000, window: 24h }]
