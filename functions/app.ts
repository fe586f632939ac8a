import { Hono } from "hono";
import { bearerAuth } from "hono/bearer-auth";
import { HTTPException } from "hono/http-exception";
import { UnknownCluster } from "../shared/fleet/clusters.ts";
import { BATCH_PATH, batchSchema, LARGEST_BODY_BYTES } from "../shared/queues/batch.ts";
import { limitBody, parseBody } from "../shared/runtime/http.ts";
import type { Log } from "../shared/runtime/log.ts";
import type { Metrics } from "../shared/runtime/metrics.ts";
import { messageOf } from "../shared/util/errors.ts";
import { type BatchHost, runBatch } from "./batch.ts";
import { type ResyncHost, resync, resyncRequest } from "./resync/index.ts";

export interface AppOptions {
  /** For `POST /batch`. A host in which the functions do not run has none. */
  batches?: BatchHost;
  /** For `POST /resync`. A host without a queue has none. */
  resyncs?: ResyncHost;
  token: string | undefined;
  log: Log;
  metrics?: Metrics & { exposition?(): Promise<{ text: string; type: string }> };
  /** For `/readyz`. Without it, the host is always ready. */
  isReady?(): boolean;
  /** The reason that this host is on standby, if it is. It then answers 503 to whatever would start work. */
  standby?(): string | undefined;
}

/** The one way into the functions, on every host. */
export function createApp({ batches, resyncs, token, log, metrics, isReady, standby }: AppOptions): Hono {
  const app = new Hono();

  app.get("/healthz", (context) => context.text("ok\n"));
  app.get("/readyz", (context) => (isReady?.() === false ? context.text("not ready\n", 503) : context.text("ok\n")));
  app.get("/metrics", async (context) => {
    if (!metrics?.exposition) return context.notFound();
    const { text, type } = await metrics.exposition();
    return context.body(text, 200, { "content-type": type });
  });

  // The routes below start work, so they need the token.
  if (token) app.use(bearerAuth({ token }));
  app.use(limitBody(LARGEST_BODY_BYTES));
  app.use(async (context, next) => {
    const error = standby?.();
    return error ? context.json({ error }, 503) : next();
  });

  app.post(BATCH_PATH, async (context) => {
    if (!batches) return context.json({ error: "the functions do not run here" }, 404);
    const batch = parseBody(batchSchema, await context.req.text());
    return context.json({ receipts: await runBatch(batch, { ...batches, log, metrics }, context.req.raw.signal) });
  });

  app.post("/resync", async (context) => {
    if (!resyncs) return context.json({ error: "there is no queue here: send this to the watcher" }, 404);
    const request = parseBody(resyncRequest(resyncs), (await context.req.text()).trim() || "{}");
    return context.json(await resync(request, resyncs), request.wait && resyncs.queue.sendAndWait ? 200 : 202);
  });

  app.onError((error, context) => {
    if (error instanceof HTTPException) return error.getResponse();
    if (error instanceof UnknownCluster) return context.json({ error: error.message }, 404);
    log.error({ path: context.req.path, error: messageOf(error) }, "request failed");
    return context.json({ error: messageOf(error) }, 500);
  });
  return app;
}
