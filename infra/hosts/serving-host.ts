// The host behind `sluice serve`. Retries and timers go back to the pump in the reply, so only `POST /resync` needs a queue.
import type { AppOptions } from "../../functions/app.ts";
import { type BatchHost, runBatch } from "../../functions/batch.ts";
import { clusterOn, type RegisteredClusters } from "../../shared/fleet/clusters.ts";
import type { Connection } from "../../shared/kube/connection.ts";
import { MemoryQueue } from "../../shared/queues/memory-queue.ts";
import type { Queue } from "../../shared/queues/queue.ts";
import type { HostOptions } from "./watching-host.ts";

export async function servingHost(
  { reconcilers, settings, log, metrics }: Omit<HostOptions, "connection">,
  connection: Connection | undefined,
  fleet: RegisteredClusters | undefined,
): Promise<AppOptions> {
  const { SLUICE_QUEUE_URL: url, SLUICE_TOKEN: token, SLUICE_CLUSTER: defaultName } = settings;
  const own = connection && clusterOn(connection, reconcilers);
  const host = { own, defaultName, fleet, log, metrics };
  const queue = url
    ? new (await import("../../shared/queues/sqs/sqs-queue.ts")).SqsQueue(url)
    : fleet && oneOffQueue(host);
  return { ...host, queue, token, runsBatches: true };
}

/**
 * A fleet without SQS has its queues in its watchers, which the functions cannot reach. So a resync runs here, and sets no
 * timer and no retry after a failure: the watchers have those. If it overlaps their reconcile of a key, one meets a conflict.
 */
function oneOffQueue(host: BatchHost): Queue {
  const queue = new MemoryQueue(async (batch, signal = new AbortController().signal) => {
    const receipts = await runBatch(batch, host, signal);
    return receipts.map((one) =>
      ["conflict", "interrupted"].includes(one.outcome) ? one : { ...one, next: undefined },
    );
  }, host.log);
  queue.start();
  return queue;
}
