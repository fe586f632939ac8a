import { Hono } from "hono";
import { bearerAuth } from "hono/bearer-auth";
import { bodyLimit } from "hono/body-limit";
import { HTTPException } from "hono/http-exception";
import type * as z from "zod";
import { parseJsonAs } from "../shared/api/parse.ts";
import { UnknownCluster } from "../shared/fleet/clusters.ts";
import { BATCH_PATH, batchSchema, LARGEST_BODY_BYTES } from "../shared/queues/batch.ts";
import type { Queue } from "../shared/queues/queue.ts";
import { messageOf } from "../shared/util/errors.ts";
import { type BatchHost, runBatch } from "./batch.ts";
import { PLAIN_TEXT, PROBES, type Probes } from "./probes.ts";
import { resync, resyncRequest } from "./resync/index.ts";

export type AppOptions = BatchHost &
  Probes & {
    /** The queue to which `POST /resync` sends its messages. */
    queue?: Queue;
    token: string | undefined;
    /** False on a host without permission to write, which then refuses `POST /batch`. */
    runsBatches: boolean;
    /** The reason that this host is on standby, if it is. It then answers 503 to whatever would start work. */
    standby?(): string | undefined;
  };

/** The functions over HTTP, for Lambda, Knative and `sluice resync`. */
export function createApp(options: AppOptions): Hono {
  const app = new Hono();

  for (const [path, answer] of PROBES) {
    app.get(path, async (context) => {
      const { status, text, type = PLAIN_TEXT } = await answer(options);
      return context.body(text, status, { "content-type": type });
    });
  }

  // The routes below start work, so they need the token.
  if (options.token) app.use(bearerAuth({ token: options.token }));
  const tooLarge = { error: `the body is over the limit of ${LARGEST_BODY_BYTES} bytes` };
  app.use(bodyLimit({ maxSize: LARGEST_BODY_BYTES, onError: (context) => context.json(tooLarge, 413) }));

  app.use(async (context, next) => {
    const standby = options.standby?.();
    return standby ? context.json({ error: standby }, 503) : next();
  });

  app.post(BATCH_PATH, async (context) => {
    if (!options.runsBatches) return context.json({ error: "the functions do not run here" }, 404);
    const batch = parseBody(batchSchema, await context.req.text());
    return context.json({ receipts: await runBatch(batch, options, context.req.raw.signal) });
  });

  app.post("/resync", async (context) => {
    const { queue, own, fleet } = options;
    const schema = resyncRequest((fleet ?? own)?.reconcilers ?? []);
    const request = parseBody(schema, (await context.req.text()).trim() || "{}");
    if (!queue) return context.json({ error: "there is no queue here: send this to the watcher" }, 404);
    return context.json(await resync(request, options, queue), request.wait && queue.sendAndWait ? 200 : 202);
  });

  app.onError((error, context) => {
    if (error instanceof HTTPException) return error.getResponse();
    if (error instanceof UnknownCluster) return context.json({ error: error.message }, 404);
    options.log.error({ path: context.req.path, error: messageOf(error) }, "request failed");
    return context.json({ error: messageOf(error) }, 500);
  });
  return app;
}

function parseBody<Body>(schema: z.ZodType<Body>, text: string): Body {
  const parsed = parseJsonAs(schema, text);
  if (parsed.problem !== undefined) throw new HTTPException(400, { res: Response.json({ error: parsed.problem }) });
  return parsed.value;
}
