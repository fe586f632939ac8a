// Faults that take a minute to notice.
import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { onCluster } from "../support/cluster.ts";
import { object, rawLimit } from "../support/objects.ts";
import { edit, open, underFaults } from "./scenario.ts";

underFaults("a silent watch", (cluster, stage) => {
  test("is given up, and what it hid is done", async () => {
    await stage.survive(async () => {
      await open(cluster);
      const silenced = new Set(stage.proxy.watches);
      stage.proxy.holdWatch = (watch) => silenced.has(watch) && new Promise(() => {});
      await edit(cluster);
    });
    expect(cluster.log()).toContainEqual(expect.objectContaining({ msg: "watch lost" }));
  });
});

onCluster("a controller that fights over a field", (cluster) => {
  test("is slowed and reported, holds up no edit, and loses in the end", async () => {
    const SERVICE = "Service shop/limitador-a";
    const port = async () => (await cluster.get(SERVICE))?.spec.ports[0].port;
    await cluster.apply(object("Limitador shop/a"));
    await expect.poll(port).toBe(8080);
    const stop = new AbortController();
    const fight = (async () => {
      for (; !stop.signal.aborted; await sleep(200)) {
        await cluster.patch(SERVICE, [{ op: "replace", path: "/spec/ports/0/port", value: 1 }], { manager: "rival" });
      }
    })();
    const report = () => cluster.log().find(({ msg }) => msg.includes("never rests"));
    await expect
      .poll(report, { timeout: 120_000, interval: 1000 })
      .toMatchObject({ key: "shop/a", cause: `${SERVICE} modified` });

    const before = cluster.writes().length;
    await sleep(6000);
    expect(cluster.writes().length - before).toBeLessThanOrEqual(4);
    expect(await (await fetch(`${cluster.sluice.url}/metrics`)).text()).toMatch(/^sluice_hot_keys_total.* [1-9]/m);
    await cluster.apply(object("Limitador shop/a", { spec: { limits: [rawLimit(77)] } }));
    await expect
      .poll(() =>
        cluster
          .log()
          .find(({ changes = [] }) => changes.includes("configured ConfigMap shop/limitador-limits-config-a")),
      )
      .toBeDefined();

    stop.abort();
    await fight;
    await expect.poll(port).toBe(8080);
    await cluster.expectRest();
  });
});
