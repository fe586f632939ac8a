<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="sluice" tests="3" failures="2" errors="0">
<testsuite name="t.yaml" tests="3" failures="2" errors="0">
<testcase name="wrong &#60;b&#62; &#38; &#34;c&#34; ]]&#62; \x00" classname="t.yaml" file="t.yaml" line="2"><failure message="rule: expected no rule, got shop/a#rule-1; limits: expected [all], got [all, gold, large, office]; shadow: expected [all], got []; authenticated: expected false, got true">rule
  expected: no rule
  got:      shop/a#rule-1
limits
  expected: [all]
  got:      [all, gold, large, office]
shadow
  expected: [all]
  got:      []
authenticated
  expected: false
  got:      true
why
  Gateway shop/gw
    listener http
    HTTPRoute shop/a, rule rule-1
    authenticated by:
      authentication key: apiKey (shop/a)
      key expects an API key in the header Authorization, after Bearer, from a Secret labelled group=users
      from AuthPolicy shop/a: Enforced
    counted by:
      all: 1 per 10s
        from RateLimitPolicy shop/a: Enforced
      gold: 1 per 10s, if auth.identity.level &#62; 2
        from RateLimitPolicy shop/a: Enforced
      large: 1 per 10s, if request.size &#62; 3
        from RateLimitPolicy shop/a: Enforced
      office: 1 per 10s, if source.remote_address.startsWith('10.')
        from RateLimitPolicy shop/a: Enforced</failure></testcase>
<testcase name="untold" classname="t.yaml" file="t.yaml" line="17"><failure message="limits: expected [all, gold, large], got [all, gold, large], and perhaps [office]: this cannot be told without more of the request, such as its sourceAddress or auth">limits
  expected: [all, gold, large]
  got:      [all, gold, large], and perhaps [office]: this cannot be told without more of the request, such as its sourceAddress or auth
why
  Gateway shop/gw
    listener http
    HTTPRoute shop/a, rule rule-1
    authenticated by:
      authentication key: apiKey (shop/a)
      key expects an API key in the header Authorization, after Bearer, from a Secret labelled group=users
      from AuthPolicy shop/a: Enforced
    counted by:
      all: 1 per 10s
        from RateLimitPolicy shop/a: Enforced
      gold: 1 per 10s, if auth.identity.level &#62; 2
        from RateLimitPolicy shop/a: Enforced
      large: 1 per 10s, if request.size &#62; 3
        from RateLimitPolicy shop/a: Enforced
    may be counted by:
      office: 1 per 10s, if source.remote_address.startsWith('10.')
        from RateLimitPolicy shop/a: Enforced
        source.remote_address.startsWith('10.') cannot be told from this request</failure></testcase>
<testcase name="right" classname="t.yaml" file="t.yaml" line="29"/>
</testsuite>
</testsuites>
