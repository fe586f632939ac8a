# sluice test examples/llm-gateway/tests.yaml -f examples/llm-gateway
tests:
  - name: every request needs a key
    requests: { hosts: [llm.example.com] }
    expect: { authenticated: true }
  - name: a free customer has both budgets on every model
    requests: { hosts: [llm.example.com], auth: { kuadrant: { plan: free, caller: globex } } }
    expect: { limits: [free, free-tokens] }
  - name: a gold customer never meets the free budgets
    requests: { hosts: [llm.example.com], auth: { kuadrant: { plan: gold, caller: acme } } }
    expect: { tier: gold, limits: [gold, gold-tokens] }
  - name: a gold customer has the larger budgets
    request:
      method: POST
      url: http://llm.example.com/large/v1/chat/completions
      auth: { kuadrant: { plan: gold, caller: acme } }
    expect: { rule: llm/large, limits: [gold, gold-tokens] }
