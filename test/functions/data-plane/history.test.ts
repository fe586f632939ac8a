import { expect, test } from "vitest";
import { lostAuthIn, readChanges } from "../../../functions/data-plane/inspect.ts";
import { runReconcile } from "../../../shared/engine/run.ts";
import { remove } from "../../../shared/kube/writes.ts";
import { readSettings } from "../../../shared/runtime/settings.ts";
import { ANONYMOUS, apiKey, authPolicy, routeAuth, when } from "../../support/data-plane/auth.ts";
import { memoryCluster, NOW } from "../../support/memory.ts";
import { gateway, istioClass, kuadrant, LIMITADOR, limit, policy, route, routePolicy } from "../../support/objects.ts";

const HISTORY = "ConfigMap kuadrant-system/sluice-history";
const under = (...paths) => ({ rules: paths.map((value) => ({ matches: [{ path: { value } }] })) });

/** `change` applies objects and deletes those that are named, and returns the new lines of the history. */
async function recording(...objects) {
  const cluster = memoryCluster([kuadrant(), istioClass(), gateway(), ...objects]);
  await cluster.settle();
  const read = () => readChanges(cluster.client, readSettings({}));
  return {
    cluster,
    read,
    lost: async (now = NOW) => lostAuthIn((await read()).baselines.values(), now).map(({ rule }) => rule),
    async change(...changes) {
      const { length } = (await read()).items;
      for (const name of changes.filter((one) => !one.kind))
        await cluster.client.write(remove(await cluster.get(name)));
      await cluster.settle(...changes.filter((one) => one.kind));
      const items = (await read()).items.slice(length);
      return items.map(({ change, name, before = "", after = "" }) => `${change} ${name}: ${before} > ${after}`.trim());
    },
  };
}

test("what a gateway had at the start is no change, and an edit shows the fields that differ", async () => {
  const { read, change } = await recording(route("a"), routePolicy("a", { l: limit(1) }), routeAuth("a"));
  expect((await read()).items).toEqual([]);
  expect(
    await change(routePolicy("a", { l: limit(1, { when: when("request.method == 'GET'") }), m: limit(3) })),
  ).toEqual(["changed limit l: unset > when: request.method == 'GET'", "gained limit m:  > rates: 3 per 10s"]);
  expect(await change(routeAuth("a", "admins"))).toEqual([
    "changed authentication key: apiKey.selector.matchLabels.group: users > apiKey.selector.matchLabels.group: admins",
  ]);
});

test("new limits put the statuses and the history off for one reconcile, and a stream of them does not", async () => {
  const { cluster, read } = await recording(route("a"), routePolicy("a", { l: limit(1) }));
  const dataPlane = cluster.functions.find(({ name }) => name === "rate-limits");
  const passes = [];
  for (const count of [2, 3, 4]) {
    cluster.client.put(routePolicy("a", { l: limit(count) }));
    const { wakeAt, gauges } = await runReconcile(dataPlane, "cluster", cluster.client, { now: NOW, isChange: true });
    passes.push([wakeAt !== undefined, gauges?.policies_not_enforced, (await read()).items.at(-1)?.after]);
    // The in-memory server does not record when it was written.
    const stored = await cluster.get(LIMITADOR);
    const managedFields = stored.metadata.managedFields.map((one) => ({ ...one, time: NOW.toISOString() }));
    cluster.client.keep({ ...stored, metadata: { ...stored.metadata, managedFields } });
  }
  expect(passes).toEqual([
    [true, undefined, undefined],
    [true, 1, "rates: 2 per 10s"],
    [true, 1, "rates: 3 per 10s"],
  ]);
});

test.each([
  ["a bad edit, which changes nothing", [routePolicy("a", { l: limit(9, { when: when("oops") }) })]],
  ["a new hostname in place of the old", [route("a", { ...under("/x", "/y"), hostnames: ["new.example.com"] })]],
  ["a renamed listener", [gateway("gw", [{ name: "web", port: 80 }])]],
  ["rules that swap places", [route("a", under("/y", "/x"))]],
  ["an edited path", [route("a", under("/x", "/z"))]],
  ["a policy whose target is mistyped", [authPolicy("a", "HTTPRoute typo")]],
])("it has nothing to say of %s", async (_, changes) => {
  const { change, lost } = await recording(
    route("a", under("/x", "/y")),
    routePolicy("a", { l: limit(1) }),
    routeAuth("a"),
  );
  expect([await change(...changes), await lost()]).toEqual([[], []]);
});

const renamed = route("b", { hostnames: ["a.example.com"] });

test.each([
  ["its policy is deleted", [["AuthPolicy shop/a"]], ["HTTPRoute shop/a#rule-1"]],
  ["it becomes anonymous", [[routeAuth("a", "", { rules: ANONYMOUS })]], ["HTTPRoute shop/a#rule-1"]],
  [
    "a when exempts some requests",
    [[routeAuth("a", "users", { when: when("request.method != 'GET'") })]],
    ["HTTPRoute shop/a#rule-1"],
  ],
  [
    "a copy comes, and then the route goes",
    [[renamed], ["HTTPRoute shop/a", "AuthPolicy shop/a"]],
    ["HTTPRoute shop/b#rule-1"],
  ],
  [
    "the route goes, and then a copy comes",
    [["HTTPRoute shop/a", "AuthPolicy shop/a"], [renamed]],
    ["HTTPRoute shop/b#rule-1"],
  ],
  ["the route only goes", [["HTTPRoute shop/a", "AuthPolicy shop/a"]], []],
  ["an open copy is never tried", [[renamed]], []],
  [
    "the gateway's policy takes over",
    [[authPolicy("gw", "Gateway gw", { rules: apiKey() })], ["AuthPolicy shop/a"]],
    [],
  ],
  ["it comes back", [["AuthPolicy shop/a"], [routeAuth("a")]], []],
])("when %s, these rules have lost their authentication", async (_, steps, rules) => {
  const { change, lost } = await recording(route("a"), routeAuth("a"));
  for (const step of steps) await change(...step);
  expect([await lost(), await lost(new Date(NOW.getTime() + 25 * 3_600_000))]).toEqual([rules, []]);
});

test.each([
  ["long ago, as after an edit that only removes a field", 60, { object: "RateLimitPolicy shop/a" }],
  ["just now", 1, { object: "RateLimitPolicy shop/all", manager: "platform" }],
])("the cause of a lost limit, where the rule's other policy was edited %s", async (_, seconds, expected) => {
  const editedAt = (manager, ago) => [{ manager, operation: "Update", time: new Date(NOW - ago * 1000).toISOString() }];
  const above = policy("all", "Gateway gw", { defaults: { strategy: "merge", limits: { all: limit(9) } } });
  const { cluster, change, read } = await recording(route("a"), above, routePolicy("a", { l: limit(1), m: limit(2) }));
  for (const [name, managedFields] of [
    [HISTORY, editedAt("sluice", 60)],
    ["RateLimitPolicy shop/all", editedAt("platform", seconds)],
  ]) {
    const stored = await cluster.get(name);
    cluster.client.keep({ ...stored, metadata: { ...stored.metadata, managedFields } });
  }
  await change(routePolicy("a", { l: limit(1) }));
  expect((await read()).items.map(({ object, manager }) => ({ object, manager }))).toEqual([expected]);
});

test("a gateway's policy is one line for all its routes", async () => {
  const { change, read } = await recording(...Array.from({ length: 30 }, (_, index) => route(`r${index}`)));
  expect(await change(policy("all", "Gateway gw", { limits: { l: limit(1) } }))).toEqual([
    "gained limit l:  > rates: 1 per 10s",
  ]);
  expect((await read()).items).toMatchObject([
    { object: "RateLimitPolicy shop/all", ruleCount: 30, rules: { length: 20 } },
  ]);
});

test("it is bounded at the cost of the busiest namespace, and outlives damage", async () => {
  const { cluster, change, read } = await recording(route("a"), routePolicy("a", { l: limit(1) }));
  const itemOf = (object) => ({ time: "2025-01-01T00:00:00Z", subject: "limit", change: "lost", name: "l", object });
  const old = [
    itemOf("RateLimitPolicy quiet/p"),
    ...Array(999).fill(itemOf("RateLimitPolicy shop/p")),
    { damaged: true },
  ];
  await cluster.settle({ ...(await cluster.get(HISTORY)), data: { changes: JSON.stringify(old) } });
  await change(routePolicy("a", { l: limit(2) }));
  const { items } = await read();
  expect([items.length, items[0].object, items.at(-1).after]).toEqual([
    1000,
    "RateLimitPolicy quiet/p",
    "rates: 2 per 10s",
  ]);

  await cluster.settle({ ...(await cluster.get(HISTORY)), data: { changes: "{" }, binaryData: { shop_gw: "eA==" } });
  expect(await change(routePolicy("a", { l: limit(3) }))).toEqual([
    "changed limit l: rates: 2 per 10s > rates: 3 per 10s",
  ]);
});
