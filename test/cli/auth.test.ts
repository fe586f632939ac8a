// What plan, explain and topology say of AuthPolicies and the extension policies.

import { expect, test } from "vitest";
import { sluice, yamlOf } from "../support/command.ts";
import {
  ANONYMOUS,
  apiKey,
  authPolicy,
  exporting,
  planPolicy,
  routeAuth,
  telemetryPolicy,
  when,
} from "../support/data-plane/auth.ts";
import { asLegacy } from "../support/data-plane/kuadrant-configs.ts";
import { gateway, kuadrant, limit, object, route, routePolicy, targetRef, withMode } from "../support/objects.ts";

const run = (args, ...objects) => sluice([...args, "-f", "-"], { input: yamlOf(...objects) });

/** Without file and line. */
const findingsOf = ({ stderr }) =>
  stderr
    .trim()
    .split("\n")
    .filter(Boolean)
    .map((line) => line.replace(/^<stdin>:\d+: /, ""))
    .sort();

const RESPONSE_ONLY = { response: { unauthorized: { code: 404 } } };

test("plan warns of each route that can switch its gateway's auth off, and of no other", () => {
  const tenants = {
    when: { rules: apiKey(), when: when("false") },
    anonymous: { rules: ANONYMOUS },
    response: { rules: RESPONSE_ONLY },
    own: { rules: { authentication: { own: apiKey("mine").authentication.key } } },
  };
  const modes = {
    atomic: { overrides: { rules: apiKey() } },
    merged: { overrides: { strategy: "merge", rules: apiKey() } },
    bare: { rules: apiKey() },
  };
  const objects = Object.entries(modes).flatMap(([mode, spec]) => [
    gateway(mode),
    authPolicy(mode, `Gateway ${mode}`, spec),
    ...Object.entries(tenants).flatMap(([tenant, body]) => [
      route(`${mode}-${tenant}`, { parentRefs: [{ name: mode }] }),
      authPolicy(`${mode}-${tenant}`, `HTTPRoute ${mode}-${tenant}`, body),
    ]),
  ]);
  const warned = findingsOf(run(["plan"], ...objects)).flatMap(
    (line) => /shop\/(\S+): .*can switch off/.exec(line)?.[1] ?? [],
  );
  expect(warned).toEqual(["bare-anonymous", "bare-response", "bare-when", "merged-own"]);
});

test("plan names what the API server, Authorino or the module would refuse", async () => {
  const rules = {
    authentication: {
      none: {},
      two: { anonymous: {}, plain: {}, credentials: { cookie: { name: "a" }, queryString: { name: "a" } } },
    },
    metadata: { geo: { http: { body: {}, bodyParameters: { a: { value: { expression: "not code" } } } } } },
    authorization: {
      opa: { opa: {}, when: [{ selector: "a", predicate: "identity.admin", patternRef: "absent" }] },
      rbac: { kubernetesSubjectAccessReview: { groups: [] } },
    },
  };
  const result = run(
    ["plan"],
    gateway(),
    ...["a", "b", "c", "d"].map((name) => route(name)),
    authPolicy("a", "HTTPRoute a", { rules }),
    routeAuth("b", "users", { when: when("auth.identity.admin", "request.body == ''") }),
    routeAuth("c", "users", { rules: apiKey("users", { when: [{ any: [{ value: 80 }] }] }) }),
    routeAuth("d"),
    routePolicy("d", { l: limit(1, { counters: [{ expression: "auth.identity.user" }] }) }),
    planPolicy("p", "HTTPRoute d", [{ tier: "a", predicate: "(" }]),
    telemetryPolicy("t", { model: "requestBodyJSON('/model')" }),
  );
  expect(result.status).toBe(1);
  await expect(`${findingsOf(result).join("\n")}\n`).toMatchFileSnapshot("../goldens/auth-findings.txt");
});

test("plan warns of a rule that stored objects in the files protect, and the policies do not", () => {
  const { items } = JSON.parse(run(["plan", "-o", "json"], gateway(), route("a"), routeAuth("a")).stdout);
  const stored = items.filter(({ kind }) => ["WasmPlugin", "AuthConfig", "Kuadrant"].includes(kind));
  expect(findingsOf(run(["plan"], gateway(), route("a"), ...stored))).toEqual([
    expect.stringMatching(/^warning: .*HTTPRoute shop\/a#rule-1 on Gateway shop\/gw would lose its authentication/),
  ]);
});

test("explain says whether a request is authenticated, and by which policy", async () => {
  const objects = [
    gateway(),
    gateway("frozen"),
    ...["keys", "public", "reads", "bare", "none"].map((name) => route(name)),
    route("login", { parentRefs: [{ name: "frozen" }] }),
    routeAuth("keys", "users", { when: when("request.method != 'OPTIONS'") }),
    routeAuth("public", "", { rules: ANONYMOUS }),
    routeAuth("reads", "", {
      rules: {
        authentication: {
          ...apiKey().authentication,
          get: { anonymous: {}, when: [{ predicate: "request.method == 'GET'" }] },
        },
      },
    }),
    routeAuth("bare", "", { rules: RESPONSE_ONLY }),
    routeAuth("login"),
    object("OIDCPolicy shop/login", { spec: { targetRef: targetRef("HTTPRoute login") } }),
    planPolicy("tiers", "HTTPRoute keys", [{ tier: "all", predicate: "true", limits: { daily: 9 } }]),
    telemetryPolicy("labels", { method: "request.method" }),
  ];
  const requests = ["keys", "public", "reads", "bare", "none", "login"].map((name) => `http://${name}.example.com/`);
  const questions = [
    ...requests,
    `OPTIONS ${requests[0]}`,
    "authpolicy/keys",
    "planpolicy/tiers",
    "telemetrypolicy/labels",
  ];
  const answers = questions.map((question) => `$ ${question}\n${run(["explain", question], ...objects).stdout}`);
  await expect(answers.join("\n")).toMatchFileSnapshot("../goldens/explain-auth.txt");
});

const countingBy = (expression) => ({ l: limit(1, { counters: [{ expression }] }) });

test("a limit that counts nothing is not shown as one that does", () => {
  const objects = [
    gateway(),
    ...["a", "b", "c", "d"].map((name) => route(name)),
    ...["a", "b", "c"].map((name) => routeAuth(name, "", { rules: { ...apiKey(), ...exporting("user") } })),
    routePolicy("a", countingBy("auth.identity.tenant")),
    withMode(routePolicy("b", countingBy("auth.org.id"))),
    withMode(routePolicy("c", countingBy("auth.identity.user"))),
    routePolicy("d", { good: limit(1), ...countingBy("request.oops") }),
    telemetryPolicy("t", { user: "auth.identity.user" }),
  ];
  const lacks = "the limit l counts nothing: no AuthPolicy on its rules has a success filter named";
  expect(run(["plan"], ...objects).stdout.split(/\n */)).toEqual(
    expect.arrayContaining([
      `RateLimitPolicy shop/a: Enforced, but ${lacks} identity with the property tenant`,
      `RateLimitPolicy shop/b: in shadow mode, but ${lacks} org`,
      "RateLimitPolicy shop/c: in shadow mode: it counts, and refuses nothing",
      "good: 1 per 10s (shop/d)",
      "l: 1 per 10s, for each request.oops (shop/d), not written: see the policy's status",
    ]),
  );
  const { stdout } = run(["topology", "-o", "svg"], ...objects);
  expect(stdout).toMatch(/>l counts nothing</);
  expect(stdout).toMatch(
    /Not enforced<.*Policy shop\/d<.*In place, with a problem<.*Policy shop\/a<.*Policy shop\/b</s,
  );
});

test("explain compares every match and hostname with what is stored", () => {
  const admin = { path: { type: "Exact", value: "/admin" } };
  const routeOf = (name, matches, more) => route(name, { rules: [{ matches }], ...more });
  const names = ["match", "host", "prefix", "same"];
  const auth = names.map((name) =>
    routeAuth(name, "", { rules: { ...apiKey(), ...exporting("user") }, when: when("request.method != 'OPTIONS'") }),
  );
  const { items } = JSON.parse(
    run(["plan", "-o", "json"], gateway(), ...names.map((name) => routeOf(name, [admin])), ...auth).stdout,
  );
  // Older versions of kuadrant-operator store no sources.
  const plugin = items.find(({ kind }) => kind === "WasmPlugin");
  plugin.spec.pluginConfig = asLegacy(plugin.spec.pluginConfig);
  const stored = JSON.parse(JSON.stringify(items, (key, value) => (key === "sources" ? undefined : value)));
  const paused = kuadrant();
  paused.metadata.annotations = { "sluice/paused": "true" };
  const objects = [
    paused,
    gateway(),
    routeOf("match", [admin, { path: { value: "/keys" } }]),
    routeOf("host", [admin], { hostnames: ["host.example.com", "new.example.com"] }),
    routeOf("prefix", [{ path: { value: "/admin" } }]),
    routeOf("same", [admin]),
    ...auth,
    routePolicy("same", countingBy("auth.identity.user")),
    ...stored.filter(({ kind }) => ["WasmPlugin", "AuthConfig"].includes(kind)),
  ];
  const { rules } = JSON.parse(run(["explain", "gateway/gw", "-o", "json"], ...objects).stdout);
  const states = rules.map((one) => [
    one.rule.replace(/.*\/|#.*/g, ""),
    [one.auth !== null, ...one.differences.map(({ subject }) => subject)],
  ]);
  expect(Object.fromEntries(states)).toEqual({
    match: [false, "auth"],
    host: [false, "auth"],
    prefix: [false, "auth"],
    same: [true, "limit"],
  });
  const explain = (method) => run(["explain", `${method} http://same.example.com/admin`], ...objects).stdout;
  expect(explain("GET")).toMatch(/the stored action names no policy.*might be counted by/s);
  expect(explain("OPTIONS")).toContain("would not be counted by");
});
