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
                  value: "{\"services\":{\"ratelimit-service\":{\"type\":\"dynamic\",\"endpoint\":\"kuadrant-ratelimit-service\",\"grpcService\":\"envoy.service.ratelimit.v3.RateLimitService\",\"grpcMethod\":\"ShouldRateLimit\",\"failureMode\":\"allow\",\"timeout\":\"100ms\"}},\"actionSets\":[{\"name\":\"odd-hosts\",\"routeRuleConditions\":{\"hostnames\":[\"*\",\"api.example.com\"],\"predicates\":[\"metadata.filter_metadata.sluice.server_name==null&&!request.host.matches('^[a-z0-9][a-z0-9.-]*(:[0-9]+)?$')\"]},\"actions\":[{\"type\":\"deny\",\"predicate\":\"true\",\"terminal\":true,\"denyWith\":\"DenyResponse{status:400u,body:'The host must be a name in lower case.\\\\n'}\"}]},{\"name\":\"rules-1\",\"routeRuleConditions\":{\"hostnames\":[\"api.example.com\",\"*\"],\"predicates\":[]},\"actions\":[{\"type\":\"grpc\",\"execution\":\"sequential\",\"predicate\":\"[[request.url_path+'/'].map(p,[request.host.split(':')[0]].map(h,h=='api.example.com'?(p=='/admin/'||(request.method == 'GET')&&p.startsWith('/toys/')?0:(metadata.filter_metadata.sluice.route == '.')?1:0):(metadata.filter_metadata.sluice.route == '.')?1:0)[0])[0]].map(i,i<1?(true):false)[0]\",\"terminal\":false,\"var\":\"reply\",\"label\":\"ratelimit\",\"service\":\"ratelimit-service\",\"messageBuilder\":\"[[request.url_path+'/'].map(p,[request.host.split(':')[0]].map(h,h=='api.example.com'?(p=='/admin/'?[0,'shop/toys','limit.global__2a27d6c9']:(request.method == 'GET')&&p.startsWith('/toys/')?[1,'shop/toys','limit.a_b_é__946ddce9','limit.global__2a27d6c9']:[0,'shop/toys','limit.global__2a27d6c9']):[0,'shop/toys','limit.global__2a27d6c9'])[0])[0]].map(r,envoy.service.ratelimit.v3.RateLimitRequest{domain:r[1],hits_addend:1u,descriptors:[r[0]<1?([[r[2],'1']]):(('x-user' in request.headers)?[[r[2],'1'],['request.headers[\\\"x-user\\\"]',string(request.headers[\\\"x-user\\\"])]]:[])+[[r[3],'1']]].map(d,envoy.extensions.common.ratelimit.v3.RateLimitDescriptor{entries:d.map(e,envoy.extensions.common.ratelimit.v3.RateLimitDescriptor.Entry{key:e[0],value:e[1]})})})[0]\",\"onReply\":[{\"type\":\"deny\",\"predicate\":\"reply.overall_code==2\",\"terminal\":true,\"denyWith\":\"DenyResponse{status:429u,headers:reply.response_headers_to_add,body:'Too Many Requests\\\\n'}\"},{\"type\":\"headers\",\"predicate\":\"size(reply.response_headers_to_add)!=0\",\"terminal\":false,\"target\":\"response\",\"headers\":\"reply.response_headers_to_add\"}]}]},{\"name\":\"sluice/1:02c4cf2598c79fac:G7IGAMT/1Om0+l6BFKSxCFvi833L3xCSK30nPA5d5k5cU/yRWinpMUO/N5BsGuBoPB9Wno+kQi1KdY6PxMSP4GiL89POze1hizk79Md7LGnB6KPW5G5Ld6hRjTQUUuNkSYt5HijPym+Z9C5rs4CvsCDRaQxAtvldbjekBQo5SYo+KqUGLIyjr5BbI6wlM0v0qwrWFBJ63Yefn48vUwh7LjV5RczWwT8qWGedda8RtkPmRj1so99z+i0YCprn6MPyl9HXKS9YUhN5o5F3cX/7c4GjIrLlB0n6YTnONmxwbEkPjLVdfYWY5vOQ9EztrJ/aS+bcDeg+dsFCEQmV42wubIOxWDcvMs1lgDjP5uWLnQDXE0TPltDJ9rYajaj/fs2w6k08yThBW4mEicxpm2eLTJKoi8tJM/q4mTkFc7+4OGOL/jVrlZO5CWkeBHWqd6K27kHBxoGh5XiFAl1ZtiOOM4XVkG1LwitT9gB9tuVZQZGlpZQz08+h2JAcwz/SzgHEe1MQBv9/QdBrtqNIc9sDLjalwrG98EqbIFKK8nBs4oC/KOYo4wkCdHIC3wO9JI+HbDB6MMFzJf+rCbjVV/jBzYhDf388Ag==\",\"routeRuleConditions\":{\"hostnames\":[],\"predicates\":[\"false\"]},\"actions\":[]}]}"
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
                  local headers, info = handle:headers(), handle:streamInfo()
                  local host = headers:get(":authority") or ""
                  local name, port = host:lower():match("^(.*)(:[^:%]]*)$")
                  name, port = name or host:lower(), port or ""
                  if not name:find("^%[%x*:[%x:.]*%]$") then name = name:gsub("[$:]", "_"):gsub("^%.", "_") end
                  local route = info.routeName and (info:routeName():gsub("^(%a+/[^/]+/[^/]+/rule/%d+)/.*", "%1"))
                  if name .. port ~= host then headers:replace(":authority", name .. port) end
                  if headers:get("x-sluice-tokens") then headers:remove("x-sluice-tokens") end
                  local metadata = info:dynamicMetadata()
                  metadata:set("sluice", "server_name", (info:requestedServerName() or ""):lower() .. ".")
                  if route then metadata:set("sluice", "route", route .. ".") end
                  if read_body then read_body(handle, name, route) end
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
    seconds: 2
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
