// Real requests through Envoy, the wasm module and Limitador. Skipped unless SLUICE_TEST_GATEWAY names their folder.
import { readFileSync } from "node:fs";
import { describe, expect, onTestFinished, test } from "vitest";
import { parse } from "yaml";
import { CONTROLLERS } from "../../../functions/data-plane/inspect.ts";
import { hasGateway, startGateway, writtenFor } from "../../rigs/gateway.ts";
import { EVALUABLE, NOT_EVALUABLE } from "../../support/data-plane/expressions.ts";
import { memoryCluster } from "../../support/memory.ts";
import {
  gateway,
  istioClass,
  kuadrant,
  object,
  policy,
  route,
  routePolicy,
  tokenPolicy,
  withMode,
} from "../../support/objects.ts";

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
  test.each(RECIPES.slice(0, 2))(
    "recipe %# counts by address, and refuses only the client that is over",
    async (limits) => {
      const running = await started(await planned(route("a"), routePolicy("a", limits)));
      for (let sent = 0; sent < 100; sent++)
        await running.send({ from: "127.0.0.2", headers: { connection: "close" } });
      expect([
        await running.observe({ from: "127.0.0.2" }),
        await running.observe({ from: "127.0.0.3" }),
      ]).toMatchObject([{ status: 429 }, { status: 200, counted: ["per-address 127.0.0.3"] }]);
    },
  );

  test("the recipe for API keys", async () => {
    expect(await countedUnder(RECIPES[2], { headers: { "X-Api-Key": "k" } }, {})).toEqual([
      ["per-key k"],
      ["without-key 127.0.0.1"],
    ]);
  });

  test("the recipe for tiers", async () => {
    const tiers = ["gold", "tin"].map((tier) => ({ headers: { "x-tier": tier, "x-api-key": "k" } }));
    expect(await countedUnder(RECIPES[3], ...tiers, {})).toEqual([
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

  test("the module counts nothing once a limit calls requestBodyJSON, which is why Sluice refuses that", async () => {
    const written = await planned(route("a"), routePolicy("a", { all: plenty(), model: plenty(["'m' == 'm'"]) }));
    const withBody = JSON.parse(JSON.stringify(written).replace("'m' ==", "requestBodyJSON('/model') =="));
    const request = { method: "POST", path: "/backend", body: '{"model":"m"}' };
    const counted = async (config) => (await (await started(config)).observe(request)).counted;
    expect([await counted(written), await counted(withBody)]).toEqual([["all", "model"], []]);
  });

  test("a token limit counts what the response says, and refuses once that is used up", async () => {
    const tokens = tokenPolicy("a", { t: { rates: [{ limit: 14, window: "1h" }] } });
    const running = await started(await planned(route("a"), tokens));
    const statuses = [];
    for (let sent = 0; sent < 3; sent++) statuses.push((await running.observe({ path: "/backend" })).status);
    expect(statuses).toEqual([200, 200, 429]);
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
    const [set] = written.config.actionSets;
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

  test("without the filter, the copies count a host with capitals", async () => {
    const gatewayClass = object("GatewayClass istio", { spec: { controllerName: CONTROLLERS.envoyGateway } });
    const running = await started(await planned(gatewayClass, ...limitedRoutes(HOSTS)));
    for (const [host, name] of Object.entries({
      "X.a.test": "exact",
      "x.A.test:80": "exact",
      "y.A.test": "wild",
      "y.a.test": "wild",
      B: "any",
    })) {
      expect(await running.observe({ host })).toEqual({ status: 200, host, counted: [name] });
    }
  });

  test("without the filter or room for the copies, a host with capitals is refused", async () => {
    const gatewayClass = object("GatewayClass istio", { spec: { controllerName: CONTROLLERS.envoyGateway } });
    const large = routePolicy("a", { a: plenty(Array(9).fill(`request.path != '${"x".repeat(90_000)}'`)) });
    const running = await started(await planned(gatewayClass, route("a"), large));
    expect([await running.observe({}), await running.observe({ host: "A.example.com" })]).toMatchObject([
      { status: 200, counted: ["a"] },
      { status: 500 },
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
