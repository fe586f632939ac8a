// `sluice test`, and the example of a repository that runs it on each pull request.
import { spawnSync } from "node:child_process";
import { cpSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { parse } from "yaml";
import { hasRigs, rig } from "../rigs/rigs.ts";
import { sluice, yamlOf } from "../support/command.ts";
import { apiKey, authPolicy, exporting, planPolicy, routeAuth, when } from "../support/data-plane/auth.ts";
import { gateway, limit, route, routePolicy } from "../support/objects.ts";

const MANIFESTS = yamlOf(
  gateway(),
  route("a"),
  routeAuth("a", "users", { rules: { ...apiKey(), ...exporting("level") }, when: when("request.method != 'OPTIONS'") }),
  routePolicy("a", {
    all: limit(1),
    office: limit(1, { when: when("source.remote_address.startsWith('10.')") }),
    gold: limit(1, { when: when("auth.identity.level > 2") }),
    large: limit(1, { when: when("request.size > 3") }),
  }),
);
const url = "http://a.example.com/";
const known = { url, sourceAddress: "10.0.0.1", body: "1234", auth: { identity: { level: 3 } } };
const run = (tests, ...flags) =>
  sluice(["test", "t.yaml", "-f", ".", ...flags], {
    files: { "m.yaml": MANIFESTS, "t.yaml": typeof tests === "string" ? tests : yamlOf({ tests }) },
  });

test("tests pass on what the request's address, body and identity decide", () => {
  const tests = [
    {
      name: "all",
      request: known,
      expect: { rule: "shop/a#rule-1", limits: ["office", "all", "gold", "large"], authenticated: true },
    },
    {
      name: "few",
      request: { ...known, method: "OPTIONS", sourceAddress: "::1", body: "" },
      expect: { rule: "shop/a", limits: ["all"], authenticated: false },
    },
    { name: "none", request: { url: "http://other.test/" }, expect: { rule: null, limits: [] } },
    { name: "closed port", request: { url: "https://a.example.com:9999/" }, expect: { rule: null } },
  ];
  expect(run(tests)).toEqual({ status: 0, stdout: "4 passed, 0 failed\n", stderr: "" });
});

test("a limit counts only by what the AuthConfig exports, and an error in the manifests gives 2", () => {
  const by = (expression) => limit(1, { counters: [{ expression }] });
  const manifests = yamlOf(
    gateway(),
    ...["a", "b"].map((name) => route(name)),
    routeAuth("a", "", { rules: { ...apiKey(), ...exporting("user") } }),
    routePolicy("a", { user: by("auth.identity.user"), tenant: by("auth.identity.tenant"), org: by("auth.org.id") }),
    routePolicy("b", { bad: by("request.oops") }),
  );
  const auth = { identity: { user: "u", tenant: "t" }, org: { id: "o" } };
  const tests = [
    { name: "given", request: { url, auth }, expect: { limits: ["user"] } },
    { name: "untold", request: { url }, expect: { limits: ["user"] } },
  ];
  const { status, stdout, stderr } = sluice(["test", "t.yaml", "-f", "."], {
    files: { "m.yaml": manifests, "t.yaml": yamlOf({ tests }) },
  });
  expect([status, stderr]).toEqual([2, expect.stringMatching(/error: RateLimitPolicy shop\/b: .*request.oops/)]);
  expect(stdout).toMatch(/^FAIL .*untold[\s\S]*\[\], and perhaps \[user\][\s\S]*1 passed, 1 failed/);
});

const FAILING = [
  {
    name: 'wrong <b> & "c" ]]> \u0000',
    request: known,
    expect: { rule: null, limits: ["all"], shadow: ["all"], authenticated: false },
  },
  { name: "untold", request: { ...known, sourceAddress: undefined }, expect: { limits: ["all", "gold", "large"] } },
  { name: "right", request: known, expect: { authenticated: true } },
];

test.each(["text", "junit"])("a failure shows what was expected, what it got and why, as %s", async (format) => {
  const { status, stdout } = run(FAILING, "-o", format);
  expect(status).toBe(1);
  await expect(stdout).toMatchFileSnapshot(`../goldens/test-failures.${format === "junit" ? "xml" : "txt"}`);
});

test("each mistake in a test file is named at its line", () => {
  const lines = [
    "tests:",
    `- { name: a, request: { url: "${url}" }, expect: { rule: null, limit: [all] } }`,
    `- { name: b, request: { url: "${url}", header: {} }, expect: { limits: null } }`,
    '- { name: c, request: { url: a.example.com, headers: { x: 1.10 }, sourceAddress: "1.2.3.4:5" }, expect: {} }',
  ];
  const { status, stderr } = run(lines.join("\n"));
  expect([status, stderr.trimEnd().split("\n")]).toEqual([
    2,
    [
      "t.yaml:2: error: tests[0].expect.limit: there is no such key; did you mean limits?",
      "t.yaml:3: error: tests[1].request.header: there is no such key; did you mean headers?",
      expect.stringMatching(/^t.yaml:3: error: tests\[1\].expect.limits: .*expected array/),
      expect.stringMatching(/^t.yaml:4: error: tests\[2\].request.url: expected a URL/),
      "t.yaml:4: error: tests[2].request.headers.x: expected text: put the value in quotes",
      "t.yaml:4: error: tests[2].request.sourceAddress: expected an IP address, without a port",
      "t.yaml:4: error: tests[2].expect: checks nothing: give rule, limits, limited, authenticated, rate or tier",
    ],
  ]);
  expect(run("tests: []")).toMatchObject({ status: 2, stderr: "error: there are no tests in t.yaml\n" });
});

const WORKFLOW = "examples/repository/.github/workflows/sluice.yml";

test.skipIf(!hasRigs)("actionlint accepts the workflows and the action, and the manual shows the example's", () => {
  const cwd = mkdtempSync(join(tmpdir(), "sluice-workflow-"));
  onTestFinished(() => rmSync(cwd, { recursive: true }));
  const example = readFileSync(WORKFLOW, "utf8");
  // actionlint reads an action only if it is in the same repository as the workflow.
  for (const path of [".github", "action.yml"]) cpSync(path, join(cwd, path), { recursive: true });
  writeFileSync(join(cwd, ".github/workflows/example.yml"), example.replace(/OWNER.*/, "./"));
  mkdirSync(join(cwd, ".git"));
  expect(spawnSync(rig("actionlint"), { cwd, encoding: "utf8" })).toMatchObject({ status: 0, stdout: "" });
  expect(readFileSync("docs/guides/pull-requests.md", "utf8")).toContain(example);
});

test("the action's steps fail a pull request that deletes a limit, and comment on it", () => {
  const temp = mkdtempSync(join(tmpdir(), "sluice-workflow-"));
  onTestFinished(() => rmSync(temp, { recursive: true }));
  const cwd = join(temp, "checkout");
  cpSync("examples/repository", cwd, { recursive: true });
  writeFileSync(join(temp, "gh"), '#!/bin/sh\ncat "$5"', { mode: 0o755 });
  const PATH = [temp, dirname(process.execPath), process.env.PATH].join(":");
  const runner = { RUNNER_TEMP: temp, GITHUB_STEP_SUMMARY: join(temp, "summary"), GITHUB_ACTION_PATH: process.cwd() };
  const env = { PATH, ...runner, FOLDER: ".", TESTS: "tests/" };
  const bash = (script) => spawnSync("bash", ["-eo", "pipefail", "-c", script], { cwd, env, encoding: "utf8" });
  const commit = "git add . && git -c user.name=test -c user.email=test@example.com commit -qm change";
  const steps = parse(readFileSync("action.yml", "utf8")).runs.steps.slice(-3);
  bash(`git init -q && ${commit}`);
  expect(bash(steps[0].run)).toMatchObject({ status: 1, stdout: expect.stringContaining("fetch-depth") });

  bash(`rm teams/reports/policies.yaml && ${commit}`);
  expect(steps.map(({ run: script }) => bash(script))).toMatchObject([
    { status: 1 },
    { status: 1, stdout: expect.stringContaining("3 passed, 1 failed") },
    { status: 0, stdout: expect.stringContaining("- **lost** limit `free` of `reports/tiers`") },
  ]);
});

const SETS = yamlOf(
  gateway(),
  route("a", { rules: [{ name: "all" }, { name: "up", matches: [{ path: { value: "/up" } }] }] }),
  authPolicy("keys", "HTTPRoute a#all", { rules: apiKey(), when: when("request.method != 'OPTIONS'") }),
  planPolicy("tiers", "HTTPRoute a#all", [
    { tier: "gold", predicate: "auth.identity.level > 2", limits: { daily: 900 } },
    { tier: "free", predicate: "true", limits: { daily: 9 } },
  ]),
);
const OPEN_ONES = [{ pathPrefix: "/up" }, { methods: ["OPTIONS"] }];
const GOLD = { identity: { level: 3 } };

test.each([
  [
    { requests: { hosts: ["*.example.com"], except: OPEN_ONES } },
    { authenticated: true, limited: true, rule: "shop/a#all" },
    undefined,
  ],
  [
    { requests: { except: OPEN_ONES, auth: GOLD } },
    { tier: "gold", rate: { limit: 900, window: "24h" }, limits: ["gold"] },
    undefined,
  ],
  [{ requests: { pathPrefix: "/up/" } }, { authenticated: false, limited: false }, undefined],
  [{ requests: { hosts: ["other.test"] } }, { rule: null }, undefined],
  [{ request: { url, auth: GOLD } }, { tier: "gold", limited: true, rate: { limit: 900, window: "1440m" } }, undefined],
  [{ request: { url: `${url}x/../%75p` } }, { rule: "shop/a#up" }, undefined],
  [
    { requests: { methods: ["GET"], except: [{ path: "/up" }] } },
    { authenticated: true },
    "not for GET http://a.example.com/up/\n",
  ],
  [{ requests: { except: OPEN_ONES.slice(0, 1) } }, { limited: true }, "not for OPTIONS http://a.example.com/\n"],
  [{ requests: { except: OPEN_ONES } }, { tier: "free" }, "perhaps not for GET"],
  [{ requests: { hosts: ["a.exmaple.com"] } }, { authenticated: true }, "no rule serves any of them"],
  [
    { request: { url, auth: { identity: { level: 1 } } } },
    { rate: { limit: 900, window: "24h" } },
    "got:      free: 9 per 24h",
  ],
  [{ request: { url } }, { tier: "free" }, "cannot be told"],
])("a test of %j that expects %j", (subject, expectation, failure) => {
  const files = { "m.yaml": SETS, "t.yaml": yamlOf({ tests: [{ name: "t", ...subject, expect: expectation }] }) };
  expect(sluice(["test", "t.yaml", "-f", "m.yaml"], { files })).toEqual({
    status: failure ? 1 : 0,
    stdout: expect.stringContaining(failure ?? "1 passed"),
    stderr: "",
  });
});
