// Replies that a real Prometheus would not give on request, and where Sluice may connect. Only servers of these tests are contacted.
import { execFileSync } from "node:child_process";
import { createServer as createTlsServer } from "node:https";
import { afterEach, describe, expect, test, vi } from "vitest";
import { aggregate } from "../../functions/metrics/aggregation.ts";
import { metrics } from "../../functions/metrics/index.ts";
import { allowedAddresses } from "../../functions/metrics/read-addresses.ts";
import { serverOf } from "../../functions/metrics/servers.ts";
import { runReconcile } from "../../shared/engine/run.ts";
import { readSettings } from "../../shared/runtime/settings.ts";
import { evaluation, metric, provider, query, vector, web } from "../support/gates/keptn.ts";
import { MemoryGates } from "../support/gates/memory-gates.ts";
import { localServer } from "../support/local-server.ts";
import { NOW } from "../support/memory.ts";
import { object } from "../support/objects.ts";

const said = (pattern) => expect.stringMatching(pattern);
const matrix = (...values) => ({
  status: "success",
  data: { resultType: "matrix", result: [{ metric: {}, values: values.map((value) => [NOW / 1000, value]) }] },
});
const login = (data) =>
  object("Secret shop/login", {
    data: Object.fromEntries(Object.entries(data).map(([key, text]) => [key, btoa(text)])),
  });
const WITH_LOGIN = { secretKeyRef: { name: "login", key: "any" } };

afterEach(() => vi.useRealTimers());

/** `gates` and `metrics` on one clock. Every host name resolves to loopback. */
class Measured extends MemoryGates {
  resolved = [];

  constructor(targets) {
    super({ SLUICE_METRICS_TARGETS: targets });
    vi.useFakeTimers({ now: this.now, toFake: ["Date"] });
    this.metrics = metrics(this.settings, async (hostname) => {
      this.resolved.push(hostname);
      return [{ address: "127.0.0.1", family: 4 }];
    });
  }

  async fetch(seconds = 0, ...objects) {
    this.tick(seconds);
    vi.setSystemTime(this.now);
    await this.put(...objects);
    this.result = await runReconcile(this.metrics, "shop/m", this.client, { now: this.now });
    return (await this.get("KeptnMetric shop/m"))?.status;
  }
}

async function served(answer, spec = {}, providerSpec = {}) {
  const server = await localServer(answer);
  const cluster = new Measured(server.url);
  await cluster.put(provider(`${server.url}/prom/`, providerSpec), query("m", "a + b", spec));
  return { cluster, ...server };
}

describe("a reply", () => {
  const failure = { status: "error", errorType: "bad_data", error: "parse\nerror" };
  const ofType = (resultType, result) => ({ status: "success", data: { resultType, result } });

  test.each([
    [200, vector("4"), { value: "4", rawValue: "IjQi" }],
    [200, vector("NaN"), { value: "NaN" }],
    [200, vector("-Inf"), { value: "-Inf" }],
    [200, ofType("scalar", [NOW / 1000 - 60, "2.5"]), { value: "2.5" }],
    [200, ofType("scalar", [NOW / 1000 - 61, "2.5"]), { errMsg: said(/^the last point is 61 s old/) }],
    [
      200,
      { ...vector("1"), warnings: ["store a: timeout"] },
      { errMsg: "the answer may be partial: store a: timeout" },
    ],
    [200, { ...vector("1"), isPartial: true }, { errMsg: "the answer may be partial" }],
    [200, vector(), { errMsg: "no values in query result" }],
    [200, vector("1", "2"), { errMsg: "too many values in query result" }],
    [200, vector("a password"), { errMsg: "could not cast result" }],
    [200, matrix("1"), { errMsg: "could not cast result" }],
    [200, ofType("string", [1, "4"]), { errMsg: "could not cast result" }],
    [200, ofType("vector", [{ histogram: [1, {}] }]), { errMsg: "could not cast result" }],
    [200, "<html>a private page", { errMsg: "the reply is not that of a Prometheus query API" }],
    [200, "0".repeat(2 ** 20 + 1), { errMsg: "the reply is larger than 1 MiB" }],
    [200, failure, { errMsg: "bad_data: parse error" }],
    [422, { ...failure, error: "x".repeat(5000) }, { errMsg: said(/^bad_data: x{190}$/) }],
    [401, "a private page", { errMsg: "client_error: client error: 401" }],
    [503, failure, { errMsg: "server_error: server error: 503" }],
    [302, "", { errMsg: said(/302, and redirects are not followed/) }],
  ])("%# is stored", async (code, body, expected) => {
    const { cluster, requests } = await served(() => [code, body, { location: "/elsewhere" }]);
    const { value, errMsg, ...rest } = await cluster.fetch();
    expect({ value, errMsg, ...rest }).toMatchObject({ value: undefined, errMsg: undefined, ...expected });
    expect([rest.lastUpdated, requests.length]).toEqual(["2026-01-01T00:00:00Z", 1]);
  });

  test("of 405 makes the same query a GET, below the provider's path", async () => {
    const { cluster, requests } = await served(({ method }) => (method === "POST" ? [405, ""] : [200, vector("1")]));
    const form = `query=a+%2B+b&partial_response=false&time=${NOW / 1000}`;
    expect([(await cluster.fetch()).value, requests.map(({ url, body }) => `${url} ${body}`)]).toEqual([
      "1",
      [`/prom/api/v1/query ${form}`, `/prom/api/v1/query?${form} `],
    ]);
  });

  test("with a warning about the query counts, and gets an Event", async () => {
    const { cluster } = await served(() => [200, { ...vector("1"), warnings: ["PromQL warning: mixed"] }]);
    expect([(await cluster.fetch()).value, cluster.events()]).toEqual([
      "1",
      ["KeptnMetric Warning QueryWarning: PromQL warning: mixed"],
    ]);
  });

  test.each([
    [{ interval: "1h" }, "/api/v1/query", { time: `${NOW / 1000}` }],
    [
      { interval: "100s", step: "30s", aggregation: "max" },
      "/api/v1/query_range",
      { start: `${NOW / 1000 - 90}`, end: `${NOW / 1000}` },
    ],
  ])("for the range %j ends with the present point", async (range, path, fields) => {
    const { cluster, requests } = await served(() => [200, matrix("1")], { range });
    await cluster.fetch();
    expect([requests[0].url, Object.fromEntries(new URLSearchParams(requests[0].body))]).toMatchObject([
      `/prom${path}`,
      fields,
    ]);
  });

  test("that fails keeps the last value, and every result is kept up to the limit", async () => {
    const replies = [
      [200, matrix("9", "1")],
      [500, ""],
      [200, matrix("3")],
    ];
    const { cluster } = await served(() => replies.shift(), { range: { interval: "1m", storedResults: 2 } });
    await cluster.fetch();
    expect(await cluster.fetch(10)).toMatchObject({ value: "1", errMsg: said(/500/) });
    const { value, errMsg, intervalResults } = await cluster.fetch(10);
    expect([value, errMsg]).toEqual(["3", undefined]);
    expect(intervalResults).toMatchObject([
      { value: "", errMsg: said(/500/), range: { interval: "1m" } },
      { value: "3" },
    ]);
  });
});

test.each([
  ["p90", "10 9 8 7 6 5 4 3 2 1", "9"],
  ["p95", "10 9 8 7 6 5 4 3 2 1", "10"],
  ["p99", "2", "2"],
  ["median", "10 1 4 2", "3"],
  ["median", "10 1 2", "2"],
  ["avg", "1 2", "1.5"],
  ["min", "+Inf 9 10 +Inf", "9"],
  ["max", "1 +Inf", "+Inf"],
  ["min", "1 -Inf", "-Inf"],
  ["min", "1 NaN 2", "NaN"],
])("the %s of %s is %s", (aggregation, points, expected) => {
  expect(aggregate(aggregation, points.split(" "))).toBe(expected);
});

test("a fetch is due after its interval, or 10 s, and at once for a new query or provider", async () => {
  const { cluster, requests, url } = await served(() => [200, vector("1")], { fetchIntervalSeconds: 0 });
  const counts = [];
  for (const [seconds, ...edits] of [
    [0],
    [9],
    [1],
    [1, query("m", "b", { fetchIntervalSeconds: 60 })],
    [59],
    [0, provider(url)],
  ]) {
    await cluster.fetch(seconds, ...edits);
    counts.push(`${requests.length} ${(cluster.result.wakeAt - cluster.now) / 1000}`);
  }
  expect(counts).toEqual(["1 10", "1 1", "2 10", "3 60", "3 1", "4 60"]);
});

describe("a provider", () => {
  test("of another type, an invalid metric and an Analysis are told so", async () => {
    const cluster = new Measured();
    const analysis = object("Analysis shop/m", { spec: {} });
    expect(await cluster.fetch(0, provider("https://a.svc", { type: "datadog" }), query("m", "a"), analysis)).toEqual({
      errMsg: "provider datadog not supported",
    });
    expect(cluster.events()).toEqual([said(/^Analysis Warning NotSupported: Sluice does not run an Analysis/)]);
    const { errMsg } = await cluster.fetch(0, query("m", "a", { range: { step: "1m" } }));
    expect([errMsg, cluster.resolved]).toEqual([said(/spec.range: Forbidden! Aggregation field is required/), []]);
  });

  test("that is missing is named, unless the value is hand-written", async () => {
    const cluster = new Measured();
    const status = await cluster.fetch(0, query("m", "a"));
    expect(status).toEqual({ errMsg: 'there is no KeptnMetricsProvider "prometheus" in this namespace' });
    const byHand = metric("m", "4");
    expect(await cluster.fetch(0, { ...byHand, status: { ...status, ...byHand.status } })).toEqual(byHand.status);
  });

  test("without a type is what its name says", () => {
    const problemOf = (name) =>
      serverOf(provider("http://a.b.svc", { type: undefined }, name), readSettings({})).problem;
    expect([problemOf("thanos"), problemOf("mine").message]).toEqual([undefined, "provider mine not supported"]);
  });

  test("gets its Secret as Basic authentication, which no status repeats", async () => {
    const echo = ({ headers }) => [
      400,
      { status: "error", errorType: "denied", error: `${headers.authorization} s3cret` },
    ];
    const { cluster, requests } = await served(echo, {}, WITH_LOGIN);
    expect((await cluster.fetch()).errMsg).toBe('secrets "login" not found');
    expect((await cluster.fetch(10, login({ token: "t" }))).errMsg).toBe(
      "secret key does not contain user and password",
    );
    expect((await cluster.fetch(10, login({ user: "reader", password: "s3cret" }))).errMsg).toBe(
      "denied: Basic *** ***",
    );
    expect(requests.map(({ headers }) => headers.authorization)).toEqual([`Basic ${btoa("reader:s3cret")}`]);
  });

  test("with a certificate that nobody signed needs insecureSkipTlsVerify", async () => {
    const request = "req -x509 -newkey ed25519 -nodes -subj /CN=test -keyout - -out -";
    const pem = execFileSync("openssl", request.split(" "), { stdio: "pipe" });
    const server = await localServer(
      () => [200, vector("1")],
      (listener) => createTlsServer({ key: pem, cert: pem }, listener),
    );
    const url = `https://127.0.0.1:${server.port}`;
    const cluster = new Measured(url);
    expect((await cluster.fetch(0, provider(url), query("m", "a"))).errMsg).toMatch(/self.signed/);
    expect((await cluster.fetch(0, provider(url, { insecureSkipTlsVerify: true }))).value).toBe("1");
  });
});

describe("where Sluice may connect", () => {
  const judged = (targets, url, spec) =>
    serverOf(provider(url, spec), readSettings({ SLUICE_METRICS_TARGETS: targets }));

  test.each([
    [undefined, "http://prometheus.monitoring.svc:9090", true],
    [undefined, "https://prometheus.monitoring.SVC.cluster.local./a", true],
    [undefined, "http://prometheus.monitoring:9090", false],
    [undefined, "http://a.svc.example.com", false],
    ["https://thanos.example.com", "https://thanos.example.com:443/a", true],
    ["https://thanos.example.com", "http://thanos.example.com", false],
    ["https://thanos.example.com", "https://thanos.example.com:8443", false],
    ["https://thanos.example.com", "http://prometheus.monitoring.svc", false],
    ["https://*.example.com, *.svc", "https://a.b.example.com", true],
    ["https://*.example.com, *.svc", "http://a.b.svc:9090", true],
    ["https://*.example.com", "https://example.com", false],
    ["https://*.example.com", "https://badexample.com", false],
    ["*.svc:80", "http://a.b.svc:81", false],
  ])("with %s, %s is allowed: %s", (targets, url, isAllowed) => {
    expect(judged(targets, url).problem?.message).toEqual(
      isAllowed ? undefined : said(/is not in SLUICE_METRICS_TARGETS/),
    );
  });

  test.each(["file:///a.svc", "a.b.svc:9090", "http://a.svc/?", "http://a.svc/#x", "http://me:s3cret@a.svc"])(
    "%s is no target",
    (url) => {
      expect(judged(undefined, url).problem.message).toBe(
        "targetServer must be an http or https URL with no user, query or fragment",
      );
    },
  );

  test.each([undefined, "http://*.b.svc", "a.b.svc"])("a Secret is not sent under %s", (targets) => {
    expect(judged(targets, "http://a.b.svc", WITH_LOGIN).problem.message).toMatch(
      /only if SLUICE_METRICS_TARGETS lists that very origin/,
    );
  });

  test("a setting that is no origin stops the start", () => {
    expect(() => readSettings({ SLUICE_METRICS_TARGETS: "https://a.example.com/path" })).toThrow(
      /SLUICE_METRICS_TARGETS.* is no origin/,
    );
  });

  // This only asks the filter. Nothing is sent to any of these addresses.
  test.each([
    ...["127.0.0.1", "127.8.8.8", "0.0.0.0", "169.254.169.254", "169.254.170.23", "100.100.100.200", "168.63.129.16"],
    ...[
      "::",
      "::1",
      "fe80::1",
      "fe80::1%eth0",
      "fd00:ec2::254",
      "::ffff:127.0.0.1",
      "::ffff:a9fe:a9fe",
      "64:ff9b::a9fe:a9fe",
    ],
    ...["10.96.0.1", "::ffff:10.96.0.1"],
  ])("a name that leads to %s is refused", (address) => {
    const { value: server } = judged(undefined, "http://a.b.svc");
    const filter = (...addresses) =>
      allowedAddresses(
        server,
        addresses.map((one) => ({ address: one })),
        ["10.96.0.1"],
      );
    expect(() => filter(address)).toThrow(/which SLUICE_METRICS_TARGETS does not list literally/);
    expect(filter(address, "10.96.0.2", "fd00::2")).toEqual([{ address: "10.96.0.2" }, { address: "fd00::2" }]);
  });

  test("a name is resolved once, and loopback is reached only if it is listed", async () => {
    const { port, url, requests } = await localServer(() => [200, vector("1")]);
    const objects = [provider(`http://a.b.svc:${port}`), query("m", "a")];
    expect([(await new Measured().fetch(0, ...objects)).errMsg, requests]).toEqual([
      said(/^a.b.svc is 127.0.0.1, a loopback/),
      [],
    ]);
    const cluster = new Measured(`*.svc,${url}`);
    expect([(await cluster.fetch(0, ...objects)).value, cluster.resolved]).toEqual(["1", ["a.b.svc"]]);
    expect(requests[0].headers).toEqual(expect.not.objectContaining({ authorization: expect.anything() }));
  });
});

describe("an evaluation", () => {
  const deploy = (spec = {}) => [evaluation("e", [["m", ">1"]], { retries: 1, ...spec }), web("1", { preEval: "e" })];
  const resultOf = (cluster) => cluster.all("KeptnEvaluation")[0].status?.evaluationStatus?.m.message;

  test.each([
    [{ lastUpdated: "2026-01-01T00:00:05Z" }, /met objective/],
    [{ lastUpdated: "2025-12-31T23:59:59Z" }, /^m has not been fetched since this evaluation began$/],
    [{}, /^m has not been fetched/],
    [{ lastUpdated: "2026-01-01T00:00:05Z", errMsg: "timeout" }, /^m has an error: timeout$/],
  ])("judges a value that something else has fetched with %j", async (status, message) => {
    const cluster = new Measured();
    const filled = metric("m", "4");
    await cluster.settle(
      provider("http://a.b.svc"),
      { ...filled, status: { ...filled.status, ...status } },
      ...deploy(),
    );
    await cluster.after(60);
    expect(resultOf(cluster)).toMatch(message);
  });

  test.each([
    [
      "the metric is replaced, and loses its annotations",
      async (cluster) => {
        const stored = await cluster.get("KeptnMetric shop/m");
        cluster.client.put({ ...stored, metadata: { ...stored.metadata, annotations: {} } });
      },
    ],
    [
      "its provider is edited",
      async (cluster, url) => {
        await cluster.after(0.1, ...deploy());
        await cluster.fetch();
        await cluster.put(provider(`${url}/other/`));
      },
    ],
  ])("waits for a new value after %s", async (_, change) => {
    let value = "4";
    const { cluster, url } = await served(() => [200, vector(value)], { fetchIntervalSeconds: 3600 });
    await cluster.fetch();
    await change(cluster, url);
    value = "0";
    await cluster.after(0.1, ...(cluster.pods().length > 0 ? [] : deploy()));
    expect(resultOf(cluster)).toBeUndefined();
    await cluster.fetch();
    await cluster.settle();
    expect([cluster.pods(), resultOf(cluster)]).toEqual([["1 held"], said(/^value '0'/)]);
  });

  test.each([
    ["bank", /^KeptnMetric bank\/m is another team's. Move it, or this definition, to keptn-system$/],
    ["keptn-system", /met objective/],
  ])("in shop judges a metric of %s only if that is shared", async (namespace, message) => {
    const cluster = new Measured();
    const [definition, workload] = deploy();
    definition.spec.objectives[0].keptnMetricRef.namespace = namespace;
    await cluster.settle({ ...metric("m", "4"), metadata: { namespace, name: "m" } }, definition, workload);
    expect(resultOf(cluster)).toMatch(message);
  });

  test("takes a hand-written value of any age, but not one that Sluice fetched before its provider went", async () => {
    const byHand = new Measured();
    await byHand.settle(metric("m", "4"), ...deploy());
    expect(byHand.pods()).toEqual(["1 released"]);

    const { cluster } = await served(() => [200, vector("4")]);
    await cluster.fetch();
    cluster.remove("KeptnMetricsProvider");
    await cluster.after(1, ...deploy());
    await cluster.fetch();
    await cluster.settle();
    expect(resultOf(cluster)).toMatch(/^m has an error: there is no KeptnMetricsProvider/);
  });

  test.each([
    ["4", "0", "1 held"],
    ["0", "4", "1 released"],
  ])("waits for a fetch of its own, which uses no attempt: %s then %s leaves %s", async (before, after, pod) => {
    const values = [before, after];
    const { cluster } = await served(() => [200, vector(values.shift())], { fetchIntervalSeconds: 3600 });
    await cluster.fetch();
    await cluster.after(0.1, ...deploy());
    const [{ wakeAt }] = await cluster.after(30);
    expect([cluster.pods(), resultOf(cluster), wakeAt > cluster.now]).toEqual([["1 held"], undefined, true]);
    await cluster.fetch();
    await cluster.settle();
    expect([cluster.pods(), resultOf(cluster)]).toEqual([[pod], said(`^value '${after}'`)]);
  });

  test("does not count a fetch that began before it, or one of an earlier query", async () => {
    let meanwhile = () => undefined;
    const { cluster } = await served(async () => {
      await meanwhile();
      return [200, vector("4")];
    });
    await cluster.fetch();
    meanwhile = () => cluster.after(1, ...deploy());
    await cluster.fetch(10);
    await cluster.settle();
    expect(resultOf(cluster)).toBeUndefined();
    meanwhile = () => undefined;
    await cluster.fetch();
    await cluster.settle(query("m", "edited"));
    expect(resultOf(cluster)).toBeUndefined();
    await cluster.fetch();
    await cluster.settle();
    expect(cluster.pods()).toEqual(["1 released"]);
  });

  test("fails if no fetch comes within a minute", async () => {
    const { cluster } = await served(() => [200, vector("4")], { fetchIntervalSeconds: 3600 });
    await cluster.fetch();
    await cluster.after(1, ...deploy());
    await cluster.after(60);
    expect([cluster.pods(), resultOf(cluster)]).toEqual([
      ["1 held"],
      "m has not been fetched since this evaluation began",
    ]);
  });
});
