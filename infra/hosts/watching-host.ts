// The host behind `sluice run` and `sluice watch`: the watcher, a queue, and the queue's consumer.
import type { AppOptions } from "../../functions/app.ts";
import type { Reconciler } from "../../shared/engine/reconciler.ts";
import { ApiClient } from "../../shared/kube/api-client.ts";
import { Cache } from "../../shared/kube/cache.ts";
import { CachingClient, type WatchedVersions } from "../../shared/kube/caching-client.ts";
import type { Connection } from "../../shared/kube/connection.ts";
import { type Deliver, deliverThrough } from "../../shared/queues/batch.ts";
import { MemoryQueue } from "../../shared/queues/memory-queue.ts";
import type { Consumer, Queue } from "../../shared/queues/queue.ts";
import type { Log } from "../../shared/runtime/log.ts";
import { recordReconcile } from "../../shared/runtime/metrics.ts";
import type { Settings } from "../../shared/runtime/settings.ts";
import { Watcher } from "../watcher/watcher.ts";
import { Leadership } from "./lease.ts";
import type { PrometheusMetrics } from "./prometheus.ts";

/** Longer than a reconcile's deadline, so a call to the functions that takes this long has been lost. */
const FUNCTIONS_TIMEOUT_MS = 40_000;

interface Host extends Consumer {
  appOptions: AppOptions;
}

export interface HostOptions {
  connection: Connection;
  reconcilers: Reconciler[];
  settings: Settings;
  log: Log;
  metrics: PrometheusMetrics;
}

/** Where the functions run. With `lambda`, this process only sends messages to SQS. */
export type FunctionsAt = "here" | "lambda" | URL;

type Queueing = { queue: Queue; consumer?: Consumer; leadership?: Leadership };

export async function watchingHost(options: HostOptions, functionsAt: FunctionsAt): Promise<Host> {
  const { connection, reconcilers, settings, log, metrics } = options;
  const token = settings.SLUICE_TOKEN;
  let watcher: Watcher | undefined;
  // With SQS the view comes from the API server, since a message may be about a change that this watcher has not seen.
  const versionsOf: WatchedVersions = (kind) => watcher?.versionsOf(kind);
  const watched = settings.SLUICE_QUEUE_URL ? undefined : versionsOf;
  const cache = new Cache();
  const client = new CachingClient(new ApiClient(connection), cache, watched, watched !== undefined);
  const deliver: Deliver = async (batch, signal = new AbortController().signal) => {
    // This is all that `POST /batch` does. Within one process, a request would only cost time and memory.
    if (!(functionsAt instanceof URL))
      return (await import("../../functions/batch.ts")).runBatch(batch, appOptions, signal);
    const receipts = await deliverThrough((path, init) => postTo(functionsAt, path, init), token)(batch, signal);
    for (const receipt of receipts) recordReconcile(metrics, receipt);
    return receipts;
  };
  const consume = functionsAt === "lambda" ? undefined : deliver;
  const { queue, consumer, leadership } = await queueingFor(options, client, cache, consume);

  const cluster = settings.SLUICE_CLUSTER;
  const appOptions: AppOptions = {
    own: { reconcilers, client, cache },
    defaultName: cluster,
    log,
    metrics,
    queue,
    token,
    runsBatches: functionsAt === "here",
    // A standby counts as ready. Otherwise a rolling update would never stop the old pod, which holds the Lease.
    isReady: () => Boolean(watcher?.isReady()) && (leadership?.decided ?? true),
    standby: () => leadership?.standby(),
  };
  return {
    appOptions,
    start() {
      const resyncSeconds = settings.SLUICE_RESYNC_SECONDS;
      const sendsVersions = functionsAt !== "here" || !watched;
      watcher = new Watcher({
        ...options,
        queue,
        cluster,
        resyncSeconds,
        sendsVersions,
        onResync: () => cache.clear(),
      });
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
  client: CachingClient,
  cache: Cache,
  deliver: Deliver | undefined,
): Promise<Queueing> {
  if (settings.SLUICE_QUEUE_URL) {
    // Imported on demand, so that a host without SQS does not pay for the AWS SDK's memory.
    const { SqsQueue } = await import("../../shared/queues/sqs/sqs-queue.ts");
    const { SqsPump } = await import("../../shared/queues/sqs/pump.ts");
    const queue = new SqsQueue(settings.SLUICE_QUEUE_URL);
    return { queue, consumer: deliver && new SqsPump(queue, deliver, log) };
  }
  if (!deliver) throw new Error("nowhere to send changes: set SLUICE_QUEUE_URL, or pass --functions-url");
  // A standby watches and fills its queue too, so every key is already waiting when it becomes the leader.
  const queue = new MemoryQueue(deliver, log);
  const work: Consumer = {
    start() {
      // The previous leader may have acted on changes that this watcher has not seen yet.
      cache.clear();
      queue.start();
    },
    stop: () => queue.stop(),
  };
  const leadership = new Leadership(client, settings.POD_NAMESPACE ?? settings.OPERATOR_NAMESPACE, work, log);
  return { queue, consumer: leadership, leadership };
}

/** The whole reply is read here, so that the timeout also covers one that stalls midway. */
async function postTo(base: URL, path: string, init: RequestInit): Promise<Response> {
  const call = new AbortController();
  const timer = setTimeout(() => call.abort(new Error(`no answer from ${base.origin}`)), FUNCTIONS_TIMEOUT_MS);
  init.signal?.addEventListener("abort", () => call.abort());
  const url = base.href.replace(/\/$/, "") + path;
  try {
    const response = await fetch(url, { ...init, signal: call.signal });
    return new Response(await response.text(), { status: response.status });
  } finally {
    clearTimeout(timer);
  }
}
