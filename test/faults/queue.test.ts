// Reconciles that are cut off, and a queue that repeats, delays and reorders its messages.
import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { runBatch } from "../../functions/batch.ts";
import { createReconcilers } from "../../functions/index.ts";
import { Watcher } from "../../infra/watcher/watcher.ts";
import { ApiClient } from "../../shared/kube/api-client.ts";
import { Cache } from "../../shared/kube/cache.ts";
import { CachingClient } from "../../shared/kube/caching-client.ts";
import { Connection } from "../../shared/kube/connection.ts";
import { localKubeconfig } from "../../shared/kube/local-kubeconfig.ts";
import { MemoryQueue } from "../../shared/queues/memory-queue.ts";
import { groupOfMessage } from "../../shared/queues/message.ts";
import { createLog } from "../../shared/runtime/log.ts";
import { readSettings } from "../../shared/runtime/settings.ts";
import { randomFrom, SEEDS, underFaults } from "./scenario.ts";

const [reconcilers, log] = [createReconcilers(readSettings({})), createLog("silent")];
const run = (batch, instance, signal = new AbortController().signal) =>
  runBatch(batch, { own: { reconcilers, ...instance }, log }, signal);

/** Further messages wait, and then run as one batch. With no bound, a slow machine would only start ever more reconciles. */
const MOST_OF_A_KEY = 3;

function instanceOn(connection) {
  const cache = new Cache();
  return { cache, client: new CachingClient(new ApiClient(connection), cache) };
}

underFaults("faulty deliveries", (cluster, stage) => {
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

  test("every reconcile is cut off after its first write, and a cold one follows", async () => {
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
      const [running, waiting, timers] = [new Map(), new Map(), new Map()];
      let overlaps = 0;
      stage.proxy.intercept = (call) => call.forward(() => call.isRead && random() < 0.02 && sleep(random() * 1000));
      await surviveOn((connection) => {
        const [instances, stop] = [[instanceOn(connection), instanceOn(connection)], new AbortController()];
        const deliver = async (message, notBefore) => {
          await sleep(Math.max(0, notBefore - Date.now()) + random() * 600, undefined, { ref: false });
          const key = groupOfMessage(message);
          const others = () => [...running.keys()].filter((one) => running.get(one) === key);
          waiting.set(key, [...(waiting.get(key) ?? []), message]);
          while (others().length >= MOST_OF_A_KEY) await Promise.race(others());
          const messages = waiting.get(key).splice(0, 10);
          if (stop.signal.aborted || messages.length === 0) return;
          const batch = { messages: messages.map((one, index) => ({ id: `${index}`, body: JSON.stringify(one) })) };
          const reconcile = run(batch, instances[Math.floor(random() * 2)], stop.signal).finally(() =>
            running.delete(reconcile),
          );
          if (others().length > 0) overlaps++;
          running.set(reconcile, key);
          const { next } = (await reconcile).find((receipt) => receipt.next) ?? {};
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
});
