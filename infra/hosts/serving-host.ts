// The host behind `sluice serve`. Retries and timers go back to the pump in the reply, so only `POST /resync` needs a queue.
import type { Hono } from "hono";
import { createApp } from "../../functions/app.ts";
import type { Clusters } from "../../shared/fleet/clusters.ts";
import { type Deliver, deliverThrough } from "../../shared/queues/batch.ts";
import { MemoryQueue } from "../../shared/queues/memory-queue.ts";
import type { Queue } from "../../shared/queues/queue.ts";
import { SqsQueue } from "../../shared/queues/sqs/sqs-queue.ts";
import type { Log } from "../../shared/runtime/log.ts";
import type { HostOptions } from "./host.ts";

export function servingApp({ settings, log, metrics }: HostOptions, clusters: Clusters): Hono {
  const { SLUICE_QUEUE_URL: url, SLUICE_TOKEN: token } = settings;
  const deliver = deliverThrough((path, init) => app.request(path, init), token);
  const queue = url ? new SqsQueue(url) : clusters.fleet && oneOffQueue(deliver, log);
  const app: Hono = createApp({ batches: clusters, resyncs: queue && { ...clusters, queue }, token, log, metrics });
  return app;
}

/**
 * A fleet without SQS has its queues in its watchers, which the functions cannot reach. So a resync runs here, and sets no
 * timer and no retry after a failure: the watchers have those. If it overlaps their reconcile of a key, one meets a conflict.
 */
function oneOffQueue(deliver: Deliver, log: Log): Queue {
  const queue = new MemoryQueue(async (batch, signal) => {
    const receipts = await deliver(batch, signal);
    return receipts.map((one) =>
      ["conflict", "interrupted"].includes(one.outcome) ? one : { ...one, next: undefined },
    );
  }, log);
  queue.start();
  return queue;
}
