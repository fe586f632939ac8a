// Real requests through Envoy, the wasm module and Limitador. Skipped unless SLUICE_TEST_GATEWAY names their folder.
import { readFileSync } from "node:fs";
import { describe, expect, onTestFinished, test } from "vitest";
import { parse } from "yaml";
import { hasGateway, startGateway, writtenFor } from "../../../rigs/gateway.ts";
import { authPolicy, telemetryPolicy } from "../../../support/data-plane/auth.ts";
import { EVALUABLE, NOT_EVALUABLE } from "../../../support/data-plane/expressions.ts";
import { memoryCluster } from "../../../support/memory.ts";
import {
  gateway,
  istioClass,
  kuadrant,
  policy,
  route,
  routePolicy,
  tokenPolicy,
  withMode,
} from "../../../support/objects.ts";

const RECIPES = Array.from(
  readFileSync("docs/reference/expressions.md", "utf8").matchAll(/```yaml\n(.*?)```/gs),
  ([, text]) => parse(text),
);

const plenty = (when = [], counters = []) => ({
  when: when.map((predicate) => ({ predicate })),
  counters: counters.map((expression) => ({ expression })),
  rates: [{ limit: 1000, window: "1h" }],
});

async function started(written, options) {
  const running = await startGateway(written, options);
  onTestFinished(running.stop);
  return running;
}

async function planned(...objects) {
  const cluster = memoryCluster([kuadrant(), istioClass(), gateway(), ...objects]);
  await cluster.settle();
  return writtenFor(cluster);
}

/** Each key is a route's name and its one limit's. */
const limitedRoutes = (specs) =>
  Object.entries(specs).flatMap(([name, spec]) => [route(name, spec), routePolicy(name, { [name]: plenty() })]);

async function countedUnder(limits, ...requests) {
  const running = await started(await planned(route("a"), routePolicy("a", limits)));
  const counted = [];
  for (const request of requests) counted.push((await running.observe(request)).counted);
  return counted;
}

describe.skipIf(!hasGateway)("on a real gateway", () => {
  test("the recipe for addresses refuses only the client that is over", async () => {
    const [limits] = RECIPES;
    const running = await started(await planned(route("a"), routePolicy("a", limits)));
    for (let sent = 0; sent < 100; sent++) await running.send({ from: "127.0.0.2", headers: { connection: "close" } });
    expect([await running.observe({ from: "127.0.0.2" }), await running.observe({ from: "127.0.0.3" })]).toMatchObject([
      { status: 429 },
      { status: 200, counted: ["per-address 127.0.0.3"] },
    ]);
  });

  test("the recipe for API keys", async () => {
    expect(await countedUnder(RECIPES[1], { headers: { "X-Api-Key": "k" } }, {})).toEqual([
      ["per-key k"],
      ["without-key 127.0.0.1"],
    ]);
  });

  test("the recipe for tiers", async () => {
    const tiers = ["gold", "tin"].map((tier) => ({ headers: { "x-tier": tier, "x-api-key": "k" } }));
    expect(await countedUnder(RECIPES[2], ...tiers, {})).toEqual([
      ["gold k"],
      ["others 127.0.0.1"],
      ["others 127.0.0.1"],
    ]);
  });

  test("a request that lacks what one limit reads, or spoils it, is still counted by the others", async () => {
    const limits = {
      all: plenty(),
      either: plenty(["request.headers['a'] == '1' || request.headers.b == '1'"]),
      number: plenty(["int(request.headers['a']) > 0"]),
      token: plenty([], ["request.headers['a'].split(' ')[1] // the second word"]),
      rest: plenty([], ["request.useragent.substring(2)"]),
      query: plenty(["request.query.contains('q') // any"]),
      without: plenty(["!has(request.headers.a)"]),
      method: plenty([], ["request.grpc.method"]),
    };
    const requests = [
      {},
      { headers: { b: "1", "user-agent": "x" } },
      { headers: { a: "1", "user-agent": "curl" }, path: "/?q" },
      { headers: { a: "x y" } },
    ];
    expect(await countedUnder(limits, ...requests)).toEqual([
      ["all", "without"],
      ["all", "either", "without"],
      ["all", "either", "number", "query", "rest rl"],
      ["all", "token y"],
    ]);
  });

  test("a lone ?: does not swallow the next limit", async () => {
    const limits = { a: plenty(["request.method == 'GET' ? false : true"]), b: plenty(["request.url_path == '/'"]) };
    expect(await countedUnder(limits, {})).toEqual([["b"]]);
  });

  test("a shadow policy counts past its limit, and refuses only once its annotation is gone", async () => {
    const hourly = (count) => ({ rates: [{ limit: count, window: "1h" }] });
    const onGateway = policy("base", "Gateway gw", { limits: { base: hourly(6) } });
    const [trial, tokens] = [routePolicy("a", { trial: hourly(2) }), tokenPolicy("a", { tokens: hourly(7) })];
    const outcome = async (...policies) => {
      const running = await started(await planned(route("a"), onGateway, ...policies));
      const statuses = [];
      for (let sent = 0; sent < 8; sent++) statuses.push((await running.send({ path: "/backend" })).statusCode);
      const counts = Object.fromEntries((await running.hits()).map(({ id, count }) => [id, count]));
      return { passed: statuses.lastIndexOf(200) + 1, refused: statuses.filter((one) => one === 429).length, counts };
    };
    expect(await outcome(withMode(trial), withMode(tokens))).toEqual({
      passed: 6,
      refused: 2,
      counts: { base: 6, trial: 6, tokens: 42 },
    });
    expect(await outcome(trial)).toEqual({ passed: 2, refused: 6, counts: { trial: 2 } });
  });

  test("the module evaluates the predicates that Sluice takes, and fails on those that it refuses", async () => {
    const written = await planned(...limitedRoutes({ a: {} }));
    const predicates = [...EVALUABLE, ...NOT_EVALUABLE.map(([predicate]) => predicate)];
    const [, set] = written.config.actionSets;
    const actionSets = predicates.map((one, index) => ({
      ...set,
      routeRuleConditions: { hostnames: [`h${index}`], predicates: [one] },
    }));
    const running = await started({ ...written, config: { ...written.config, actionSets } });
    for (const [index, predicate] of predicates.entries()) {
      const expected = index < EVALUABLE.length ? { status: 200, counted: ["a"] } : { status: 500 };
      expect(await running.observe({ host: `h${index}`, headers: { x: "1" } }), predicate).toMatchObject(expected);
    }
  });

  const HOSTS = { exact: { hostnames: ["x.a.test"] }, wild: { hostnames: ["*.a.test"] }, any: { hostnames: [] } };

  test("the Lua filter gives Envoy and the module one spelling of a host", async () => {
    const running = await started(await planned(...limitedRoutes(HOSTS)));
    for (const [sent, host, name] of [
      ["X.A.Test:80", "x.a.test:80", "exact"],
      ["y$x.a.test", "y_x.a.test", "wild"],
      ["x.a.test:1.a.test:80", "x.a.test_1.a.test:80", "wild"],
      [".a.test", "_a.test", "any"],
      ["[::1]:80", "[::1]:80", "any"],
    ]) {
      expect(await running.observe({ host: sent })).toEqual({ status: 200, host, counted: [name] });
    }
  });

  test("without the filter, a host that it would have changed is refused", async () => {
    const running = await started({ ...(await planned(...limitedRoutes(HOSTS))), hostFilter: undefined });
    const hosts = ["x.a.test:80", "X.a.test", "y$x.a.test", "x.a.test:1.a.test:80", ".a.test"];
    const statuses = [];
    for (const host of hosts) statuses.push((await running.send({ host })).statusCode);
    expect(statuses).toEqual([200, 400, 400, 400, 400]);
  });

  test("an expression that fails for a request costs only its own limit or label", async () => {
    const limits = {
      all: plenty(),
      time: plenty(["timestamp(request.headers['a']) < request.time"]),
      quotient: plenty([], ["10 / int(request.headers['b'])"]),
    };
    const labels = telemetryPolicy("t", { team: "request.headers['team']", age: "duration(request.headers['c'])" });
    const running = await started(await planned(route("a"), routePolicy("a", limits), labels));
    const good = { a: "2020-01-01T00:00:00Z", b: "5", c: "1s" };
    const counted = [];
    for (const bad of [{}, { a: "soon" }, { b: "0" }, { c: "long" }])
      counted.push((await running.observe({ headers: { ...good, ...bad } })).counted);
    expect(counted).toEqual([
      ["all", "quotient 2", "time"],
      ["all", "quotient 2"],
      ["all", "time"],
      ["all", "quotient 2", "time"],
    ]);
    expect(await running.hits()).toContainEqual({ id: "all", count: 4 });
  });

  test("one tenant's expression that the module cannot even fetch leaves its neighbours' limits alone", async () => {
    const spoiling = routePolicy("b", { b: plenty(["metadata.filter_metadata.sluice != null"]) });
    const written = await planned(route("b"), spoiling, ...limitedRoutes({ a: {}, c: {} }));
    const hostsOf = ({ routeRuleConditions }) => routeRuleConditions.hostnames.join();
    expect(written.config.actionSets.map(hostsOf)).toContain("b.example.com");
    expect((await (await started(written)).observe({})).counted).toEqual(["a"]);
  });

  test("the deepest expression that Sluice takes loads in a full set", async () => {
    const nested = (depth) => `${"(1 + ".repeat(depth)}request.size${")".repeat(depth)}`;
    const deep = (index) => `${nested(index === 0 ? 60 : 1)} != ${100 + index}`;
    const names = Array.from({ length: 64 }, (_, index) => `r${index}`);
    const routes = names.flatMap((name, index) => [
      route(name, { hostnames: ["a.example.com"], rules: [{ matches: [{ path: { value: `/${name}` } }] }] }),
      routePolicy(name, { [name]: plenty([deep(index)]) }),
      tokenPolicy(name, { t: plenty([deep(index)]) }),
    ]);
    const running = await started(await planned(...routes));
    expect((await running.observe({ path: "/r0" })).counted).toContain("r0");
  });

  test("a request that no rule serves is denied on a protected hostname, and passes on a public one", async () => {
    const rules = ["/public", "/private"].map((value) => ({ name: value.slice(1), matches: [{ path: { value } }] }));
    const written = await planned(route("a", { rules }), authPolicy("p", "HTTPRoute a#private"), route("b", { rules }));
    const routeNames = { "/public/new": "shop.new.0", "/public": "public", "/": "shop.new.1" };
    const running = await started(written, { routeNames });
    const statuses = {};
    for (const url of ["a/public", "a/public/new", "a/new", "b/public/new", "b/new", "c/new"]) {
      const [, name, path] = /(\w)(.*)/.exec(url);
      statuses[url] = (await running.send({ host: `${name}.example.com`, path })).statusCode;
    }
    expect(statuses).toEqual({
      "a/public": 200,
      "a/public/new": 403,
      "a/new": 403,
      "b/public/new": 200,
      "b/new": 200,
      "c/new": 200,
    });
  });

  test("a new route meets its gateway's limits, and a request that gets a 404 does not use them up", async () => {
    const top = policy("top", "Gateway gw", { limits: { top: plenty() } });
    const running = await started(await planned(route("a"), top), { routeNames: { "/new": "shop.new.0" } });
    expect([
      await running.observe({ host: "new.test", path: "/new" }),
      await running.observe({ host: "new.test" }),
    ]).toMatchObject([
      { status: 200, counted: ["top"] },
      { status: 404, counted: [] },
    ]);
  });

  test("a handshake with a wider listener is counted by that listener's rule", async () => {
    const listeners = [["any"], ["wild", "*.a.test"], ["exact", "x.a.test"]].map(([name, hostname]) => ({
      name,
      hostname,
      port: 443,
      protocol: "HTTPS",
    }));
    const routes = Object.fromEntries(
      listeners.map(({ name }) => [name, { hostnames: [], parentRefs: [{ name: "gw", sectionName: name }] }]),
    );
    const running = await started(await planned(gateway("gw", listeners), ...limitedRoutes(routes)), { tls: true });
    for (const [serverName, name] of [
      ["x.a.test", "exact"],
      ["X.A.test", "exact"],
      ["y.a.test", "wild"],
      ["null", "any"],
      ["", "any"],
    ]) {
      expect((await running.observe({ host: "x.a.test", serverName })).counted, serverName).toEqual([name]);
    }
  });
});
