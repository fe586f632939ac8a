// Near misses in users' files: each is named with its line and a suggestion, and correct files stay silent.
import { existsSync, readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { UPSTREAM } from "../rigs/rigs.ts";
import { sluice, yamlOf } from "../support/command.ts";
import { apiKey, planPolicy, routeAuth, when } from "../support/data-plane/auth.ts";
import { asksForFlags, evaluation, metric, optedIn, task, workload } from "../support/gates/keptn.ts";
import {
  gateway,
  istioClass,
  kuadrant,
  limit,
  object,
  policy,
  route,
  routePolicy,
  targetRef,
  withMode,
} from "../support/objects.ts";

const plan = (...objects) => {
  const input = yamlOf(...objects);
  const { status, stderr } = sluice(["plan", "--strict", "-f", "-"], { input });
  const findings = [...stderr.matchAll(/^<stdin>:(\d+): (.*)/gm)];
  return {
    status,
    findings: findings.map(([, line, message]) => ({ at: input.split("\n")[line - 1].trim(), message })),
  };
};

test("each typo is named at its line, with what was meant", () => {
  let count = 0;
  const name = () => `n${count++}`;
  const some = (body = { limits: { l: limit(1) } }, target = "Gateway public") => policy(name(), target, body);
  const limited = (fields) => some({ limits: { l: limit(1, fields) } });
  const counting = (expression) => limited({ counters: [{ expression }] });
  const routed = (spec) => route(name(), { parentRefs: [{ name: "public" }], ...spec });
  const matching = (match) => routed({ rules: [{ matches: [match] }] });
  const annotated = (annotations) => workload(name(), annotations);
  const identity = { filters: { identity: { json: { properties: { user: { expression: "auth.identity.sub" } } } } } };
  const typos = [
    [{ ...some(), kind: "RatelimitPolicy" }, "kind: RatelimitPolicy", "RateLimitPolicy"],
    [{ ...some(), kind: "RateLimitPolicies" }, "kind: RateLimitPolicies", "RateLimitPolicy"],
    [{ ...some(), apiVersion: "kuadrant.com/v1" }, "apiVersion: kuadrant.com/v1", "kuadrant.io/v1"],
    [
      { ...routed(), apiVersion: "networking.k8s.io/v1" },
      "apiVersion: networking.k8s.io/v1",
      "gateway.networking.k8s.io/v1",
    ],
    [{ ...annotated({}), apiVersion: "v1" }, "apiVersion: v1", "apps/v1"],
    [{ ...some(), apiVersion: undefined, apiversion: "kuadrant.io/v1" }, "apiversion: kuadrant.io/v1", "apiVersion"],
    [{ ...kuadrant(), spec: undefined, sepc: {} }, "sepc: {}", "spec"],
    [counting("request.header['a']"), "- expression: request.header['a']", "request.headers"],
    [counting("source.ip"), "- expression: source.ip", "source.remote_address"],
    [counting("reqest.host"), "- expression: reqest.host", "request"],
    [counting("request.headers['X-Tier']"), "- expression: request.headers['X-Tier']", "x-tier"],
    [
      limited({ when: when("request.path.startswith('/')") }),
      "- predicate: request.path.startswith('/')",
      "startsWith",
    ],
    [limited({ when: when("request.method == 'get'") }), "- predicate: request.method == 'get'", "GET"],
    [limited({ when: when("request.host") }), "- predicate: request.host", "to compare it, with == or !="],
    [
      some({ limits: { named: limit(1, { counters: [{ expression: "auth.identity.usr" }] }) } }),
      "named:",
      "auth.identity.user",
    ],
    [limited({ rates: [{ limit: -1, window: "1m" }] }), "- limit: -1", "to leave the rate out, for no limit"],
    [
      planPolicy(name(), "HTTPRoute toys", [{ tier: "t", predicate: "true", limits: { daily: -5 } }]),
      "daily: -5",
      "to leave the rate out, for no limit",
    ],
    [limited({ rates: [{ limit: 1, windwo: "1m" }] }), "windwo: 1m", "window"],
    [some({ defaults: { strategy: "merged", limits: { l: limit(1) } } }), "strategy: merged", "merge"],
    [some(undefined, "HttpRoute toys"), "kind: HttpRoute", "HTTPRoute"],
    [some(undefined, "HTTPRoute toy"), "name: toy", "shop/toys"],
    [some(undefined, "Gateway public#htpp"), "sectionName: htpp", "http"],
    [routed({ parentRefs: [{ name: "publik" }] }), "- name: publik", "shop/public"],
    [object("HTTPRoute team/r", { spec: { parentRefs: [{ name: "public" }] } }), "- name: public", "shop/public"],
    [routed({ hostnames: ["a.exmaple.com"] }), "- a.exmaple.com", "a.example.com"],
    [routed({ rules: [{ match: [] }] }), "- match: []", "matches"],
    [matching({ path: { type: "Prefix", value: "/" } }), "type: Prefix", "PathPrefix"],
    [matching({ method: "Post" }), "- method: Post", "POST"],
    [annotated({ "keptn.sh/pre-deploy-tasks": "a" }), "keptn.sh/pre-deploy-tasks: a", "keptn.sh/pre-deployment-tasks"],
    [annotated({ "keptn.io/workload": "a" }), "keptn.io/workload: a", "keptn.sh/workload"],
    [
      annotated({ "keptn.sh/post-deployment-tasks": "x, smoke-tests" }),
      "keptn.sh/post-deployment-tasks: x, smoke-tests",
      "shop/smoke-test",
    ],
    [annotated({ "openfeature.dev/enabled": "True" }), 'openfeature.dev/enabled: "True"', '"true"'],
    [evaluation("e", [["erors", "<1"]]), "name: erors", "shop/errors"],
    [withMode(some(), "shadwo"), "sluice/mode: shadwo", "shadow"],
    [routeAuth(name(), "", { rules: { authentication: { key: { apikey: {} } } } }), "apikey: {}", "apiKey"],
  ];
  const { status, findings } = plan(
    gateway("public", [{ name: "http", port: 80, hostname: "*.example.com" }]),
    route("toys", { parentRefs: [{ name: "public" }] }),
    routeAuth("toys", "", { rules: { ...apiKey(), response: { success: identity } } }),
    task("smoke-test"),
    metric("errors"),
    ...typos.map(([item]) => item),
  );
  const isFound = ([, line, meant]) =>
    findings.some(({ at, message }) => at === line && message.endsWith(`did you mean ${meant}?`));
  expect([status, typos.filter((typo) => !isFound(typo)).map(([, line]) => line)]).toEqual([1, []]);
});

test("other projects' kinds and keys, and names that are only siblings, are no typos", () => {
  const foreign = [
    "networking.istio.io/v1 Gateway",
    "policy.linkerd.io/v1beta3 HTTPRoute",
    "gateway.networking.k8s.io/v1alpha2 TCPRoute",
    "gateway.networking.k8s.io/v1 BackendTLSPolicy",
    "gateway.nginx.org/v1alpha1 RateLimitPolicy",
    "serving.knative.dev/v1 Service",
    "apps.kruise.io/v1beta1 StatefulSet",
    "batch.volcano.sh/v1alpha1 Job",
    "cert-manager.io/v1 CertificateRequest",
    "rbac.authorization.k8s.io/v1 Role",
    "v1 Node",
  ].map((text) => ({ apiVersion: text.split(" ")[0], kind: text.split(" ")[1], metadata: { name: "x" } }));
  const annotations = {
    "app.kubernetes.io/instance": "a",
    "prometheus.io/port": "1",
    "openfeature.dev/allowkubernetessync": "true",
  };
  const flags = object("InProcessConfiguration shop/flags", { spec: {} });
  const onGateways = ["gw1", "gw2", "edge-a", "edge-b", "internal", "external"].map((name) =>
    route(name, { parentRefs: [{ name }] }),
  );
  expect(
    plan(
      ...foreign,
      optedIn(),
      istioClass(),
      flags,
      workload("w", { ...annotations, ...asksForFlags("flags") }),
      ...["gw1", "edge-a", "internal"].map((name) => gateway(name)),
      ...onGateways,
      routePolicy("gw2", { l: limit(0) }),
      object("Namespace app"),
      object("Service api/s"),
      object("EnvoyPatchPolicy shop/p", { spec: { targetRef: targetRef("GatewayClass istio") } }),
    ),
  ).toEqual({ status: 0, findings: [] });
});

test.skipIf(!existsSync(UPSTREAM))(
  "no field of the Gateway API is taken for a misspelling of one that Sluice reads",
  () => {
    // One object for each field, since a field is only suggested where it is missing.
    const eachField = ({ properties, items }) => {
      if (items) return eachField(items).map((item) => [item]);
      const all = Object.entries(properties ?? {}).flatMap(([key, child]) =>
        eachField(child).map((value) => ({ [key]: value })),
      );
      return all.length > 0 ? all : [{}];
    };
    const objects = ["gatewayclasses", "gateways", "httproutes", "grpcroutes"].flatMap((plural) => {
      const { names, versions } = parse(
        readFileSync(`${UPSTREAM}/crds/${plural}.gateway.networking.k8s.io.yaml`, "utf8"),
      ).spec;
      const specs = eachField(versions[0].schema.openAPIV3Schema.properties.spec);
      return specs.map((spec, index) => object(`${names.kind} shop/n${index}`, { spec }));
    });
    expect(objects.length).toBeGreaterThan(150);
    expect(plan(...objects).findings.filter(({ message }) => message.includes("did you mean"))).toEqual([]);
  },
);

test("what Sluice does not act on is named", () => {
  const { findings } = plan(
    kuadrant({ components: { developerPortal: { enabled: true } } }),
    gateway(),
    route("a"),
    withMode(routeAuth("a")),
  );
  expect(findings).toEqual([
    { at: "enabled: true", message: expect.stringContaining("does not deploy the developer portal") },
    { at: "sluice/mode: shadow", message: expect.stringContaining("has no effect here") },
  ]);
});
