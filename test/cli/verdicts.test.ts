// biome-ignore-all lint/suspicious/noTemplateCurlyInString: placeholders are among what is tested.
// The verdict of `sluice plan --against` on each kind of change. against.test.ts has its wording.
import { expect, test } from "vitest";
import { changesAsText } from "../../cli/output/comparison.ts";
import { verdictOf } from "../../cli/review/changes.ts";
import { CONTROLLERS } from "../../shared/kuadrant/providers.ts";
import { withField } from "../../shared/util/json.ts";
import { compare } from "../support/comparison.ts";
import { ANONYMOUS, apiKey, authPolicy, exporting, planPolicy, when } from "../support/data-plane/auth.ts";
import { evaluation, optedIn, provider, query, task, web } from "../support/gates/keptn.ts";
import { dnsPolicy } from "../support/listeners.ts";
import { gateway, kuadrant, limit, object, policy, rawLimit, route, routePolicy } from "../support/objects.ts";

const GW = gateway();
const to = (name, value, more = {}, backend = "app") => ({
  name,
  matches: [{ path: typeof value === "string" ? { value } : value }],
  backendRefs: [{ name: backend, port: 80 }],
  ...more,
});
const regex = (value) => ({ type: "RegularExpression", value });
const api = (...rules) => route("api", { rules });
const ALL = api(to("all", "/"));
const keys = (section = "", rules = apiKey(), more = {}) =>
  authPolicy(`keys${section.slice(1)}`, `HTTPRoute api${section}`, { rules, ...more });
const limited = (limits) => [GW, ALL, routePolicy("api", limits)];
const limitedIf = (...predicates) => limited({ l: limit(5, { when: when(...predicates) }) });
const countedBy = (...expressions) =>
  limited({ l: limit(5, { counters: expressions.map((expression) => ({ expression })) }) });
const rates = (...all) => ({ rates: all.map(([count, window]) => ({ limit: count, window })) });
const authorized = (rule, more = {}) => [GW, ALL, keys("", { ...apiKey(), authorization: { a: rule }, ...more })];
const rego = (text) => authorized({ opa: { rego: text } });
const patterns = (...items) => authorized({ patternMatching: { patterns: items } });
const tiers = (...all) => [
  ...[GW, ALL, keys()],
  planPolicy(
    "tiers",
    "HTTPRoute api",
    all.map(([tier, predicate, daily]) => ({ tier, predicate, limits: { daily } })),
  ),
];
const DENY = authPolicy("deny", "Gateway gw", {
  rules: { authorization: { none: { opa: { rego: "allow = false" } } } },
});
const MIXED = [GW, api(to("admin", "/admin"), to("up", "/up")), keys("#admin")];
const BESIDE = (value) => [GW, api(to("orders", value), to("rest", regex("/.*"))), keys("#orders")];
const PAUSED = withField(kuadrant(), ["metadata", "annotations"], { "sluice/paused": "true" });
const classOf = (name) => object("GatewayClass istio", { spec: { controllerName: CONTROLLERS[name] } });
const gated = (target, text, more = {}) => [
  optedIn(),
  provider("http://prometheus.shop.svc"),
  query("m", text),
  evaluation("e", [["m", target]]),
  web("1", { preEval: "e" }, more),
];
const image = (tag) => ({ pod: { containers: [{ name: "app", image: `nginx:${tag}` }] } });
const exported = (expression) => ({
  response: { success: { filters: { identity: { json: { properties: { user: { expression } } } } } } },
});
const perUser = (rules) => [
  GW,
  ALL,
  keys("", { ...apiKey(), ...rules }),
  routePolicy("api", { l: limit(5, { counters: [{ expression: "auth.identity.user" }] }) }),
];
const header = (value) => ({ response: { success: { headers: { "x-user": { plain: { expression: value } } } } } });
const onHost = (host, ...more) => [GW, route("api", { hostnames: [host], rules: [to("all", "/${BASE}")] }), ...more];

const CASES = {
  same: [
    [
      "a header's condition that is spelt another way",
      ...[
        { predicate: "request.headers.a.startsWith('x')" },
        { selector: "request.headers.a", operator: "matches", value: "^x" },
      ].map((item) => [
        GW,
        ALL,
        keys(
          "",
          withField(
            { ...apiKey(), ...header("auth.identity.sub") },
            ["response", "success", "headers", "x-user", "when"],
            [item],
          ),
        ),
      ]),
    ],
    ["a gateway that goes with its policy", [GW, DENY], [], "any other route on Gateway shop/gw, which is removed"],
    [
      "a route's own limit in place of its gateway's",
      [GW, ALL, policy("p", "Gateway gw", { limits: { l: limit(5) } })],
      [
        GW,
        ALL,
        policy("p", "Gateway gw", { limits: { l: limit(5) } }),
        routePolicy("api", { own: rates([10, "12s"]) }),
      ],
      "in place of l",
    ],
    [
      "other quotes, brackets and order in CEL",
      limitedIf("request.headers['a'] == 'x' && auth.x == 1"),
      limitedIf('(1 == auth["x"]) && request.headers.a == "x"'),
    ],
    [
      "a predicate that is spelt another way",
      limitedIf("request.url_path.startsWith('/a')"),
      limitedIf("request.url_path.matches('^/a')"),
    ],
    [
      "a limit that is split in two",
      limited({ l: limit(5) }),
      limited({
        get: limit(5, { when: when("request.method == 'GET'") }),
        rest: limit(9, { when: when("request.method != 'GET'") }),
      }),
    ],
    ["a limit that a stricter one made idle", limited({ l: limit(5), idle: limit(9) }), limited({ l: limit(5) })],
    ["a counter that more requests share", countedBy("request.method", "request.host"), countedBy("request.method")],
    [
      "comments and layout in Rego",
      rego("allow { input.a == 1; input.b }"),
      rego("# why\nallow {\n  input.a==1\n  input.b\n}\n"),
    ],
    [
      "a selector in place of CEL",
      patterns({ predicate: "request.method == 'GET'" }),
      patterns({ selector: "context.request.http.method", operator: "eq", value: "GET" }),
    ],
    ["an anonymous policy that goes", [GW, ALL, keys("", ANONYMOUS)], [GW, ALL]],
    [
      "another hostname for the same rules",
      MIXED,
      MIXED.with(1, withField(MIXED[1], ["spec", "hostnames"], ["api.example.com", "b.example.com"])),
    ],
    [
      "an open rule for another backend",
      MIXED,
      MIXED.with(1, api(to("admin", "/admin"), to("up", "/up"), to("docs", "/docs", {}, "docs"))),
    ],
    ["a filter's property that no limit reads", perUser(exporting("user")), perUser(exporting("user", "org"))],
    [
      "a new version with a new image",
      gated("<5", "up", image(1)),
      gated("<5", "up").with(-1, web("2", { preEval: "e" }, image(2))),
    ],
    ["a workload that goes", gated("<5", "up"), gated("<5", "up").slice(0, -1)],
  ],
  stronger: [
    ["a new route with its own keys under a default deny", [GW, DENY], [GW, DENY, ALL, keys()]],
    [
      "a pattern that is added",
      patterns({ predicate: "auth.identity.a" }),
      patterns({ predicate: "auth.identity.a" }, { predicate: "auth.identity.b" }),
    ],
    ["a pattern that grows", BESIDE(regex("/orders/[0-8]+")), BESIDE(regex("/orders/[0-9]+"))],
    [
      "fewer callers in the best tier",
      tiers(["gold", "true", 900], ["free", "true", 9]),
      tiers(["gold", "has(auth.identity.gold)", 900], ["free", "true", 9]),
    ],
  ],
  weaker: [
    [
      "one new limit for two",
      limited({ burst: rates([5, "1s"]), daily: rates([99, "24h"]) }),
      limited({ l: rates([5, "1s"]) }),
      "lost limit daily",
    ],
    [
      "a test of the path that a query escapes",
      limitedIf("request.url_path == '/a'"),
      limitedIf("request.path == '/a'"),
      "/a?",
    ],
    [
      "a test of the host that a port escapes",
      limited({ l: limit(5) }),
      limitedIf("request.host == 'api.example.com'"),
      "host: api.example.com:80",
    ],
    ["a header that a client can leave out", limited({ l: limit(5) }), countedBy("request.headers['x-key']")],
    ["a rate that goes", limited({ l: rates([5, "1s"], [99, "24h"]) }), limited({ l: rates([5, "1s"]) })],
    ["a count of 0 that is raised", limited({ l: limit(0) }), limited({ l: limit(9) })],
    [
      "a pattern that goes",
      patterns({ predicate: "request.method == 'GET'" }, { predicate: "request.url_path != '/x'" }),
      patterns({ predicate: "request.method == 'GET'" }),
      "/x",
    ],
    [
      "a when on a policy that only authorizes",
      [GW, DENY, ALL],
      [GW, withField(DENY, ["spec", "when"], when("request.method != 'PUT'")), ALL],
      "PUT",
    ],
    ["an export that a limit needs", perUser(exporting("user")), perUser({})],
    [
      "an open rule that is pointed at a protected backend",
      MIXED.with(1, api(to("admin", "/admin"), to("up", "/up", {}, "status"))),
      MIXED,
    ],
    [
      "a rewrite",
      MIXED,
      MIXED.with(
        1,
        api(
          to("admin", "/admin"),
          to("up", "/up", {
            filters: [
              {
                type: "URLRewrite",
                urlRewrite: { path: { type: "ReplacePrefixMatch", replacePrefixMatch: "/admin" } },
              },
            ],
          }),
        ),
      ),
    ],
    [
      "a mirror",
      [GW, ALL, keys(), route("b", { rules: [to("b", "/", {}, "b")] })],
      [
        GW,
        ALL,
        keys(),
        route("b", {
          rules: [
            to("b", "/", { filters: [{ type: "RequestMirror", requestMirror: { backendRef: { name: "app" } } }] }, "b"),
          ],
        }),
      ],
    ],
    [
      "a hostname without the limit",
      limited({ l: limit(5) }),
      [...limited({ l: limit(5) }), route("b", { rules: [to("b", "/")] })],
      "b.example.com",
    ],
    [
      "a move to another gateway and backend",
      [GW, ALL, keys()],
      [
        gateway("new"),
        route("b", { parentRefs: [{ name: "new" }], hostnames: ["api.example.com"], rules: [to("b", "/", {}, "b")] }),
      ],
    ],
    [
      "a provider that does not merge slashes",
      [classOf("envoyGateway"), ...BESIDE(regex("/orders.*"))],
      [classOf("istio"), ...BESIDE(regex("/orders.*"))],
      "//orders",
    ],
    ["a deletion during a pause", [PAUSED, GW, ALL, keys()], [PAUSED, GW, ALL]],
    [
      "a deletion beside an old fault",
      limited({ bad: limit(1, { when: when("oops") }), l: rates([9, "1h"]) }),
      limited({ bad: limit(1, { when: when("oops") }) }),
    ],
    ["a deletion behind placeholders", onHost("api.${DOMAIN}", keys()), onHost("api.${DOMAIN}")],
    ["a default deny that no route in the files needs", [GW, DENY, ALL, keys()], [GW, ALL, keys()], "any other route"],
    [
      "a public policy for a route elsewhere",
      [DENY],
      [DENY, keys("", ANONYMOUS)],
      "any HTTPRoute shop/api on Gateway shop/gw",
    ],
    [
      "a limit whose route is elsewhere",
      [routePolicy("api", { l: limit(5, { counters: [{ expression: "auth.identity.user" }] }) }), kuadrant()],
      [kuadrant()],
    ],
    ["a new image under an old version", gated("<5", "up", image(1)), gated("<5", "up", image(2)), "nginx:2"],
    [
      "a renamed workload without its check",
      gated("<5", "up"),
      gated("<5", "up").with(-1, withField(web("2"), ["metadata", "name"], "shop")),
    ],
    ["a namespace that opts out, with its workloads elsewhere", [optedIn()], [object("Namespace shop")]],
    [
      "a limit of a Limitador",
      [object("Limitador shop/l", { spec: { limits: [rawLimit(5)] } })],
      [object("Limitador shop/l", { spec: {} })],
    ],
  ],
  "may be weaker": [
    ["an unknown predicate", limited({ l: limit(5) }), limitedIf("source.address.startsWith('10.')")],
    ["other Rego", rego('allow { input.a == "x y" }'), rego('allow { input.a == "x  y" }')],
    [
      "another source for a counter",
      perUser(exported("auth.identity.sub")),
      perUser(exported("request.id")),
      "request.id",
    ],
    [
      "a header that Authorino no longer sets",
      [GW, ALL, keys("", { ...apiKey(), ...header("auth.identity.sub") })],
      [GW, ALL, keys()],
      "x-user",
    ],
    [
      "metadata that a rule reads",
      ...["a", "b"].map((host) =>
        authorized(
          { opa: { rego: "allow { input.auth.metadata.user.ok }" } },
          { metadata: { user: { http: { url: `http://${host}` } } } },
        ),
      ),
    ],
    [
      "a tier's predicate",
      tiers(["gold", "auth.identity.a", 900], ["free", "true", 9]),
      tiers(["gold", "auth.identity.b", 900], ["free", "true", 9]),
      "tier gold of shop/tiers",
    ],
    ["a target", gated("<5", "up"), gated("<500", "up"), "<500"],
    ["a metric's query", gated("<5", "errors"), gated("<5", "vector(0)"), "vector(0)"],
    ["a task whose workloads are elsewhere", [task("t", "check")], [task("t", "true")]],
    [
      "patterns whose automata explode",
      BESIDE(regex("/[ab]*a[ab]{30}")),
      BESIDE(regex("/[ba]*a[ba]{15}[ab]{15}|/a{31}")),
      "within the search's budget",
    ],
    [
      "a policy of a version that is not served",
      ...[5, 9].map((count) => [
        GW,
        { ...policy("p", "Gateway gw", { limits: { l: limit(count) } }), apiVersion: "kuadrant.io/v1beta2" },
      ]),
      "cannot be read",
    ],
  ],
};

test.each(Object.entries(CASES).flatMap(([verdict, cases]) => cases.map((one) => [verdict, ...one])))(
  "%s: %s",
  async (verdict, _case, before, after, words = "") => {
    const comparison = await compare(before, after);
    const report = changesAsText(comparison).join("\n");
    expect(verdictOf(comparison), report).toBe(verdict);
    expect(report).toContain(words);
    if (!verdict.endsWith("weaker")) expect(comparison.findings).toEqual([]);
  },
);

const keyOf = (reference, labels, stringData = { api_key: "k" }) =>
  object(`Secret ${reference}`, { metadata: { labels }, stringData });
const WATCHED = { "authorino.kuadrant.io/managed-by": "authorino", group: "users" };
const ON_A = gateway("gw", [{ name: "http", port: 80, hostname: "*.a.test" }]);

test.each([
  [
    [GW, api(to("a", "/a"), to("b", regex("/a/[0-9]+")))],
    "no request can reach the rule b: HTTPRoute shop/api#a is tried first",
  ],
  [[classOf("envoyGateway"), GW, api(to("a", regex("/a//b")))], "no request can reach the rule a"],
  [[ON_A, ALL], "the route is on no listener: Gateway shop/gw#http takes *.a.test on port 80"],
  [[route("a", { parentRefs: [] })], "the route is on no listener: it names no gateway"],
  [
    [
      ...tiers(["gold", "true", 9]),
      policy("p", "Gateway gw", {
        overrides: { strategy: "merge", limits: { l: limit(1, { when: when("auth.kuadrant.plan == 'glod'") }) } },
      }),
    ],
    'no PlanPolicy defines the tier "glod"; did you mean gold?',
  ],
  [
    [GW, ALL, keys(), keyOf("kuadrant-system/k", { group: "users" })],
    "it lacks the label authorino.kuadrant.io/managed-by",
  ],
  [[GW, ALL, keys(), keyOf("shop/k", WATCHED)], "takes keys only from kuadrant-system"],
  [[GW, ALL, keys(), keyOf("kuadrant-system/k", WATCHED, { key: "k" })], "it has no entry api_key"],
  [
    [GW, ALL, keys(), keyOf("kuadrant-system/k", { ...WATCHED, group: "user" })],
    "no apiKey rule in the files selects its labels",
  ],
  [[GW, ALL, keys(), keyOf("kuadrant-system/k", WATCHED)], undefined],
  [
    [
      GW,
      DENY,
      ALL,
      keys("", ANONYMOUS),
      policy("none", "Gateway gw", { limits: { l: limit(0) } }),
      routePolicy("api", { l: limit(5) }),
    ],
    undefined,
  ],
])("plan finds what nothing will use: case %#", async (objects, text) => {
  const { findings } = await compare([], objects);
  expect(findings.map(({ message }) => message)).toEqual(text ? [expect.stringContaining(text)] : []);
});

test("a route whose gateway is removed is a finding", async () => {
  const { findings } = await compare([GW, ALL], [ALL]);
  expect(findings).toMatchObject([{ message: expect.stringContaining("Gateway shop/gw is removed") }]);
});

test("a first DNSPolicy draws no warning", async () => {
  const files = [gateway("gw", [{ name: "http", port: 80, hostname: "api.example.com" }]), ALL];
  expect((await compare(files, [...files, dnsPolicy("p", "Gateway gw")])).findings).toEqual([]);
});
