// biome-ignore-all lint/suspicious/noTemplateCurlyInString: placeholders are what is tested.

import { resolve } from "node:path";
import { describe, expect, test } from "vitest";
import { parse } from "yaml";
import { readDocuments } from "../../cli/manifests/documents.ts";
import { Findings } from "../../cli/manifests/findings.ts";
import { sluice, yamlOf } from "../support/command.ts";
import { asksForFlags, evaluation, keys, optedIn, task, web, workload } from "../support/gates/keptn.ts";
import { gateway, limit, object, policy, rawLimit, route, routePolicy } from "../support/objects.ts";

const EXAMPLES = resolve("examples");
const SHOP = [gateway(), route("toys"), routePolicy("toys", { l: limit(5) })];
const plan = (input, ...flags) => sluice(["plan", "-f", "-", ...flags], { input });
const withLimit = (fields) => yamlOf(gateway(), route("toys"), routePolicy("toys", { l: limit(5, fields) }));

/** The text of the line that the first finding points at. */
const pointedAt = (input, { stderr }) => input.split("\n")[stderr.match(/^<stdin>:(\d+):/m)[1] - 1].trim();

test("the examples are clean, and their summary is what the README's reader sees", async () => {
  const { status, stdout, stderr } = sluice(["plan", "--strict", "-f", EXAMPLES]);
  expect([status, stderr]).toEqual([0, ""]);
  await expect(stdout).toMatchFileSnapshot("../goldens/examples.plan.txt");
});

test("-o prints one List of what Sluice would write, and the assumptions beside it", () => {
  const [json, yaml] = ["json", "yaml"].map((format) => plan(yamlOf(...SHOP), "-o", format));
  const { kind, items } = JSON.parse(json.stdout);
  expect([kind, parse(yaml.stdout).items]).toEqual(["List", items]);
  expect(items.map((item) => item.kind)).toEqual(
    expect.arrayContaining(["WasmPlugin", "EnvoyFilter", "Deployment", "ConfigMap"]),
  );
  expect(items.find((item) => item.kind === "Limitador").spec.limits).toMatchObject([{ max_value: 5, seconds: 10 }]);
  expect(json.stderr).toMatch(
    /assumed: GatewayClass istio is an Istio class\nassumed: Kuadrant kuadrant-system\/kuadrant exists/,
  );
});

describe("files as people keep them", () => {
  const clean = yamlOf(...SHOP);
  let expected;
  const objectsOf = (files, ...flags) => {
    const { status, stdout } = sluice(["plan", "--strict", "-o", "json", "-f", ".", ...flags], { files });
    return { status, stdout };
  };

  test.each([
    ["CRLF and a byte order mark", { "a.yaml": `\uFEFF${clean.replaceAll("\n", "\r\n")}` }],
    ["a JSON List", { "a.json": JSON.stringify({ apiVersion: "v1", kind: "List", items: SHOP }, null, "\t") }],
    ["empty and comment-only documents", { "a.yml": `---\n# nothing\n---\n${clean}---\n`, "empty.yaml": "" }],
    ["no namespaces", { "a.yaml": clean.replaceAll("  namespace: shop\n", "") }, "-n", "shop"],
    ["null fields", { "a.yaml": clean.replaceAll("metadata:\n", "status:\nmetadata:\n  creationTimestamp: null\n") }],
    ["the beta Gateway API", { "a.yaml": clean.replaceAll("k8s.io/v1\n", "k8s.io/v1beta1\n") }],
    [
      "anchors and merge keys",
      {
        "a.yaml": clean.replace("- limit: 5\n          window: 10s", "- { <<: [&w { window: 10s }, *w], limit: 5 }"),
      },
    ],
    ["a placeholder with a default", { "a.yaml": clean.replace("limit: 5", "limit: ${LIMIT:-5}") }],
    [
      "unrelated kinds and files",
      {
        "deep/a.yaml": clean,
        "istio.yaml": "{ apiVersion: networking.istio.io/v1, kind: Gateway, metadata: { name: gw, namespace: shop } }",
        "values.yaml": "replicas: 2",
        "README.md": "{{",
      },
    ],
  ])("%s give the same objects", (_case, files, ...flags) => {
    expected ??= objectsOf({ "a.yaml": clean });
    expect(objectsOf(files, ...flags)).toEqual({ status: 0, stdout: expected.stdout });
  });

  test.each([
    ["YAML", (list) => yamlOf(list)],
    ["JSON", (list) => JSON.stringify(list, null, 1)],
  ])("a long List in %s, which is parsed in pieces, loses no item and keeps its line numbers", (_format, textOf) => {
    const filler = (from) => Array.from({ length: 150 }, (_, index) => object(`ConfigMap shop/c${from + index}`));
    const slip = routePolicy("toys", { l: limit(5, { counter: [] }) });
    const input = textOf({
      apiVersion: "v1",
      items: [gateway(), ...filler(0), slip, ...filler(150), route("toys")],
      kind: "List",
    });
    const result = plan(input);
    expect([result.stdout, pointedAt(input, result)]).toEqual([
      expect.stringContaining("shop/toys: Enforced"),
      expect.stringMatching(/^"?counter"?: \[\]$/),
    ]);
  });

  const planWithFragmentAt = (path) => {
    const fragment = yamlOf(object("RateLimitPolicy shop/toys", { spec: { limits: { l: limit(9) } } }));
    return sluice(["plan", "-f", "."], { files: { "a.yaml": clean, [path]: fragment } });
  };

  test.each(["patches/toys.yaml", "prod/kustomize-patches/toys.yaml", "gateway-patch.yaml", "patchLimits.yaml"])(
    "an incomplete copy of an object in %s is taken for a patch",
    (path) => {
      const { status, stdout, stderr } = planWithFragmentAt(path);
      expect(stderr).toContain(`${path}:1: note: RateLimitPolicy shop/toys: taken for a patch, and not applied`);
      expect([status, stdout]).toEqual([0, expect.stringContaining("l: 5 per 10s")]);
    },
  );

  test.each(["dispatch/toys.yaml", "dispatcher.yaml", "patchwork/toys.yaml", "patch-service/toys.yaml"])(
    "an incomplete copy of an object in %s is an error",
    (path) => {
      const { status, stderr } = planWithFragmentAt(path);
      expect(stderr).not.toContain("taken for a patch");
      expect([status, stderr]).toEqual([1, expect.stringMatching(`${path}:\\d+: error: .*spec.targetRef`)]);
    },
  );

  test("a placeholder stays text, even in a flow map, and gets a stand-in where it cannot", () => {
    const input = yamlOf(...SHOP)
      .replaceAll("namespace: shop", "namespace: ${NS}")
      .replace(/hostnames:\n.*/, "hostnames: [api.${DOMAIN}]")
      .replace("limit: 5", "limit: ${N}");
    const result = plan(input);
    expect(result.stdout).toMatch(/HTTPRoute \$\{NS\}\/toys \(api\.\$\{DOMAIN\}\)\n +l: 1 per 10s/);
    expect([result.status, pointedAt(input, result)]).toEqual([0, "- limit: ${N}"]);
  });

  test("a route's missing Gateway is assumed, and a policy on no route still shows its limits", () => {
    const { status, stdout } = plan(
      yamlOf(
        route("toys"),
        policy("p", "Gateway gw", { limits: { a: limit(1) } }),
        routePolicy("gone", { b: limit(2) }),
      ),
    );
    expect([status, stdout]).toEqual([
      0,
      expect.stringMatching(/Gateway shop\/gw exists.*a: 1 per 10s.*TargetNotFound.*b: 2 per 10s/s),
    ]);
  });

  test("token limits on Envoy Gateway are planned, explained and drawn", () => {
    const tokens = object("TokenRateLimitPolicy shop/t", { spec: routePolicy("toys", { llm: limit(500) }).spec });
    const input = yamlOf(...SHOP, tokens).replace("gatewayClassName: istio", "gatewayClassName: eg");
    const printed = (...args) => sluice([...args, "-f", "-"], { input }).stdout;
    expect(printed("plan")).toMatch(
      /eg is an Envoy Gateway class.*llm: 500 tokens per 10s.*TokenRateLimitPolicy shop\/t: Enforced/s,
    );
    expect(printed("explain", "http://toys.example.com")).toMatch(
      /counted by:.*llm: 500 tokens per 10s\n +from TokenRateLimitPolicy/s,
    );
    expect(printed("explain", "trlp/t")).toContain("llm counts");
    expect(printed("topology")).toMatch(/EnvoyExtensionPolicy.*EnvoyPatchPolicy.*TokenRateLimitPolicy shop\/t/s);
  });

  test("beside a ThreatPolicy the limits are shown, and its target is said to be closed", () => {
    const auth = object("ThreatPolicy shop/auth", { spec: { targetRef: { kind: "Gateway", name: "gw" } } });
    const { status, stdout, stderr } = plan(
      `${withLimit({ when: [{ predicate: "auth.identity.free" }] })}---\n${yamlOf(auth)}`,
    );
    expect([status, stdout]).toEqual([
      0,
      expect.stringMatching(/l: 5 per 10s, if auth.identity.free.*its target is closed/s),
    ]);
    expect(stderr.trim().split("\n")).toEqual([
      expect.stringMatching(/warning: RateLimitPolicy shop\/toys: .* reads auth, which only an AuthPolicy sets/),
      expect.stringMatching(/warning: ThreatPolicy shop\/auth: NotServed/),
      expect.stringMatching(/warning: ThreatPolicy auth: Sluice does not serve this kind/),
    ]);
  });
});

describe("findings", () => {
  const onGateway = (name) => policy(name, "Gateway gw", { limits: { [name]: limit(1) } });
  const server = (limits) => yamlOf(object("Limitador shop/l", { spec: { limits } }));

  test.each([
    [
      yamlOf(gateway(), route("toys"), ...["a", "b"].map(onGateway)),
      "overridden by [shop/b]",
      "apiVersion: kuadrant.io/v1",
    ],
    [withLimit({ rates: [{ limit: 1, window: "500ms" }] }), "500ms becomes 1s", "window: 500ms"],
    [
      withLimit({ when: [{ predicate: "auth.identity.free" }] }),
      "only an AuthPolicy sets",
      "- predicate: auth.identity.free",
    ],
    [withLimit({ counter: [] }), "spec.limits.l.counter: there is no such field", "counter: []"],
    [server([rawLimit(1, { conditions: ["get_toy == 'yes'"] })]), "never matches", "- get_toy == 'yes'"],
    [yamlOf(web("1", { post: "absent" })), 'there is no KeptnTaskDefinition "absent"', "annotations:"],
    [yamlOf(web("1", { preEval: "e" }), evaluation("e", [["m", ">=1"]])), "is not < or >", "annotations:"],
    [yamlOf(web("1"), object("Namespace shop")), "its pods are not gated", "annotations:"],
    [
      yamlOf(task("a"), web("1", {}, { metadata: { annotations: keys({ pre: "a" }) } })),
      "checks are ignored",
      "annotations:",
    ],
    [
      yamlOf(workload("w", asksForFlags("absent"))),
      "InProcessConfiguration shop/absent not found",
      "apiVersion: apps/v1",
    ],
    [
      yamlOf(
        object("Gateway infra/gw", { spec: gateway().spec }),
        route("a", { parentRefs: [{ namespace: "infra", name: "gw" }] }),
      ),
      "admits only routes of its own namespace",
      "parentRefs:",
    ],
  ])("warning %#", (input, message, line) => {
    const result = plan(input, "--strict");
    expect([result.status, result.stderr, pointedAt(input, result)]).toEqual([
      1,
      expect.stringContaining(message),
      line,
    ]);
    expect(result.stderr).not.toContain(": error: ");
  });

  test.each([
    [
      yamlOf(routePolicy("a", { l: limit("many") })),
      "spec.limits.l.rates[0].limit: expected an integer",
      "- limit: many",
    ],
    [
      yamlOf(route("a"), routePolicy("a", { l: limit(1, { when: [{ predicate: "auth.x == oops" }] }) })),
      "Unknown variable: oops",
      "- predicate: auth.x == oops",
    ],
    [
      yamlOf({ ...onGateway("a"), apiVersion: "kuadrant.io/v1beta2" }),
      "not supported; did you mean kuadrant.io/v1?",
      "apiVersion: kuadrant.io/v1beta2",
    ],
    [
      yamlOf({ ...task("a"), apiVersion: "lifecycle.keptn.sh/v1alpha9" }),
      "did you mean lifecycle.keptn.sh/v1?",
      "apiVersion: lifecycle.keptn.sh/v1alpha9",
    ],
    [yamlOf(optedIn(), web(1.5)), "expected string, received number", "keptn.sh/version: 1.5"],
    [server([rawLimit(1, { conditions: ["a =="] })]), "not valid CEL", "- a =="],
    [yamlOf(workload("w", asksForFlags("other/one"))), "SLUICE_FLAGS_SHARED_NAMESPACES", "apiVersion: apps/v1"],
    ["a: 1\n b: 2\n", "not valid YAML", "a: 1"],
    ["kind: A\nkind: B\n", "the key kind is given twice", "kind: B"],
    ["a: &a [*a]\n", "limit of", "a: &a [*a]"],
    [
      [..."abcdefghi"]
        .map((key, level, all) => `${key}: &${key} [${Array(9).fill(level ? `*${all[level - 1]}` : 0)}]\n`)
        .join(""),
      "aliases expand past the limit",
      "a: &a [0,0,0,0,0,0,0,0,0]",
    ],
  ])("error %# hides no other document", (bad, message, line) => {
    const input = `${bad}---\n${yamlOf(...SHOP)}`;
    const result = plan(input);
    expect([result.status, result.stderr, pointedAt(input, result)]).toEqual([
      1,
      expect.stringContaining(message),
      line,
    ]);
    expect(result.stdout).toContain("l: 5 per 10s");
  });

  test.each([
    [{ "a.yaml": Buffer.from("\uFEFFkind: A", "utf16le") }, "a.yaml: error: this is not UTF-8 text"],
    [{ "a.yaml": "#".repeat(17 * 2 ** 20) }, "error: a.yaml: the input is over the limit of 16 MiB"],
    [{ "a.yaml": `a: &a ${"x".repeat(2 ** 20)}\nb: [${Array(99).fill("*a")}]` }, "past the limit of 64 MiB"],
    [{ "a.yaml": "# nothing" }, "there are no Kubernetes objects in a.yaml"],
    [{}, 'the path "a.yaml" does not exist'],
  ])("unreadable input %# ends with one line", (files, message) => {
    const { status, stderr } = sluice(["plan", "-f", "a.yaml"], { files });
    expect([status, stderr.trim().split("\n")]).toEqual([1, [expect.stringContaining(message)]]);
  });
});

describe("explain", () => {
  const byUser = {
    when: [{ predicate: "request.method == 'GET'" }],
    counters: [{ expression: "request.headers['x-user']" }],
  };
  const rules = [
    { name: "all", matches: [{ path: { value: "/" } }] },
    {
      name: "beta",
      matches: [
        {
          path: { value: "/toys" },
          headers: [{ name: "X-Beta", value: "1" }],
          queryParams: [{ name: "q", value: "a+b" }],
        },
      ],
    },
  ];
  const input = yamlOf(
    gateway("gw", [
      { name: "any", port: 443 },
      { name: "shop", port: 443, hostname: "*.example.com" },
    ]),
    route("toys", { rules }),
    policy("base", "Gateway gw", { limits: { base: limit(100) } }),
    policy("cap", "Gateway gw#shop", { overrides: { strategy: "merge", limits: { burst: limit(9) } } }),
    policy("beta", "HTTPRoute toys#beta", {
      limits: {
        user: limit(5, byUser),
        burst: limit(50),
        local: limit(1, { when: [{ predicate: "source.address == 'a'" }] }),
      },
    }),
  );
  const explain = (...args) => sluice(["explain", ...args, "-f", "-"], { input });

  test("a request, a policy and what cannot be reached", async () => {
    const beta = ["https://toys.example.com/toys/1?q=a+b", "-H", "X-Beta: 1", "-H", "x-user: bob"];
    const questions = [
      ["GET", ...beta],
      ["post", ...beta],
      ["GET https://toys.example.com/toys"],
      ["https://other.test/"],
      ["rlp/base"],
      ["ratelimitpolicy", "shop/beta"],
    ];
    const answers = questions.map((args) => `$ ${args.join(" ")}\n${explain(...args).stdout}`);
    await expect(answers.join("\n")).toMatchFileSnapshot("../goldens/explain.txt");
  });

  test.each([
    [["service/a"], "give a URL, or KIND/NAME"],
    [["rlp/absent"], "RateLimitPolicy default/absent was not found"],
    [["GET", "ftp://a"], "is not a request"],
    [["http://a", "-H", "nothing"], "is not a header"],
  ])("%j is refused", (args, message) => {
    expect(explain(...args)).toMatchObject({ status: 1, stdout: "", stderr: expect.stringContaining(message) });
  });
});

describe("topology", () => {
  test("the examples' tree, and the manual's picture", async () => {
    await expect(sluice(["topology", "-f", EXAMPLES]).stdout).toMatchFileSnapshot("../goldens/examples.topology.txt");
    await expect(sluice(["topology", "-f", `${EXAMPLES}/repository`, "-o", "svg"]).stdout).toMatchFileSnapshot(
      "../../docs/topology.svg",
    );
  });

  test("names stay text in the picture and on the terminal", () => {
    const input = yamlOf(gateway("gw", [{ name: 'a"];x[label="\\N<script>&lt;\u001b[2J', port: 80 }]));
    const { stdout } = sluice(["topology", "-f", "-", "-o", "svg"], { input });
    expect(stdout).toContain(">a&#34;];x[label=&#34;\\N&#60;script&#62;&#38;lt;\\x1b[2J: HTTP *:80</text>");
    expect(sluice(["topology", "-f", "-", "-o", "dot"], { input }).stdout).toContain(
      'gw#a\\"];x[label=\\"\\\\N<script>&amp;lt; [2J"',
    );
    expect(sluice(["topology", "-f", "-"], { input }).stdout).toContain("&lt;\\x1b[2J");
  });
});

test("integers are read as kubectl reads them, and only a List is taken apart", () => {
  const read = (text) => readDocuments([{ name: "f", text }], new Findings()).map(({ value }) => value);
  expect(read("a: [1_000, 010, -0x1_0, 0b11, 0, 12, '010', 1.5]")).toEqual([
    { a: [1000, 8, -16, 3, 0, 12, "010", 1.5] },
  ]);
  const catalog = { kind: "Catalog", items: Array.from({ length: 150 }, () => ({ kind: "Service" })) };
  for (const text of [yamlOf(catalog), JSON.stringify(catalog)]) expect(read(text)).toEqual([catalog]);
});
