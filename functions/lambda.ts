// The Lambda handlers of serverless.yml.
import type { Hono } from "hono";
import { handle, type LambdaContext, type LambdaEvent } from "hono/aws-lambda";
import pino from "pino";
import * as z from "zod";
import { remoteKubeconfig } from "../shared/aws/remote-kubeconfig.ts";
import { ApiClient } from "../shared/kube/api-client.ts";
import { Cache } from "../shared/kube/cache.ts";
import { CachingClient } from "../shared/kube/caching-client.ts";
import { Connection } from "../shared/kube/connection.ts";
import { deliverThrough } from "../shared/queues/batch.ts";
import { laneOf } from "../shared/queues/queue.ts";
import type { SqsRecord } from "../shared/queues/sqs/client.ts";
import { forwardRecords, messageIn, relayRecords, settleRecords } from "../shared/queues/sqs/records.ts";
import { SqsQueue } from "../shared/queues/sqs/sqs-queue.ts";
import { createLog } from "../shared/runtime/log.ts";
import { embeddedMetrics } from "../shared/runtime/metrics.ts";
import { readSettings, requiredQueueUrl } from "../shared/runtime/settings.ts";
import { createApp } from "./app.ts";
import { createReconcilers } from "./index.ts";

/** Time at the end of an invocation for writes in flight, and for queueing retries and timers. */
const RESERVE_MS = 6000;

const settings = readSettings(process.env);
// `relay` does not use these. They are built at start so that a bad SLUICE_FUNCTIONS fails every handler at once.
const reconcilers = createReconcilers(settings);
// Lambda freezes the process as soon as a handler returns, and may never thaw it. So each line is written at once.
const output = pino.destination({ sync: true });
const log = createLog(settings.SLUICE_LOG_LEVEL, output);
const queue = new SqsQueue(requiredQueueUrl(settings), undefined, settings.SLUICE_METRICS_QUEUE_URL);

const attributes = z.object({ MessageGroupId: z.string().optional() }).optional();
const sqsEvent = z.object({ Records: z.array(z.object({ messageId: z.string(), body: z.string(), attributes })) });

type SqsReply = { batchItemFailures: { itemIdentifier: string }[] };

let batchApp: Hono | undefined;
let resyncApp: Hono | undefined;

/** Called on first use, since `relay` has no credentials for the cluster. No token is needed: IAM checks callers. */
function createLambdaApp(routes: { queue?: SqsQueue; runsBatches: boolean }): Hono {
  const cache = new Cache();
  const client = new CachingClient(new ApiClient(new Connection(remoteKubeconfig(settings, log))), cache);
  const metrics = embeddedMetrics((line) => output.write(line));
  return createApp({ ...routes, reconcilers, client, cache, log, metrics, token: undefined });
}

function recordsOf(event: unknown): SqsRecord[] {
  const { Records } = sqsEvent.parse(event);
  return Records.map(({ messageId: id, body, attributes }) => ({ id, body, group: attributes?.MessageGroupId }));
}

function replyFor(failed: SqsRecord[]): SqsReply {
  return { batchItemFailures: failed.map(({ id }) => ({ itemIdentifier: id })) };
}

/** Bypasses Hono's Lambda adapter, which answers an SQS event with a 404 that Lambda takes for success. */
async function runRecords(records: SqsRecord[], context: LambdaContext): Promise<SqsRecord[]> {
  const deadline = new Date(Date.now() + context.getRemainingTimeInMillis() - RESERVE_MS).toISOString();
  batchApp ??= createLambdaApp({ runsBatches: true });
  const deliver = deliverThrough(batchApp.request, undefined);
  return settleRecords(records, await deliver({ messages: records, deadline }), queue, log);
}

/** The watcher sends everything to the main queue. What may wait for a metrics server is passed on to its own. */
export async function reconcile(event: unknown, context: LambdaContext): Promise<SqsReply> {
  const records = recordsOf(event);
  const slow = records.filter((record) => settings.SLUICE_METRICS_QUEUE_URL && laneOf(messageIn(record)) === "metrics");
  const others = records.filter((record) => !slow.includes(record));
  return replyFor((await Promise.all([forwardRecords(slow, queue, log), runRecords(others, context)])).flat());
}

export async function metrics(event: unknown, context: LambdaContext): Promise<SqsReply> {
  return replyFor(await runRecords(recordsOf(event), context));
}

export async function relay(event: unknown): Promise<SqsReply> {
  return replyFor(await relayRecords(recordsOf(event), queue, log));
}

export async function resync(event: LambdaEvent, context: LambdaContext): Promise<unknown> {
  resyncApp ??= createLambdaApp({ queue, runsBatches: false });
  return handle(resyncApp)(event, context);
}
