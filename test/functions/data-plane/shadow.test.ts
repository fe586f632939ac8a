import fc from "fast-check";
import { expect, test } from "vitest";
import { asLegacy } from "../../support/data-plane/kuadrant-configs.ts";
import { changesOf, memoryCluster } from "../../support/memory.ts";
import {
  conditionOf,
  ENFORCED,
  gateway,
  istioClass,
  kuadrant,
  LIMITADOR,
  limit,
  object,
  policy,
  route,
  routePolicy,
  targetRef,
  tokenPolicy,
  wasmConfigOf,
  withMode,
} from "../../support/objects.ts";
import { check } from "../../support/properties.ts";

const SHADOW = "shadow-ratelimit-report-service";
const BAD = { when: [{ predicate: "request.oops == 1" }] };

async function shopWith(objects, options) {
  const cluster = memoryCluster([kuadrant(), istioClass(), gateway(), route("a"), ...objects], options);
  const reconciles = await cluster.settle();
  const config = async () => wasmConfigOf(await cluster.get("WasmPlugin shop/kuadrant-gw"));
  /** Such as `ratelimit-service base l`. */
  const calls = async () =>
    (asLegacy(await config()).actionSets[0]?.actions ?? []).map(({ service, conditionalData = [] }) =>
      [service, ...conditionalData.map(({ data }) => data[0].expression.key.replace(/^\w+\.|__\w+$/g, ""))].join(" "),
    );
  const condition = async (reference, type = "Enforced") => conditionOf(await cluster.get(reference), type);
  return { ...cluster, reconciles, config, calls, condition };
}

const base = policy("base", "Gateway gw", { limits: { base: limit(100) } });

test("a shadow policy is counted last, displaces nothing, and is no problem", async () => {
  const settings = { RATELIMIT_REPORT_SERVICE_FAILURE_MODE: "deny" };
  const trial = routePolicy("a", { trial: limit(1) });
  const shop = await shopWith([base, withMode(trial), withMode(tokenPolicy("a", { t: limit(5) }))], { settings });
  expect(await shop.calls()).toEqual(["ratelimit-service base", `${SHADOW} trial`, `${SHADOW} t`]);
  expect((await shop.config()).services[SHADOW]).toMatchObject({ grpcMethod: "Report", failureMode: "allow" });
  expect([await shop.condition("RateLimitPolicy shop/base"), await shop.condition("RateLimitPolicy shop/a")]).toEqual([
    ENFORCED,
    "False Shadow: RateLimitPolicy is in shadow mode: it counts requests and refuses nothing. Remove the annotation sluice/mode to enforce it",
  ]);
  const last = shop.reconciles.findLast(({ reconciler }) => reconciler.name === "rate-limits");
  expect([last.problems, changesOf(await shop.settle())]).toEqual([[], []]);

  const limitOf = async () => (await shop.get(LIMITADOR)).spec.limits.find(({ name }) => name === "trial");
  const counted = await limitOf();
  await shop.settle(withMode(trial, "enforce"));
  expect(await shop.calls()).toEqual(["ratelimit-service trial", `${SHADOW} t`]);
  expect([await shop.condition("RateLimitPolicy shop/a"), await limitOf()]).toEqual([ENFORCED, counted]);
});

test("a gateway without a shadow policy does not declare its service", async () => {
  expect(Object.keys((await (await shopWith([base])).config()).services)).not.toContain(SHADOW);
});

test("a shadow policy that would be overridden counts nothing, and says so", async () => {
  const cap = policy("cap", "Gateway gw", { overrides: { limits: { cap: limit(9) } } });
  const shop = await shopWith([cap, withMode(routePolicy("a", { trial: limit(1) }))]);
  expect([await shop.calls(), await shop.condition("RateLimitPolicy shop/a")]).toEqual([
    ["ratelimit-service cap"],
    "False Overridden: RateLimitPolicy is overridden by [shop/cap]",
  ]);
});

test("a bad shadow policy holds up neither an enforced one nor another shadow", async () => {
  const good = withMode(policy("good", "HTTPRoute a", { limits: { good: limit(1) } }));
  const shop = await shopWith([base, good, withMode(routePolicy("a", { bad: limit(1, BAD) }))]);
  expect(await shop.calls()).toEqual(["ratelimit-service base", `${SHADOW} good`]);
  expect(await shop.condition("RateLimitPolicy shop/base")).toBe(ENFORCED);
  expect(await shop.condition("RateLimitPolicy shop/a")).toMatch(/^False InvalidCelExpression/);
});

test("the annotation stops a policy that has only its last good limits", async () => {
  const shop = await shopWith([routePolicy("a", { l: limit(1) })]);
  await shop.settle(routePolicy("a", { l: limit("many") }));
  expect(await shop.calls()).toEqual(["ratelimit-service l"]);
  await shop.settle(withMode(routePolicy("a", { l: limit("many") })));
  expect(await shop.calls()).toEqual([]);
});

test("a policy goes into shadow mode though another on its path has a bad limit", async () => {
  const merged = (fields) =>
    policy("base", "Gateway gw", { defaults: { strategy: "merge", limits: { base: limit(9, fields) } } });
  const shop = await shopWith([merged(), routePolicy("a", { l: limit(1) })]);
  await shop.settle(merged(BAD), withMode(routePolicy("a", { l: limit(1) })));
  expect(await shop.calls()).toEqual(["ratelimit-service base", "shadow-ratelimit-report-service l"]);
  expect(await shop.condition("RateLimitPolicy shop/a")).toMatch(/^False Shadow/);
});

test.each(["shadow", "enforce"])("a misspelt mode starts no refusals, and ends none, after %s", async (mode) => {
  const trial = routePolicy("a", { l: limit(1) });
  const shop = await shopWith([withMode(trial, mode)]);
  await shop.settle(withMode(trial, "Shadow"));
  expect(await shop.calls()).toEqual(mode === "shadow" ? [] : ["ratelimit-service l"]);
  expect(await shop.condition("RateLimitPolicy shop/a", "Accepted")).toMatch(
    /^False Invalid: .*"sluice\/mode"\]: must be enforce or shadow; did you mean shadow\?/,
  );
});

test("an AuthPolicy ignores the annotation, and a PlanPolicy hands it on", async () => {
  const rules = { authentication: { key: { apiKey: { selector: { matchLabels: { a: "b" } } } } } };
  const auth = object("AuthPolicy shop/keys", { spec: { targetRef: targetRef("HTTPRoute a"), rules } });
  const plans = [{ tier: "gold", predicate: "true", limits: { daily: 5 } }];
  const tiers = object("PlanPolicy shop/tiers", { spec: { targetRef: targetRef("HTTPRoute a"), plans } });
  const shop = await shopWith([withMode(auth), withMode(tiers)]);
  expect(await shop.calls()).toEqual(["auth-service", `${SHADOW} gold`]);
  expect(await shop.condition("AuthPolicy shop/keys")).toMatch(/^True Enforced/);
  expect(await shop.condition("PlanPolicy shop/tiers")).toMatch(/^False Shadow/);
  await shop.settle({ ...tiers, metadata: { ...tiers.metadata, annotations: {} } });
  expect(await shop.calls()).toEqual(["auth-service", "ratelimit-service gold"]);
});

test("shadow policies change nothing that is enforced, and one counts the limits that it would enforce", async () => {
  const anyPolicy = fc.record({
    target: fc.constantFrom("Gateway gw", "Gateway gw#http", "HTTPRoute a", "HTTPRoute a#rule-1"),
    field: fc.constantFrom("defaults", "overrides"),
    strategy: fc.constantFrom("atomic", "merge"),
    names: fc.subarray(["x", "y", "z"], { minLength: 1 }),
  });
  const named = ({ target, field, strategy, names }, name) =>
    policy(name, target, { [field]: { strategy, limits: Object.fromEntries(names.map((one) => [one, limit(1)])) } });
  const keysOf = async (policies, service) => {
    const actions = asLegacy(await (await shopWith(policies)).config()).actionSets[0]?.actions ?? [];
    const limits = actions.flatMap((action) => (action.service === service ? action.conditionalData : []));
    return limits.map(({ data }) => data[0].expression.key).sort();
  };
  await check(12, fc.array(anyPolicy, { maxLength: 3 }), anyPolicy, async (others, trial) => {
    const [enforced, added] = [others.map((one, index) => named(one, `p${index}`)), named(trial, "p1a")];
    const before = await keysOf(enforced, "ratelimit-service");
    const after = await keysOf([...enforced, added], "ratelimit-service");
    expect(await keysOf([...enforced, withMode(added)], "ratelimit-service")).toEqual(before);
    const alone = await keysOf([added], "ratelimit-service");
    expect(await keysOf([...enforced, withMode(added)], SHADOW)).toEqual(after.filter((key) => alone.includes(key)));
  });
});
