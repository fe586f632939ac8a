// Sluice's process being killed or stopped, and objects that are replaced under it.
import { expect, test } from "vitest";
import { formatRef } from "../../shared/api/object.ts";
import { onCluster } from "../support/cluster.ts";
import { expectInForce, shopPolicy } from "../support/data-plane/shop.ts";
import { LIMITADOR } from "../support/objects.ts";
import { linesOf, startPair } from "../support/standby.ts";
import { History } from "./history.ts";
import { EDITS, edit, OPENING, open, underFaults } from "./scenario.ts";

/** Kills Sluice once the API server has stored its write number `fatal`, and starts it again. False if the run took fewer writes. */
async function surviveKill(stage, fatal) {
  let [writes, restart] = [0, undefined];
  stage.proxy.intercept = (call) => {
    if (call.isWrite && ++writes === fatal) {
      return call.forward(() => {
        restart = stage.kill().then(stage.proxy.mend.bind(stage.proxy)).then(stage.start);
        return restart;
      });
    }
    return writes >= fatal ? call.reset() : call.forward();
  };
  await stage.survive();
  stage.proxy.mend();
  await restart;
  return restart !== undefined;
}

underFaults("faulty processes", (cluster, stage) => {
  test("the process is killed after each write in turn", { timeout: 7_200_000 }, async () => {
    let kills = 0;
    for (let fatal = 1; fatal <= stage.calmWrites; fatal++) {
      if (await surviveKill(stage, fatal)) kills++;
      await cluster.clear();
    }
    // A run can take a few writes fewer than the calm one did.
    expect(kills).toBeGreaterThan(stage.calmWrites * 0.8);
  });

  test("the watcher is down for every edit and delete", () =>
    stage.survive(async () => {
      await open(cluster);
      await stage.kill();
      await edit(cluster);
      await cluster.delete("Service kuadrant-system/limitador-limitador");
      await cluster.delete("EnvoyFilter shop/kuadrant-ratelimiting-gw");
      await stage.start();
      await expect.poll(() => cluster.get("Service kuadrant-system/limitador-limitador")).toBeDefined();
    }));

  test.each(["runs", "is down"])("objects are deleted and made again under their names while it %s", async (when) => {
    await stage.survive();
    const history = await History.record(cluster.sandbox);
    const latest = new Map([...OPENING, ...EDITS].map((item) => [formatRef(item), item]));
    const replaced = ["RateLimitPolicy shop/a", "HTTPRoute shop/b", "Gateway shop/gw", "Deployment shop/bad"];
    if (when === "is down") await stage.kill();
    await cluster.delete(LIMITADOR);
    for (const reference of [...replaced, "Kuadrant kuadrant-system/kuadrant"]) {
      await cluster.delete(reference);
      await cluster.apply(latest.get(reference));
    }
    if (when === "is down") await stage.start();
    await stage.reachCalm().finally(() => history.stop());
    // What still belonged to an old owner would be collected.
    const owned = [
      [LIMITADOR, "Deployment kuadrant-system/limitador-limitador"],
      ["Gateway shop/gw", "WasmPlugin shop/kuadrant-gw"],
    ];
    for (const [owner, item] of owned) {
      const { uid } = (await cluster.get(owner)).metadata;
      await expect
        .poll(async () => (await cluster.get(item))?.metadata.ownerReferences.map((reference) => reference.uid))
        .toEqual([uid]);
    }
    expect(history.earlyReleases().filter((name) => name.startsWith("bad"))).toEqual([]);
  });
});

onCluster("the Lease", (cluster) => {
  test("a leader that hangs is replaced, and runs nothing when it wakes", async () => {
    const { leader } = await startPair(cluster);
    await cluster.expectRest();
    leader.process.kill("SIGSTOP");
    await cluster.apply(shopPolicy(2));
    await expectInForce(cluster, 2).finally(() => leader.process.kill("SIGCONT"));
    await expect.poll(() => linesOf(leader, "on standby")).toHaveLength(1);
    const steppedDown = linesOf(leader, "on standby")[0].time;
    await cluster.apply(shopPolicy(3));
    await expectInForce(cluster, 3);
    expect(linesOf(leader, "pass").filter(({ time, writes }) => time >= steppedDown && writes > 0)).toEqual([]);
  });
});
