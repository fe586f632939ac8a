import { expect, test } from "vitest";
import { endProcess } from "../../../scripts/sandbox/processes.ts";
import { onCluster } from "../../support/cluster.ts";
import { expectInForce, shopPolicy } from "../../support/data-plane/shop.ts";
import { linesOf, startPair } from "../../support/standby.ts";

const LEASE = "Lease kuadrant-system/sluice";

onCluster("the Lease", (cluster) => {
  test("a standby is ready but runs nothing, and a leader that stops hands over", async () => {
    const { leader, standby } = await startPair(cluster);
    const { holderIdentity } = (await cluster.get(LEASE)).spec;
    await cluster.apply(shopPolicy(2));
    await expectInForce(cluster, 2);
    const refusal = await fetch(`${standby.url}/resync`, { method: "POST" });
    expect([linesOf(standby, "pass"), refusal.status, (await refusal.json()).error]).toEqual([
      [],
      503,
      expect.stringContaining(holderIdentity),
    ]);

    standby.process.kill("SIGSTOP");
    await endProcess(leader.process, "SIGTERM");
    expect((await cluster.get(LEASE)).spec.holderIdentity).toBeUndefined();
    await cluster.apply(shopPolicy(3));
    standby.process.kill("SIGCONT");
    await expectInForce(cluster, 3);
  });
});
