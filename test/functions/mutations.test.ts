// Sluice under a mutating webhook that changes what it writes.
import { expect, test } from "vitest";
import { targetOf } from "../../shared/kube/writes.ts";
import { withField } from "../../shared/util/json.ts";
import { NOW, shop } from "../support/memory.ts";
import { ENFORCED, LIMITADOR, limit, routePolicy } from "../support/objects.ts";

const PLUGIN = "WasmPlugin shop/kuadrant-gw";
const RETRY_MS = 600_000;

/** A shop in which `mutate` changes each write to an object of this kind, for as long as `webhook.isOn`. */
async function shopWithWebhook(kind, mutate) {
  const cluster = await shop();
  const webhook = { isOn: true, calls: 0 };
  const write = cluster.client.write.bind(cluster.client);
  cluster.client.write = (planned) => {
    if (!webhook.isOn || planned.subresource || targetOf(planned).kind !== kind) return write(planned);
    webhook.calls++;
    return write({ ...planned, desired: mutate(planned.desired) });
  };
  return {
    ...cluster,
    webhook,
    /** How many writes reach the webhook in three reconciles at this time. */
    async writesAfter(ms) {
      const before = webhook.calls;
      for (let round = 0; round < 3; round++) await cluster.reconcile("rate-limits", new Date(NOW.getTime() + ms));
      return webhook.calls - before;
    },
    events: () => cluster.client.all().filter(({ reason }) => reason === "WriteMutated"),
  };
}

/** The webhook points the module's image at a mirror, and has changed one write. */
async function mirroredShop() {
  const cluster = await shopWithWebhook("WasmPlugin", (plugin) =>
    withField(plugin, ["spec", "url"], "oci://mirror.example/wasm-shim"),
  );
  await cluster.settle(routePolicy("a", { renamed: limit(1) }));
  return cluster;
}

test("a write that a webhook changed is sent once, and one Event names the field", async () => {
  const cluster = await mirroredShop();
  const message = `${PLUGIN} was changed as it was written, probably by a mutating webhook: spec.url`;
  expect(await cluster.reconcile("rate-limits")).toMatchObject({ outcome: "unchanged", warnings: [message] });
  expect([cluster.webhook.calls, await cluster.enforced("a")]).toEqual([1, ENFORCED]);
  expect(cluster.events()).toMatchObject([
    { type: "Warning", message, involvedObject: { kind: "WasmPlugin", name: "kuadrant-gw" } },
  ]);
});

test("the Event is recorded again if it expires while the write is held back", async () => {
  const cluster = await mirroredShop();
  cluster.client.remove(cluster.events()[0]);
  expect([await cluster.writesAfter(0), cluster.events().length]).toEqual([0, 1]);
});

test("the write is tried again every 10 minutes, and sticks once the webhook has gone", async () => {
  const cluster = await mirroredShop();
  const writes = [];
  for (const ms of [RETRY_MS - 1, RETRY_MS, 2 * RETRY_MS - 1]) writes.push(await cluster.writesAfter(ms));
  expect(writes).toEqual([0, 1, 0]);
  cluster.webhook.isOn = false;
  const result = await cluster.reconcile("rate-limits", new Date(NOW.getTime() + 2 * RETRY_MS));
  expect(result).toMatchObject({ changes: [`configured ${PLUGIN}`], warnings: [] });
  expect((await cluster.get(PLUGIN)).spec.url).not.toContain("mirror");
});

test("the write is tried again at once when the cache is cleared, as a manual resync does", async () => {
  const cluster = await mirroredShop();
  cluster.cache.clear();
  expect(await cluster.writesAfter(0)).toBe(1);
});

test("an edit of a policy, or of the object itself, is not held back", async () => {
  const cluster = await mirroredShop();
  cluster.client.put(routePolicy("a", { again: limit(1) }));
  expect(await cluster.writesAfter(0)).toBe(1);
  const plugin = await cluster.get(PLUGIN);
  expect(JSON.stringify(plugin.spec)).toContain("limit.again");
  cluster.client.put(withField(plugin, ["spec", "pluginConfig"], {}));
  expect([await cluster.writesAfter(0), (await cluster.get(PLUGIN)).spec]).toEqual([1, plugin.spec]);
});

test("a policy whose limit a webhook changed is not enforced, and another value for that field is written", async () => {
  const cluster = await shopWithWebhook("Limitador", (limitador) => {
    const limits = limitador.spec.limits.map((item) => ({ ...item, max_value: Math.min(item.max_value, 10) }));
    return withField(limitador, ["spec", "limits"], limits);
  });
  await cluster.settle(routePolicy("a", { l: limit(50) }));
  expect(await cluster.enforced("a")).toMatch(/^False .*mutating webhook: spec\.limits\[0\]\.max_value/);
  expect([cluster.webhook.calls, await cluster.enforced("b")]).toEqual([1, ENFORCED]);

  await cluster.settle(routePolicy("a", { l: limit(5) }));
  expect([(await cluster.get(LIMITADOR)).spec.limits[0].max_value, await cluster.enforced("a")]).toEqual([5, ENFORCED]);
});

test("a webhook that adds a new annotation to each write causes no further write and no Event", async () => {
  let stamp = 0;
  const cluster = await shopWithWebhook("WasmPlugin", (plugin) =>
    withField(plugin, ["metadata", "annotations", "stamp"], `${stamp++}`),
  );
  await cluster.settle(routePolicy("a", { renamed: limit(1) }));
  expect([cluster.webhook.calls, cluster.events(), await cluster.enforced("a")]).toEqual([1, [], ENFORCED]);
});
