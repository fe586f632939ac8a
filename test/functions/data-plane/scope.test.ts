// Limits whose counters span routes, and the token fields of Kuadrant after 1.5.
import { describe, expect, onTestFinished, test } from "vitest";
import { hasGateway, startGateway, writtenFor } from "../../rigs/gateway.ts";
import { sluice, yamlOf } from "../../support/command.ts";
import { memoryCluster } from "../../support/memory.ts";
import {
  conditionOf,
  gateway,
  istioClass,
  kindNamed,
  kuadrant,
  LIMITADOR,
  limit,
  policy,
  route,
  routePolicy,
  tokenPolicy,
} from "../../support/objects.ts";

const BASE = [kuadrant(), istioClass(), gateway(), route("a"), route("b")];
const hourly = (count) => ({ rates: [{ limit: count, window: "1h" }] });
const scoped = (item, scope = "policy") => ({
  ...item,
  metadata: { ...item.metadata, annotations: { "sluice/scope": scope } },
});
const ofGateway = (limits, name = "all") => policy(name, "Gateway gw", { defaults: { strategy: "merge", limits } });
const itemsIn = async (cluster) =>
  (await cluster.get(LIMITADOR)).spec.limits.map((one) => `${one.namespace} ${one.name} ${one.max_value}`);

test("a policy has one item for all its routes, and keeps it after a misspelt scope", async () => {
  const cluster = memoryCluster([...BASE, scoped(ofGateway({ all: hourly(5) })), routePolicy("a", { own: hourly(2) })]);
  await cluster.settle();
  expect(await itemsIn(cluster)).toEqual(["shop/* all 5", "shop/a own 2"]);
  await cluster.settle(scoped(ofGateway({ all: hourly(6) }), "polcy"));
  expect(conditionOf(await cluster.get("RateLimitPolicy shop/all"), "Accepted")).toMatch(
    /sluice\/scope.*must be route or policy.*policy/,
  );
  expect(await itemsIn(cluster)).toEqual(["shop/* all 5", "shop/a own 2"]);
  await cluster.settle(scoped(ofGateway({ all: hourly(6) }), "route"));
  expect(await itemsIn(cluster)).toEqual(["shop/a all 6", "shop/a own 2", "shop/b all 6"]);
});

test("a policy too large for the limits file keeps what it has, and holds up no other route", async () => {
  const onA = (limits) => scoped(routePolicy("a", limits));
  const cluster = memoryCluster([...BASE, onA({ l: limit(1) }), routePolicy("b", { l: limit(1) })]);
  await cluster.settle();
  const rates = Array.from({ length: 9000 }, (_, index) => ({ limit: 1, window: `${index + 1}s` }));
  await cluster.settle(onA({ l: limit(2), huge: { rates } }), routePolicy("b", { l: limit(3) }));
  expect(await itemsIn(cluster)).toEqual(["shop/* l 1", "shop/b l 3"]);
  expect(conditionOf(await cluster.get("RateLimitPolicy shop/a"), "Enforced")).toMatch(
    /^False .*keeps its last good limits/,
  );
});

test("a pull request that splits a budget by route, or reads tokens elsewhere, is stopped", () => {
  const pointing = tokenPolicy("a", { t: hourly(9) });
  pointing.spec.dataExtraction = { response: { totalTokens: ["/usage/prompt_tokens"] } };
  const verdict = (before, after) => {
    const files = { "old.yaml": yamlOf(...BASE, before), "new.yaml": yamlOf(...BASE, after) };
    return sluice(["plan", "-f", "new.yaml", "--against", "old.yaml"], { files }).stdout.match(/Verdict: .*/)[0];
  };
  const whole = ofGateway({ all: hourly(5) });
  expect([
    verdict(scoped(whole), whole),
    verdict(whole, scoped(whole)),
    verdict(tokenPolicy("a", { t: hourly(9) }), pointing),
  ]).toEqual(["Verdict: may be weaker.", "Verdict: same.", "Verdict: may be weaker."]);
});

test.each([
  [undefined, 0, /successfully enforced$/],
  [undefined, "uint(0)", /successfully enforced$/],
  [undefined, 500, /partially enforced: spec.limits.t.reservation: Sluice reserves no tokens/],
  ["Reservation", "requestBodyJSON('/max_tokens')", /partially enforced: spec.limits.t.reservation/],
  ["Optimistic", 500, /successfully enforced$/],
])("in the mode %s, a reservation of %s is %s", async (mode, amount, message) => {
  const cluster = memoryCluster([
    ...BASE,
    kuadrant({ tokenRateLimiting: { mode } }),
    tokenPolicy("a", { t: { ...hourly(9), reservation: { amount } } }),
  ]);
  await cluster.settle();
  expect(conditionOf(await cluster.get("TokenRateLimitPolicy shop/a"), "Enforced")).toMatch(message);
});

describe.skipIf(!hasGateway)("on a real gateway", () => {
  test("routes share a budget, and what a route's own limit refuses costs the others nothing", async () => {
    const tokens = scoped({ ...ofGateway({ tokens: hourly(1000) }), ...kindNamed("TokenRateLimitPolicy") });
    const own = [routePolicy("a", { own: hourly(2) }), tokenPolicy("a", { ownTokens: hourly(1000) })];
    const cluster = memoryCluster([...BASE, scoped(ofGateway({ all: hourly(5) })), tokens, ...own]);
    await cluster.settle();
    const running = await startGateway(writtenFor(cluster));
    onTestFinished(running.stop);
    const statuses = [];
    for (const host of "aaaabbbb")
      statuses.push((await running.send({ host: `${host}.example.com`, path: "/backend" })).statusCode);
    expect(statuses).toEqual([200, 200, 429, 429, 200, 200, 200, 429]);
    await expect.poll(running.hits).toEqual(
      expect.arrayContaining([
        { id: "tokens", count: 35 },
        { id: "ownTokens", count: 14 },
      ]),
    );
  });
});
