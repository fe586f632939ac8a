import { type Context, Hono } from "hono";
import { bearerAuth } from "hono/bearer-auth";
import { HTTPException } from "hono/http-exception";
import { UnknownCluster } from "../shared/fleet/clusters.ts";
import { BATCH_PATH, batchSchema, CLUSTER_HEADER, LARGEST_BODY_BYTES } from "../shared/queues/batch.ts";
import { clusterNameSchema } from "../shared/queues/message.ts";
import { limitBody, parseBody } from "../shared/runtime/http.ts";
import type { Log } from "../shared/runtime/log.ts";
import type { Metrics } from "../shared/runtime/metrics.ts";
import { messageOf } from "../shared/util/errors.ts";
import { sameSecret } from "../shared/util/hash.ts";
import { type BatchHost, runBatch } from "./batch.ts";
import { type ResyncHost, resync, resyncRequest } from "./resync/index.ts";

interface AppOptions {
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
  // A fleet's metrics name its clusters, and every watcher can reach this port.
  if (token && batches?.fleet) app.use("/metrics", bearerAuth({ token }));
  app.get("/metrics", async (context) => {
    if (!metrics?.exposition) return context.notFound();
    const { text, type } = await metrics.exposition();
    return context.body(text, 200, { "content-type": type });
  });

  // The routes below start work, so they need the token. A cluster's own token lets its watcher send that cluster's batches.
  const callers = new WeakMap<Context, string>();
  const verifyToken = async (given: string, context: Context): Promise<boolean> => {
    if (sameSecret(given, token ?? "")) return true;
    const name = clusterNameSchema.safeParse(context.req.header(CLUSTER_HEADER)).data;
    if (!name || context.req.path !== BATCH_PATH) return false;
    // A caller must not learn whether a cluster exists, so every failure looks alike.
    const own = await batches?.fleet?.use(name, async (cluster) => cluster.token).catch(() => undefined);
    callers.set(context, name);
    return own !== undefined && sameSecret(given, own);
  };
  if (token) app.use(bearerAuth({ verifyToken }));
  app.use(limitBody(LARGEST_BODY_BYTES));
  app.use(async (context, next) => {
    const error = standby?.();
    return error ? context.json({ error }, 503) : next();
  });

  app.post(BATCH_PATH, async (context) => {
    if (!batches) return context.json({ error: "the functions do not run here" }, 404);
    const batch = parseBody(batchSchema, await context.req.text());
    return context.json({
      receipts: await runBatch(batch, { ...batches, log, metrics }, context.req.raw.signal, callers.get(context)),
    });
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
