import { expect, test } from "vitest";
import { changesAsMarkdown, changesAsText } from "../../cli/output/comparison.ts";
import { losesAny } from "../../cli/review/changes.ts";
import { sluice, yamlOf } from "../support/command.ts";
import { compare } from "../support/comparison.ts";
import { ANONYMOUS, apiKey, authPolicy, routeAuth, when } from "../support/data-plane/auth.ts";
import { keptnConfig, optedIn, task, web } from "../support/gates/keptn.ts";
import { gateway, kuadrant, limit, object, policy, route, routePolicy, withMode } from "../support/objects.ts";

const rule = (name, value) => ({ name, matches: [{ path: { value } }] });
const [GATEWAY, ROUTE, FIVE] = [gateway(), route("a"), routePolicy("a", { l: limit(5) })];
const LIMITED = [GATEWAY, ROUTE, FIVE];
const PROTECTED = [GATEWAY, ROUTE, routeAuth("a")];
const CHECKED = [optedIn(), task("t"), web("1", { pre: "t" })];
const RULE = "HTTPRoute shop/a#rule-1";
const LOST = "  lost limit l of shop/a: 5 per 10s";

const ADMIN = { path: { value: "/admin" } };
const besideOpenRule = (match) => [
  GATEWAY,
  route("a", { rules: [{ name: "admin", matches: [match] }, { name: "rest" }] }),
  authPolicy("p", "HTTPRoute a#admin"),
];
const withVersion = (type, value) => ({ ...ADMIN, headers: [{ name: "v", type, value }] });
const KEY = apiKey().authentication;
const withRules = (authentication, more = {}, body = {}) => [
  GATEWAY,
  ROUTE,
  routeAuth("a", "", { rules: { authentication, ...more }, ...body }),
];
const openIf = (condition) => ({ ...KEY, open: { anonymous: {}, when: [condition] } });
const openByPattern = (value) =>
  withRules(
    openIf({ patternRef: "p" }),
    {},
    { patterns: { p: { allOf: [{ selector: "request.path", operator: "eq", value }] } } },
  );
const PLAIN = { plain: { expression: "request.method" } };
const checkedBy = (fields) => withRules(KEY, { authorization: { opa: { opa: { rego: "allow = false" }, ...fields } } });

test.each([
  [
    "a rule that is renamed, in a renamed route, with its window spelt anew",
    LIMITED,
    [
      GATEWAY,
      route("b", { hostnames: ["a.example.com"], rules: [{ name: "all" }] }),
      routePolicy("b", { l: { rates: [{ limit: 5, window: "0m10s" }] } }),
    ],
  ],
  [
    "a new listener",
    LIMITED,
    [
      gateway("gw", [
        { name: "http", port: 80 },
        { name: "more", port: 81 },
      ]),
      ROUTE,
      FIVE,
    ],
  ],
  [
    "a rule with another path",
    [GATEWAY, route("a", { rules: [rule("r", "/v1")] }), FIVE],
    [GATEWAY, route("a", { rules: [rule("r", "/v2")] }), FIVE],
  ],
  ["a new version of a workload", CHECKED, [optedIn(), task("t"), web("2", { pre: "t" })]],
  [
    "a bad expression, after which the last good limits stay",
    LIMITED,
    [GATEWAY, ROUTE, routePolicy("a", { l: limit(9, { when: when("oops") }) })],
  ],
  [
    "a policy that the API server refuses, and so keeps as it was",
    LIMITED,
    [GATEWAY, ROUTE, routePolicy("a", { l: limit("many") })],
  ],
])("nothing changes with %s", async (_case, before, after) => {
  expect(await compare(before, after)).toMatchObject({ rules: [], workloads: [] });
});

test.each([
  [
    "a new rate",
    LIMITED,
    [GATEWAY, ROUTE, routePolicy("a", { l: limit(7) })],
    false,
    [RULE, "  changed limit l of shop/a: from 5 per 10s to 7 per 10s"],
  ],
  ["a deleted policy", LIMITED, [GATEWAY, ROUTE], true, [RULE, LOST]],
  [
    "a route that is deleted with its policy",
    LIMITED,
    [GATEWAY],
    false,
    [`${RULE}, which is removed`, LOST.replace("lost", "changed")],
  ],
  ["a deleted Kuadrant", [kuadrant(), ...LIMITED], LIMITED, true, [RULE, LOST]],
  ["a first file", [], LIMITED, false, [`${RULE}, which is added`, "  gained limit l of shop/a: 5 per 10s"]],
  [
    "a newer policy, though its name comes first",
    LIMITED,
    [...LIMITED, policy("0", "HTTPRoute a", { limits: { m: limit(1) } })],
    false,
    [RULE, "  changed limit m of shop/0 (in place of l): from 5 per 10s to 1 per 10s"],
  ],
  [
    "a route that takes another's requests",
    PROTECTED,
    [...PROTECTED, route("b", { hostnames: ["a.example.com"], rules: [rule("r", "/export")] })],
    true,
    [
      `HTTPRoute shop/b#r, for the requests that it takes from ${RULE}`,
      "  lost authentication of shop/a: key (apiKey)",
    ],
  ],
  [
    "a listener that a policy does not cover",
    [GATEWAY, ROUTE, authPolicy("p", "Gateway gw#http")],
    [
      gateway("gw", [
        { name: "http", port: 80 },
        { name: "more", port: 81 },
      ]),
      ROUTE,
      authPolicy("p", "Gateway gw#http"),
    ],
    true,
    [
      `${RULE}, on Gateway shop/gw#more, for the requests that it newly serves`,
      "  lost authentication of shop/p: key (apiKey)",
    ],
  ],
  [
    "shadow mode",
    LIMITED,
    [GATEWAY, ROUTE, withMode(FIVE)],
    true,
    [RULE, LOST, "  gained shadow limit l of shop/a: 5 per 10s"],
  ],
  [
    "the end of shadow mode",
    [GATEWAY, ROUTE, withMode(FIVE)],
    LIMITED,
    false,
    [RULE, "  gained limit l of shop/a: 5 per 10s"],
  ],
  [
    "an anonymous rule",
    PROTECTED,
    [
      GATEWAY,
      ROUTE,
      routeAuth("a", "", { rules: { authentication: { ...apiKey().authentication, ...ANONYMOUS.authentication } } }),
    ],
    true,
    [RULE, "  lost authentication of shop/a: from key (apiKey) to key (apiKey) or anyone (anonymous)"],
  ],
  [
    "an exemption from auth",
    PROTECTED,
    [GATEWAY, ROUTE, routeAuth("a", "users", { when: when("request.path != '/x'") })],
    true,
    [RULE, "  lost authentication of shop/a: from key (apiKey) to key (apiKey), only if request.path != '/x'"],
  ],
  ...[
    ["a prefix that becomes exact", ADMIN, { path: { type: "Exact", value: "/admin" } }],
    ["a match that gains a method", ADMIN, { ...ADMIN, method: "GET" }],
    ["a narrower header", withVersion("RegularExpression", "a.*"), withVersion("Exact", "a")],
  ].map(([name, wide, narrow]) => [
    name,
    besideOpenRule(wide),
    besideOpenRule(narrow),
    true,
    [
      "HTTPRoute shop/a#rest, for the requests that it takes from HTTPRoute shop/a#admin",
      "  lost authentication of shop/p: key (apiKey)",
    ],
  ]),
  [
    "another condition on an anonymous rule",
    withRules(openIf({ predicate: "request.path == '/x'" })),
    withRules(openIf({ predicate: "request.path != '/x'" })),
    true,
    [
      RULE,
      "  lost authentication of shop/a: from key (apiKey) or open (anonymous, if request.path == '/x') to key (apiKey) or open (anonymous, if request.path != '/x')",
      expect.stringMatching(/^ {2}gained authentication/),
      expect.stringMatching(/^ {2}changed authentication rule open of shop\/a: from when\[0\].predicate/),
    ],
  ],
  [
    "another pattern behind an anonymous rule",
    openByPattern("/x"),
    openByPattern("/y"),
    true,
    [
      RULE,
      expect.stringMatching(/^ {2}lost authentication/),
      expect.stringMatching(/^ {2}gained authentication/),
      expect.stringContaining("a pattern that it names"),
      expect.stringMatching(/^ {2}changed auth pattern p/),
    ],
  ],
  [
    "a new way in",
    PROTECTED,
    withRules({ ...KEY, hdr: PLAIN }),
    true,
    [RULE, "  perhaps lost authentication of shop/a: from key (apiKey) to key (apiKey) or hdr (plain)"],
  ],
  [
    "one way in fewer",
    withRules({ ...KEY, hdr: PLAIN }),
    PROTECTED,
    false,
    [RULE, "  gained authentication of shop/a: from key (apiKey) or hdr (plain) to key (apiKey)"],
  ],
  [
    "a renamed way in",
    PROTECTED,
    withRules({ k: KEY.key }),
    false,
    [RULE, "  changed authentication of shop/a: from key (apiKey) to k (apiKey)"],
  ],
  [
    "an authorization rule that gains a condition",
    checkedBy({}),
    checkedBy({ when: when("request.method == 'GET'") }),
    true,
    [RULE, "  lost authorization rule opa of shop/a: from unset to when[0].predicate: request.method == 'GET'"],
  ],
  [
    "a limit that gains a condition",
    LIMITED,
    [GATEWAY, ROUTE, routePolicy("a", { l: limit(5, { when: when("request.method == 'TRACE'") }) })],
    true,
    [RULE, "  lost limit l of shop/a: from 5 per 10s to 5 per 10s, if request.method == 'TRACE'"],
  ],
  [
    "other keys",
    PROTECTED,
    [GATEWAY, ROUTE, routeAuth("a", "admins")],
    true,
    [
      RULE,
      "  perhaps lost authentication of shop/a: key (apiKey)",
      "  changed authentication rule key of shop/a: from apiKey.selector.matchLabels.group: users to apiKey.selector.matchLabels.group: admins",
    ],
  ],
  [
    "a namespace that opts out",
    CHECKED,
    [object("Namespace shop"), ...CHECKED.slice(1)],
    true,
    ["Deployment shop/web", "  lost pre-deployment task t"],
  ],
  [
    "another command for a task",
    CHECKED,
    [optedIn(), task("t", "false"), CHECKED[2]],
    true,
    [
      "Deployment shop/web",
      '  perhaps lost pre-deployment task t: from container.command: ["true"] to container.command: ["false"]',
    ],
  ],
  [
    "checks that no longer block",
    CHECKED,
    [...CHECKED, keptnConfig({ blockDeployment: false })],
    true,
    [
      "Deployment shop/web",
      "  lost pre-deployment task t",
      "  gained pre-deployment task t (its failure holds no pod, since blockDeployment is false)",
    ],
  ],
])("it names what %s means", async (_case, before, after, loses, lines) => {
  const comparison = await compare(before, after);
  const said = changesAsText(comparison).filter((line) => !/^ {2}(for example|to accept)/.test(line));
  expect([said.slice(0, -2), losesAny(comparison)]).toEqual([lines, loses]);
});

test("an old finding excuses only one new finding of its text", async () => {
  const untyped = { ...FIVE, kind: undefined };
  const { findings, knownFindings } = await compare([GATEWAY, untyped], [GATEWAY, untyped, untyped]);
  expect([findings.map(({ message }) => message), knownFindings]).toEqual([["kind is missing"], 1]);
});

test("users' text stays inside its code span, and a long comment is cut to fit", async () => {
  const name = "`` @all <img src=x> [a](b)\n# title\u202e";
  const many = Object.fromEntries(Array.from({ length: 70 }, (_, index) => [`z${index}${"x".repeat(990)}`, limit(1)]));
  const lines = changesAsMarkdown(
    await compare([GATEWAY, ROUTE], [GATEWAY, ROUTE, routePolicy("a", { [name]: limit(1), ...many })]),
  );
  expect(lines).toContain(
    "- gained limit ``` `` @all <img src=x> [a](b)\\x0a# title\\u202e ``` of `shop/a`: `1 per 10s`",
  );
  expect([lines.join("\n").length < 65_536, lines.at(-1)]).toEqual([
    true,
    expect.stringMatching(/^\d+ more lines do not fit/),
  ]);
});

test("only what is new fails the command: an error always, and a loss or a warning with --strict", () => {
  const stale = routePolicy("gone", { l: limit(1, { when: when("oops") }) });
  const files = {
    "old/a.yaml": yamlOf(GATEWAY, ROUTE, stale),
    "old/b.yaml": yamlOf(FIVE),
    "new/a.yaml": yamlOf(stale, GATEWAY, ROUTE),
  };
  const run = (...args) => sluice(["plan", ...args], { files });
  const [lenient, strict] = [["-o", "json"], ["--strict"]].map((flags) =>
    run("-f", "new", "--against", "old", ...flags),
  );
  expect([lenient.status, strict.status, strict.stderr]).toEqual([
    0,
    1,
    expect.stringMatching(/^note: 1 more findings[^\n]*\n$/),
  ]);
  const before = {
    name: "l",
    policy: "RateLimitPolicy shop/a",
    mode: "enforce",
    unit: "requests",
    scope: "route",
    rates: [{ limit: 5, window: "10s" }],
    counters: [],
    when: [],
  };
  expect(JSON.parse(lenient.stdout)).toEqual({
    verdict: "weaker",
    rules: [
      {
        rule: RULE,
        changes: [
          {
            change: "lost",
            subject: "limit",
            before,
            request: { method: "GET", url: "http://a.example.com/", headers: {} },
            id: expect.stringMatching(/^loss-\w{12}$/),
          },
        ],
      },
    ],
    workloads: [],
    unread: [],
    findings: [],
  });
  expect(run("-f", "old", "--against", "old/b.yaml").status).toBe(1);
});
