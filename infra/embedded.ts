import type { Hono } from "hono";
import { createApp } from "../functions/app.ts";
import type { Reconciler } from "../shared/engine/reconciler.ts";
import type { Log } from "../shared/log.ts";
import { BATCH_PATH, type Batch, batchReplySchema } from "../shared/queues/batch.ts";
import { MemoryQueue } from "../shared/queues/memory-queue.ts";
import type { Message } from "../shared/queues/queue.ts";
import type { Settings } from "../shared/settings.ts";
import type { Connection } from "../shared/stores/connection.ts";
import { LiveStore } from "../shared/stores/live-store.ts";
import { Watcher } from "./watcher/watcher.ts";

export interface EmbeddedHost {
  app: Hono;
  /** Nothing is read or written until this is called. */
  start(): void;
  /** Resolves once the writes in flight have ended. */
  stop(): Promise<void>;
}

/** Watcher, queue and functions in one process. The queue reaches the functions by the same route as on any other host. */
export function embeddedHost(
  connection: Connection,
  reconcilers: Reconciler[],
  settings: Settings,
  log: Log,
): EmbeddedHost {
  let watcher: Watcher | undefined;
  const token = settings.SLUICE_TOKEN;
  const queue = new MemoryQueue(deliver, log);
  const isReady = (): boolean => watcher?.isReady() ?? false;
  const app = createApp({ reconcilers, store: new LiveStore(connection), queue, log, token, isReady });

  async function deliver(message: Message, signal: AbortSignal): Promise<void> {
    const batch: Batch = { messages: [{ id: "0", body: JSON.stringify(message) }] };
    const headers = token ? { authorization: `Bearer ${token}` } : undefined;
    const response = await app.request(BATCH_PATH, { method: "POST", headers, body: JSON.stringify(batch), signal });
    if (!response.ok) throw new Error(`the functions answered ${response.status}: ${await response.text()}`);
    for (const { next } of batchReplySchema.parse(await response.json()).receipts) {
      if (next) await queue.send(next.message, new Date(next.notBefore));
    }
  }

  return {
    app,
    start() {
      watcher = new Watcher({ connection, reconcilers, queue, log, resyncSeconds: settings.SLUICE_RESYNC_SECONDS });
    },
    async stop() {
      watcher?.stop();
      watcher = undefined;
      await queue.stop();
    },
  };
}
