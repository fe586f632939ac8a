import { expect, onTestFinished, test } from "vitest";
import { endProcess } from "../../scripts/sandbox/processes.ts";
import { onCluster } from "../support/cluster.ts";
import { expectInForce, openShop, shopPolicy } from "../support/story.ts";

const LEASE = "Lease kuadrant-system/sluice";

onCluster("the Lease", (cluster) => {
  const linesOf = (sluice, wanted) =>
    sluice
      .logLines()
      .map((line) => JSON.parse(line))
      .filter(({ msg }) => msg === wanted);

  async function startPair() {
    await cluster.startSluice();
    await openShop(cluster);
    const standby = await cluster.sandbox.startSluice({ KUBECONFIG: await cluster.kubeconfigOf("sluice") });
    onTestFinished(() => endProcess(standby.process, "SIGTERM"));
    return { leader: cluster.sluice, standby };
  }

  test("a standby is ready but runs nothing, and a leader that stops hands over", async () => {
    const { leader, standby } = await startPair();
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

  test("a leader that hangs is replaced, and runs nothing when it wakes", async () => {
    const { leader } = await startPair();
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
