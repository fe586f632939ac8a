// The host behind `sluice run` and `sluice watch`: the watcher, a queue, and the queue's consumer.
import type { Hono } from "hono";
import { createApp } from "../../functions/app.ts";
import { watchedFunctions } from "../../functions/watches.ts";
import type { Reconciler } from "../../shared/engine/reconciler.ts";
import { clusterOn } from "../../shared/fleet/clusters.ts";
import type { Client } from "../../shared/kube/client.ts";
import type { Connection } from "../../shared/kube/connection.ts";
import { type Deliver, deliverThrough } from "../../shared/queues/batch.ts";
import { MemoryQueue } from "../../shared/queues/memory-queue.ts";
import type { Consumer, Queue } from "../../shared/queues/queue.ts";
import { Watcher } from "../watcher/watcher.ts";
import type { HostOptions } from "./host.ts";
import { Leadership } from "./lease.ts";
import { deliverTo } from "./remote-functions.ts";

/** The functions run in this process, or behind a URL. With neither they run on Lambda, and this process only sends to SQS. */
export type Functions = { here?: Reconciler[]; url?: URL };

type Queueing = { queue: Queue; consumer?: Consumer; leadership?: Leadership };

export async function watchingHost(
  options: HostOptions,
  connection: Connection,
  functions: Functions,
): Promise<Consumer & { app: Hono }> {
  const { settings, log, metrics } = options;
  const { SLUICE_TOKEN: token, SLUICE_CLUSTER: cluster, SLUICE_RESYNC_SECONDS: resyncSeconds } = settings;
  const reconcilers = watchedFunctions(settings);
  const own = { ...clusterOn(connection, reconcilers), token: settings.SLUICE_CLUSTER_TOKEN };
  const deliver = functions.here
    ? deliverThrough((path, init) => app.request(path, init), token)
    : functions.url && deliverTo(functions.url, options);
  const { queue, consumer, leadership } = await queueingFor(options, own.client, deliver);

  let watcher: Watcher | undefined;
  const app: Hono = createApp({
    batches: functions.here && { own: { ...own, reconcilers: functions.here }, defaultName: cluster },
    resyncs: { own, defaultName: cluster, queue },
    token,
    log,
    metrics,
    // A standby counts as ready. Otherwise a rolling update would never stop the old pod, which holds the Lease.
    isReady: () => Boolean(watcher?.isReady()) && (leadership?.decided ?? true),
    standby: () => leadership?.standby(),
  });
  return {
    app,
    start() {
      watcher = new Watcher({ connection, reconcilers, queue, cluster, token: own.token, log, metrics, resyncSeconds });
      consumer?.start();
    },
    async stop() {
      watcher?.stop();
      watcher = undefined;
      await consumer?.stop();
    },
  };
}

async function queueingFor(
  { settings, log }: HostOptions,
  client: Client,
  deliver: Deliver | undefined,
): Promise<Queueing> {
  if (settings.SLUICE_QUEUE_URL) {
    // Most installations have no SQS, and need not load the AWS SDK.
    const { SqsQueue } = await import("../../shared/queues/sqs/sqs-queue.ts");
    const { SqsPump } = await import("../../shared/queues/sqs/pump.ts");
    const queue = new SqsQueue(settings.SLUICE_QUEUE_URL);
    return { queue, consumer: deliver && new SqsPump(queue, deliver, log) };
  }
  if (!deliver) throw new Error("nowhere to send changes: set SLUICE_QUEUE_URL, or pass --functions-url");
  // A standby watches and fills its queue too, so every key is already waiting when it becomes the leader.
  const queue = new MemoryQueue(deliver, log);
  const leadership = new Leadership(client, settings.POD_NAMESPACE ?? settings.OPERATOR_NAMESPACE, queue, log);
  return { queue, consumer: leadership, leadership };
}
