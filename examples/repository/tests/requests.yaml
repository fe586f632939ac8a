tests:
  - name: profiles need a key
    request: { url: "https://api.example.net/profiles/7" }
    expect: { rule: "accounts/profiles#all", limits: [per-address], authenticated: true }

  - name: anyone can sign up, but not often
    request: { method: POST, url: "https://api.example.net/sign-up", sourceAddress: 203.0.113.7 }
    expect: { rule: "accounts/sign-up#create", limits: [sign-ups, per-address], authenticated: false }

  - name: the free tier is counted by key
    request: { url: "https://api.example.net/reports", headers: { x-tier: free, x-api-key: k } }
    expect: { limits: [free, daily, per-address], shadow: [daily] }

  - name: nothing else is exposed
    request: { url: "https://api.example.net/admin" }
    expect: { rule: null }
