// The three Lambda handlers of serverless.yml.
import type { Hono } from "hono";
import { handle, type LambdaContext, type LambdaEvent } from "hono/aws-lambda";
import * as z from "zod";
import { remoteKubeconfig } from "../shared/aws/remote-kubeconfig.ts";
import { ApiClient } from "../shared/kube/api-client.ts";
import { Cache } from "../shared/kube/cache.ts";
import { CachingClient } from "../shared/kube/caching-client.ts";
import { Connection } from "../shared/kube/connection.ts";
import { deliverThrough } from "../shared/queues/batch.ts";
import { relayRecords, type SqsRecord, settleRecords } from "../shared/queues/sqs/records.ts";
import { SqsQueue } from "../shared/queues/sqs/sqs-queue.ts";
import { createLog } from "../shared/runtime/log.ts";
import { embeddedMetrics } from "../shared/runtime/metrics.ts";
import { readSettings, requiredQueueUrl } from "../shared/runtime/settings.ts";
import { createApp } from "./app.ts";
import { createReconcilers } from "./index.ts";

/** Kept back from the passes, for writes in flight and for queueing what comes next. */
const RESERVE_MS = 6000;

const settings = readSettings(process.env);
const reconcilers = createReconcilers(settings);
const log = createLog(settings.SLUICE_LOG_LEVEL);
const queue = new SqsQueue(requiredQueueUrl(settings));

const sqsEvent = z.object({
  Records: z.array(
    z.object({
      messageId: z.string(),
      body: z.string(),
      attributes: z.object({ MessageGroupId: z.string().optional() }).optional(),
    }),
  ),
});

interface SqsReply {
  batchItemFailures: { itemIdentifier: string }[];
}

let batchApp: Hono | undefined;
let resyncApp: Hono | undefined;

/** Made on first use, since `relay` has no access to the cluster. IAM stands in for the token. */
function createLambdaApp(routes: { queue?: SqsQueue; runsBatches: boolean }): Hono {
  const cache = new Cache();
  const client = new CachingClient(new ApiClient(new Connection(remoteKubeconfig(settings))), cache);
  return createApp({
    ...routes,
    reconcilers,
    client,
    cache,
    log,
    metrics: embeddedMetrics((line) => process.stdout.write(line)),
    token: undefined,
    isReady: () => true,
  });
}

function recordsOf(event: unknown): SqsRecord[] {
  return sqsEvent
    .parse(event)
    .Records.map(({ messageId, body, attributes }) => ({ id: messageId, body, group: attributes?.MessageGroupId }));
}

function replyFor(failed: SqsRecord[]): SqsReply {
  return { batchItemFailures: failed.map(({ id }) => ({ itemIdentifier: id })) };
}

/** Not through Hono's adapter: that answers an SQS event with a 404, which Lambda takes for success. */
export async function reconcile(event: unknown, context: LambdaContext): Promise<SqsReply> {
  const records = recordsOf(event);
  const deadline = new Date(Date.now() + context.getRemainingTimeInMillis() - RESERVE_MS).toISOString();
  batchApp ??= createLambdaApp({ runsBatches: true });
  const deliver = deliverThrough(batchApp.request, undefined);
  return replyFor(await settleRecords(records, await deliver({ messages: records, deadline }), queue, log));
}

export async function relay(event: unknown): Promise<SqsReply> {
  return replyFor(await relayRecords(recordsOf(event), queue, log));
}

export async function resync(event: LambdaEvent, context: LambdaContext): Promise<unknown> {
  resyncApp ??= createLambdaApp({ queue, runsBatches: false });
  return handle(resyncApp)(event, context);
}
