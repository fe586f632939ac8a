# Everything that two policies on one route give
ConfigMap kuadrant-system/topology data.topology: |
  digraph {
  	n1[label="Authorino\nkuadrant-system/authorino",shape="ellipse"];
  	n2[label="ConfigMap\nkuadrant-system/topology",shape="ellipse"];
  	n3[label="EnvoyFilter\nshop/kuadrant-gw",shape="ellipse"];
  	n4[label="EnvoyFilter\nshop/kuadrant-ratelimiting-gw",shape="ellipse"];
  	n5[label="Gateway\nshop/gw",shape="box",style="filled",fillcolor="#e5e5e5"];
  	n6[label="Listener\nshop/gw#http",shape="box",style="filled",fillcolor="#e5e5e5"];
  	n7[label="GatewayClass\nistio",shape="box",style="filled",fillcolor="#e5e5e5"];
  	n8[label="HTTPRoute\nshop/toys",shape="box",style="filled",fillcolor="#e5e5e5"];
  	n9[label="HTTPRouteRule\nshop/toys#admin",shape="box",style="filled",fillcolor="#e5e5e5"];
  	n10[label="HTTPRouteRule\nshop/toys#rule-1",shape="box",style="filled",fillcolor="#e5e5e5"];
  	n11[label="Kuadrant\nkuadrant-system/kuadrant",shape="ellipse"];
  	n12[label="Limitador\nkuadrant-system/limitador",shape="ellipse"];
  	n13[label="RateLimitPolicy\nshop/base",shape="note",style="dashed"];
  	n14[label="RateLimitPolicy\nshop/toys",shape="note",style="dashed"];
  	n11->n1[comment="Kuadrant -> Authorino"];
  	n5->n3[comment="Gateway -> EnvoyFilter"];
  	n5->n4[comment="Gateway -> EnvoyFilter"];
  	n7->n5[comment="GatewayClass -> Gateway"];
  	n5->n6[comment="Gateway -> Listener"];
  	n11->n7[comment="Kuadrant -> GatewayClass"];
  	n6->n8[comment="Listener -> HTTPRoute"];
  	n8->n9[comment="HTTPRoute -> HTTPRouteRule"];
  	n8->n10[comment="HTTPRoute -> HTTPRouteRule"];
  	n11->n12[comment="Kuadrant -> Limitador"];
  	n13->n5[comment="Policy -> Target",style="dashed"];
  	n14->n10[comment="Policy -> Target",style="dashed"];
  }
EnvoyFilter shop/kuadrant-gw metadata:
  name: kuadrant-gw
  namespace: shop
  labels:
    kuadrant.io/managed: "true"
    kuadrant.io/wasm: "true"
  ownerReferences:
    - apiVersion: gateway.networking.k8s.io/v1
      kind: Gateway
      name: gw
      controller: true
      blockOwnerDeletion: true
EnvoyFilter shop/kuadrant-gw spec:
  configPatches:
    - applyTo: HTTP_FILTER
      match:
        context: GATEWAY
        listener:
          filterChain:
            filter:
              name: envoy.filters.network.http_connection_manager
              subFilter:
                name: envoy.filters.http.router
      patch:
        operation: INSERT_BEFORE
        value:
          name: envoy.filters.http.wasm
          typed_config:
            "@type": type.googleapis.com/udpa.type.v1.TypedStruct
            type_url: type.googleapis.com/envoy.extensions.filters.http.wasm.v3.Wasm
            value:
              config:
                name: kuadrant-wasm-shim
                root_id: kuadrant_wasm_shim
                failure_policy: FAIL_RELOAD
                vm_config:
                  runtime: envoy.wasm.runtime.v8
                  allow_precompiled: true
                  code:
                    remote:
                      sha256: abababababababababababababababababababababababababababababababab
                      http_uri:
                        uri: http://modules.example:8082/plugin.wasm
                        cluster: kuadrant-operator-wasm
                        timeout: 10s
                configuration:
                  "@type": type.googleapis.com/google.protobuf.StringValue
                  value: "{\"services\":{\"auth-service\":{\"type\":\"auth\",\"endpoint\":\"kuadrant-auth-service\",\"failureMode\":\"deny\",\"timeout\":\"200ms\"},\"ratelimit-service\":{\"type\":\"ratelimit\",\"endpoint\":\"kuadrant-ratelimit-service\",\"failureMode\":\"allow\",\"timeout\":\"100ms\"},\"ratelimit-check-service\":{\"type\":\"ratelimit-check\",\"endpoint\":\"kuadrant-ratelimit-service\",\"failureMode\":\"allow\",\"timeout\":\"100ms\"},\"ratelimit-report-service\":{\"type\":\"ratelimit-report\",\"endpoint\":\"kuadrant-ratelimit-service\",\"failureMode\":\"allow\",\"timeout\":\"100ms\"}},\"actionSets\":[{\"name\":\"14e85c7a30dc68b98e51fd467f12b3cd642f022888e5b2c23d4e44847c8dde74\",\"routeRuleConditions\":{\"hostnames\":[\"api.example.com\"],\"predicates\":[\"request.url_path == '/admin'\"]},\"actions\":[{\"service\":\"ratelimit-service\",\"scope\":\"shop/toys\",\"conditionalData\":[{\"data\":[{\"expression\":{\"key\":\"limit.global__2a27d6c9\",\"value\":\"1\"}}]}],\"sources\":[\"ratelimitpolicy.kuadrant.io:shop/base\"]}]},{\"name\":\"ec93b6bee32b5cb609d4353bbdaec55b6c032e0f69f20ffa14f7db383b42c884\",\"routeRuleConditions\":{\"hostnames\":[\"api.example.com\"],\"predicates\":[\"request.method == 'GET'\",\"(request.url_path == '/toys' || request.url_path.startsWith('/toys/'))\"]},\"actions\":[{\"service\":\"ratelimit-service\",\"scope\":\"shop/toys\",\"conditionalData\":[{\"data\":[{\"expression\":{\"key\":\"limit.global__2a27d6c9\",\"value\":\"1\"}}]},{\"predicates\":[\"'x-user' in request.headers\"],\"data\":[{\"expression\":{\"key\":\"limit.a_b_é__946ddce9\",\"value\":\"1\"}},{\"expression\":{\"key\":\"request.headers[\\\"x-user\\\"]\",\"value\":\" request.headers[\\\"x-user\\\"] \"}}]}],\"sources\":[\"ratelimitpolicy.kuadrant.io:shop/base\",\"ratelimitpolicy.kuadrant.io:shop/toys\"]}]}]}"
    - applyTo: CLUSTER
      match:
        cluster:
          service: modules.example
      patch:
        operation: ADD
        value:
          name: kuadrant-operator-wasm
          type: STRICT_DNS
          connect_timeout: 1s
          lb_policy: ROUND_ROBIN
          http2_protocol_options: {}
          load_assignment:
            cluster_name: kuadrant-operator-wasm
            endpoints:
              - lb_endpoints:
                  - endpoint:
                      address:
                        socket_address:
                          address: modules.example
                          port_value: 8082
  targetRefs:
    - group: gateway.networking.k8s.io
      kind: Gateway
      name: gw
EnvoyFilter shop/kuadrant-ratelimiting-gw metadata:
  name: kuadrant-ratelimiting-gw
  namespace: shop
  labels:
    kuadrant.io/managed: "true"
    kuadrant.io/ratelimit: "true"
  ownerReferences:
    - apiVersion: gateway.networking.k8s.io/v1
      kind: Gateway
      name: gw
      controller: true
      blockOwnerDeletion: true
EnvoyFilter shop/kuadrant-ratelimiting-gw spec:
  configPatches:
    - applyTo: CLUSTER
      match:
        cluster:
          service: limitador-limitador.kuadrant-system.svc.cluster.local
      patch:
        operation: ADD
        value:
          name: kuadrant-ratelimit-service
          type: STRICT_DNS
          connect_timeout: 1s
          lb_policy: ROUND_ROBIN
          http2_protocol_options: {}
          load_assignment:
            cluster_name: kuadrant-ratelimit-service
            endpoints:
              - lb_endpoints:
                  - endpoint:
                      address:
                        socket_address:
                          address: limitador-limitador.kuadrant-system.svc.cluster.local
                          port_value: 8081
    - applyTo: HTTP_FILTER
      match:
        context: GATEWAY
        listener:
          filterChain:
            filter:
              name: envoy.filters.network.http_connection_manager
      patch:
        operation: INSERT_FIRST
        value:
          name: sluice.host
          typed_config:
            "@type": type.googleapis.com/envoy.extensions.filters.http.lua.v3.Lua
            default_source_code:
              inline_string: |
                function envoy_on_request(handle)
                  local host = handle:headers():get(":authority") or ""
                  local name, port = host:lower():match("^(.*)(:[^:%]]*)$")
                  name, port = name or host:lower(), port or ""
                  if not name:find("^%[%x*:[%x:.]*%]$") then name = name:gsub("[$:]", "_"):gsub("^%.", "_") end
                  if name .. port ~= host then handle:headers():replace(":authority", name .. port) end
                  local info = handle:streamInfo()
                  info:dynamicMetadata():set("sluice", "server_name", (info:requestedServerName() or ""):lower() .. ".")
                end
  targetRefs:
    - group: gateway.networking.k8s.io
      kind: Gateway
      name: gw
Gateway shop/gw status:
  listeners:
    - name: http
      conditions:
        Programmed: "True Programmed: "
        kuadrant.io/RateLimitPolicyAffected: "True Accepted: Object affected by RateLimitPolicy [shop/base]"
  conditions:
    kuadrant.io/RateLimitPolicyAffected: "True Accepted: Object affected by RateLimitPolicy [shop/base]"
HTTPRoute shop/toys status:
  parents:
    - controllerName: istio.io/gateway-controller
      parentRef:
        name: gw
      conditions:
        Accepted: "True Accepted: "
    - controllerName: kuadrant.io/policy-controller
      parentRef:
        group: gateway.networking.k8s.io
        kind: Gateway
        namespace: shop
        name: gw
      conditions:
        kuadrant.io/RateLimitPolicyAffected: "True Accepted: Object affected by RateLimitPolicy [shop/base]"
Limitador kuadrant-system/limitador spec.limits:
  - namespace: shop/toys
    conditions:
      - descriptors[0]["limit.a_b_é__946ddce9"] == "1"
    variables:
      - descriptors[0]["request.headers[\"x-user\"]"]
    name: a.b é
    max_value: 0
    seconds: 1
  - namespace: shop/toys
    conditions:
      - descriptors[0]["limit.a_b_é__946ddce9"] == "1"
    variables:
      - descriptors[0]["request.headers[\"x-user\"]"]
    name: a.b é
    max_value: 9223372036854775807
    seconds: 5400
  - namespace: shop/toys
    conditions:
      - descriptors[0]["limit.global__2a27d6c9"] == "1"
    variables: []
    name: global
    max_value: 100
    seconds: 60
RateLimitPolicy shop/base status:
  conditions:
    Accepted: "True Accepted: RateLimitPolicy has been accepted"
    Enforced: "True Enforced: RateLimitPolicy has been successfully enforced"
  observedGeneration: 1
RateLimitPolicy shop/toys status:
  conditions:
    Accepted: "True Accepted: RateLimitPolicy has been accepted"
    Enforced: "True Enforced: RateLimitPolicy has been successfully enforced"
  observedGeneration: 1
