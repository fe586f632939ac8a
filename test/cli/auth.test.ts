// What plan, explain and topology say of AuthPolicies and the extension policies.
import { expect, test } from "vitest";
import { sluice, yamlOf } from "../support/command.ts";
import {
  ANONYMOUS,
  apiKey,
  authPolicy,
  planPolicy,
  routeAuth,
  telemetryPolicy,
  when,
} from "../support/data-plane/auth.ts";
import { gateway, limit, object, route, routePolicy, targetRef } from "../support/objects.ts";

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
  expect(warned).toEqual([
    "bare-anonymous",
    "bare-response",
    "bare-when",
    "merged-anonymous",
    "merged-own",
    "merged-when",
  ]);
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
