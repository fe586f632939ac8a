// Past each stated limit: a refusal that names it, the last good output, and no harm to any other route.
import { describe, expect, test } from "vitest";
import { sluice, yamlOf } from "../../support/command.ts";
import { EXCESSES, manyLimits, predicates, SETS, times, widest } from "../../support/data-plane/excesses.ts";
import { asLegacy, ruleSetsOf } from "../../support/data-plane/kuadrant-configs.ts";
import { changesOf, shop } from "../../support/memory.ts";
import {
  conditionOf,
  ENFORCED,
  ENVOY_FILTER_FORM,
  gateway,
  LIMITADOR,
  limit,
  moduleSettingsOf,
  policy,
  route,
  routePolicy,
  wasmConfigOf,
} from "../../support/objects.ts";

describe.each([
  ["WasmPlugin", {}],
  ["EnvoyFilter", ENVOY_FILTER_FORM],
])("in a %s", (kind, settings) => {
  const setsOf = async (cluster, name) =>
    ruleSetsOf(await cluster.get(`${kind} shop/kuadrant-gw`)).filter(
      ({ actions }) => actions[0].scope === `shop/${name}`,
    );
  const limitsOf = async (cluster) =>
    (await cluster.get(LIMITADOR)).spec.limits.map(
      ({ namespace, name, max_value }) => `${namespace} ${name} ${max_value}`,
    );

  test.each(EXCESSES)("%s keep the route's last good limits, and other routes go on", async (_, message, ...edits) => {
    const cluster = await shop(["a", "b"], settings);
    const [{ name, actions }] = await setsOf(cluster, "a");
    await cluster.settle(
      ...edits,
      routePolicy("b", { renamed: limit(3) }),
      route("c"),
      routePolicy("c", { l: limit(4) }),
    );
    expect(await limitsOf(cluster)).toEqual(["shop/a l 1", "shop/b renamed 3", "shop/c l 4"]);
    expect((await setsOf(cluster, "a")).find((set) => set.name === name).actions).toEqual(actions);
    expect(await Promise.all(["a", "b", "c"].map(cluster.enforced))).toEqual([
      `False Unknown: HTTPRoute shop/a keeps its last good limits: ${message}`,
      ENFORCED,
      ENFORCED,
    ]);
    expect([(await setsOf(cluster, "c")).length, changesOf(await cluster.settle())]).toEqual([1, []]);

    await cluster.settle(route("a"), routePolicy("a", { mended: limit(5) }));
    expect([await cluster.enforced("a"), (await limitsOf(cluster))[0]]).toEqual([ENFORCED, "shop/a mended 5"]);
  });

  test("a gateway whose stored rules would not fit once they are compiled stays as it is", async () => {
    const cluster = await shop(["a"], settings);
    const stored = () => cluster.get(`${kind} shop/kuadrant-gw`);
    const when = predicates(10, "x".repeat(90_000));
    const holder = structuredClone(await stored());
    const old = asLegacy(wasmConfigOf(holder));
    old.actionSets[0].actions[0].conditionalData[0].predicates = when.map(({ predicate }) => predicate);
    if (kind === "WasmPlugin") holder.spec.pluginConfig = old;
    else moduleSettingsOf(holder).configuration.value = JSON.stringify(old);
    await cluster.settle(holder, routePolicy("a", { l: limit(1, { when }) }));
    expect(wasmConfigOf(await stored())).toEqual(old);
    expect(await cluster.enforced("a")).toContain("is frozen: even its stored rules would be over the limit");
  });

  test("a gateway that is full serves the routes that fit, and refuses only the others", async () => {
    const names = times(30, (index) => `r${index}`);
    const cluster = await shop([], settings);
    const when = (name) => predicates(1, name + '"'.repeat(10_000) + "x".repeat(40_000));
    await cluster.settle(
      ...names.flatMap((name) => [route(name), routePolicy(name, { l: limit(1, { when: when(name) }) })]),
    );
    const conditions = await Promise.all(names.map(cluster.enforced));
    const fitting = kind === "WasmPlugin" ? 12 : 9;
    expect(conditions.filter((text) => text === ENFORCED)).toHaveLength(fitting);
    expect(conditions.filter((text) => text.endsWith(SETS))).toHaveLength(30 - fitting);
  });
});

test.each([
  ["name", { ["n".repeat(100_000)]: limit(2) }],
  ["counter", { l: limit(2, { counters: [{ expression: `'${'"'.repeat(60_000)}'` }] }) }],
])("a %s too long for the limits file stays out of it", async (_, limits) => {
  const cluster = await shop();
  await cluster.settle(
    route("c"),
    routePolicy("a", limits),
    routePolicy("c", limits),
    routePolicy("b", { l: limit(77) }),
  );
  const { data } = await cluster.get("ConfigMap kuadrant-system/limitador-limits-config-limitador");
  expect(data["limitador-config.yaml"].match(/max_value: \d+/g)).toEqual(["max_value: 1", "max_value: 77"]);
  expect(conditionOf(await cluster.get("RateLimitPolicy shop/a"), "Accepted")).toMatch(
    /spec.limits.\w+: its name or a counter, once quoted, is longer than the limit of 100000/,
  );
});

test("a huge policy is no way round the gateway's overrides", async () => {
  const cluster = await shop([]);
  await cluster.settle(
    gateway(),
    policy("top", "Gateway gw", { overrides: { limits: { l: limit(1) } } }),
    route("a", widest()),
    routePolicy("a", manyLimits(10_000)),
  );
  expect([await cluster.enforced("top"), await cluster.enforced("a")]).toEqual([
    ENFORCED,
    "False Overridden: RateLimitPolicy is overridden by [shop/top]",
  ]);
});

test("the topology becomes a placeholder", async () => {
  const cluster = await shop([]);
  const rules = Array.from({ length: 16 }, (_, index) => ({ name: `${"n".repeat(200)}${index}` }));
  await cluster.settle(...Array.from({ length: 200 }, (_, index) => route(`r${index}`, { rules })));
  expect((await cluster.get("ConfigMap kuadrant-system/topology")).data.topology).toBe(
    'digraph { "error" [label="Topology exceeds ConfigMap 1MB limit"] }',
  );
});

test.each([
  ["x".repeat(100_001), "longer than the limit of 100000 characters"],
  [`${"(".repeat(5000)}true${")".repeat(5000)}`, "nested deeper than the limit of 64 levels"],
  [`${Array(80).fill("request.size").join(" - ")} > 0`, "nested deeper than the limit of 64 levels"],
  ["e".repeat(90_000), "Unknown variable: eee"],
])("expression %# is refused in a message that fits a condition", async (predicate, message) => {
  const cluster = await shop(["a"]);
  await cluster.settle(routePolicy("a", { l: limit(1, { when: [{ predicate }] }) }));
  const [, condition] = (await cluster.get("RateLimitPolicy shop/a")).status.conditions;
  expect(condition.message).toContain(message);
  expect(Buffer.byteLength(condition.message)).toBeLessThanOrEqual(32_768);
});

test("plan fails on a route that does not fit", () => {
  const [[, message, ...edits]] = EXCESSES;
  const { status, stderr } = sluice(["plan", "-f", "-"], { input: yamlOf(gateway(), ...edits) });
  expect([status, stderr]).toEqual([
    1,
    expect.stringMatching(new RegExp(`error: RateLimitPolicy shop/a: .*${message}`)),
  ]);
});
