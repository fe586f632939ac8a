// Sluice's own processes and queue going wrong, and objects that are replaced under it.
import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { runBatch } from "../../functions/batch.ts";
import { createReconcilers } from "../../functions/index.ts";
import { Watcher } from "../../infra/watcher/watcher.ts";
import { formatRef } from "../../shared/api/object.ts";
import { Connection } from "../../shared/kube/connection.ts";
import { localKubeconfig } from "../../shared/kube/kubeconfig.ts";
import { MemoryQueue } from "../../shared/queues/memory-queue.ts";
import { groupOfMessage } from "../../shared/queues/message.ts";
import { createLog } from "../../shared/runtime/log.ts";
import { readSettings } from "../../shared/runtime/settings.ts";
import { History } from "../faults/history.ts";
import { EDITS, edit, OPENING, open, randomFrom, SEEDS, underFaults } from "../faults/story.ts";
import { LIMITADOR } from "../support/objects.ts";

const [reconcilers, log] = [createReconcilers(readSettings({})), createLog("silent")];
const run = (batch, instance, signal = new AbortController().signal) =>
  runBatch(batch, { reconcilers, log, ...instance }, signal);

function instanceOn(connection) {
  const cache = new Cache();
  return { cache, client: new CachingClient(new ApiClient(connection), cache) };
}

underFaults("faulty processes", (cluster, stage) => {
  /** The watcher and the functions run in this process, on the test's own queue. The command serves only the webhook. */
  async function surviveOn(createQueue) {
    await stage.start({ SLUICE_FUNCTIONS: "admission" });
    const connection = new Connection(
      localKubeconfig(stage.proxy.kubeconfigFrom(await cluster.kubeconfigOf("sluice"))),
    );
    const queue = createQueue(connection);
    const watcher = new Watcher({ connection, reconcilers, queue, log, resyncSeconds: 600 });
    try {
      await stage.survive();
    } finally {
      watcher.stop();
      await queue.stop();
      connection.close();
      await stage.start();
    }
  }

  test("every pass is cut off after its first write, and a cold one follows", async () => {
    let cuts = 0;
    await surviveOn((connection) => {
      const deliver = async (batch) => {
        const [instance, cut] = [instanceOn(connection), new AbortController()];
        const { client } = instance;
        const write = client.write.bind(client);
        client.write = (planned) => {
          if (cut.signal.aborted) throw new Error("cut off");
          cut.abort();
          return write(planned);
        };
        const [receipt] = await run(batch, instance, cut.signal);
        if (!cut.signal.aborted) return [receipt];
        cuts++;
        // No receipt leaves a process that has died, so the queue hands the same message out again.
        const next = { message: JSON.parse(batch.messages[0].body), notBefore: new Date().toISOString() };
        return [{ ...receipt, next }];
      };
      const queue = new MemoryQueue(deliver, log);
      queue.start();
      return queue;
    });
    expect(cuts).toBeGreaterThan(stage.calmWrites / 2);
  });

  test.each(SEEDS)(
    "messages are repeated, delayed and reordered, to two instances whose reads go stale (seed %i)",
    async (seed) => {
      const random = randomFrom(seed);
      const [running, timers] = [new Map(), new Map()];
      let overlaps = 0;
      stage.proxy.intercept = (call) => call.forward(() => call.isRead && random() < 0.02 && sleep(random() * 1000));
      await surviveOn((connection) => {
        const [instances, stop] = [[instanceOn(connection), instanceOn(connection)], new AbortController()];
        const deliver = async (message, notBefore) => {
          await sleep(Math.max(0, notBefore - Date.now()) + random() * 600, undefined, { ref: false });
          if (stop.signal.aborted) return;
          const key = groupOfMessage(message);
          const batch = { messages: [{ id: "0", body: JSON.stringify(message) }] };
          const pass = run(batch, instances[Math.floor(random() * 2)], stop.signal);
          if ([...running.values()].includes(key)) overlaps++;
          running.set(pass, key);
          const [{ next }] = await pass;
          running.delete(pass);
          // As in a real queue, a key's timers merge.
          const due = Date.parse(next?.notBefore);
          if (!next || (timers.get(key) > Date.now() && timers.get(key) <= due)) return;
          timers.set(key, due);
          await deliver(next.message, due);
        };
        return {
          async send(message) {
            for (const _ of [1, 2]) void deliver(message, 0);
          },
          async stop() {
            stop.abort();
            await Promise.all(running.keys());
          },
        };
      });
      expect(overlaps).toBeGreaterThan(0);
    },
  );

  test("the process is killed after a write: a few of them, or in the long run each in turn", {
    timeout: 3_600_000,
  }, async () => {
    const all = Array.from({ length: stage.calmWrites }, (_, index) => index + 1);
    const chosen = SEEDS.length > 1 ? all : [1, 2].map((third) => all[Math.floor((third * all.length) / 3)]);
    let kills = 0;
    for (const fatal of chosen) {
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
      if (restart) kills++;
      await cluster.clear();
    }
    // A run can take a few writes fewer than the calm one did.
    expect(kills).toBeGreaterThan(chosen.length * 0.8);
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
