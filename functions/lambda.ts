// The Lambda handlers of serverless.yml.
import type { Hono } from "hono";
import { handle, type LambdaContext, type LambdaEvent } from "hono/aws-lambda";
import pino from "pino";
import * as z from "zod";
import { TimeShare } from "../shared/fleet/time-share.ts";
import { deliverThrough } from "../shared/queues/batch.ts";
import { poolOf } from "../shared/queues/queue.ts";
import { acknowledge, type Received, type SqsRecord } from "../shared/queues/sqs/client.ts";
import { forwardRecords, messageIn, relayRecords, settleRecords } from "../shared/queues/sqs/records.ts";
import { SqsQueue } from "../shared/queues/sqs/sqs-queue.ts";
import { createLog } from "../shared/runtime/log.ts";
import { embeddedMetrics } from "../shared/runtime/metrics.ts";
import { readSettings, requiredQueueUrl } from "../shared/runtime/settings.ts";
import { groupBy } from "../shared/util/collections.ts";
import { messageOf } from "../shared/util/errors.ts";
import { createApp } from "./app.ts";
import { createLambdaFleet } from "./fleet.ts";
import { createReconcilers } from "./index.ts";

/** Time at the end of an invocation for writes in flight, and for queueing retries and timers. */
const RESERVE_MS = 6000;

const settings = readSettings(process.env);
// A bad SLUICE_FUNCTIONS fails every handler at once.
createReconcilers(settings);
// Lambda freezes the process as soon as a handler returns, and may never thaw it. So each line is written at once.
const output = pino.destination({ sync: true });
const log = createLog(settings.SLUICE_LOG_LEVEL, output);
const queue = new SqsQueue(requiredQueueUrl(settings), undefined, settings.SLUICE_METRICS_QUEUE_URL);

const attributes = z.object({ MessageGroupId: z.string().optional() }).optional();
const sqsRecord = z.object({
  messageId: z.string(),
  body: z.string(),
  receiptHandle: z.string().default(""),
  attributes,
});
const sqsEvent = z.object({ Records: z.array(sqsRecord) });

type SqsReply = { batchItemFailures: { itemIdentifier: string }[] };

let batchApp: Hono | undefined;
let resyncApp: Hono | undefined;

/** Called on first use, since `relay` has no settings for a cluster. No token is needed: IAM checks callers. */
function createLambdaApp(route: "batch" | "resync"): Hono {
  const metrics = embeddedMetrics((line) => output.write(line));
  const fleet = createLambdaFleet(settings, log);
  const clusters = { defaultName: settings.SLUICE_CLUSTER, fleet, share: new TimeShare(), checksSignatures: true };
  const routes = route === "batch" ? { batches: clusters } : { resyncs: { ...clusters, queue } };
  return createApp({ ...routes, log, metrics, token: undefined });
}

function recordsOf(event: unknown): Received[] {
  const { Records } = sqsEvent.parse(event);
  return Records.map(({ messageId: id, attributes, ...record }) => ({
    ...record,
    id,
    group: attributes?.MessageGroupId,
  }));
}

function replyFor(failed: SqsRecord[]): SqsReply {
  return { batchItemFailures: failed.map(({ id }) => ({ itemIdentifier: id })) };
}

/** Bypasses Hono's Lambda adapter, which answers an SQS event with a 404 that Lambda takes for success. */
async function runRecords(records: SqsRecord[], context: LambdaContext): Promise<SqsRecord[]> {
  const deadline = new Date(Date.now() + context.getRemainingTimeInMillis() - RESERVE_MS).toISOString();
  batchApp ??= createLambdaApp("batch");
  const deliver = deliverThrough(batchApp.request, undefined);
  return settleRecords(
    records,
    await deliver({ messages: records.map(({ id, body }) => ({ id, body })), deadline }),
    queue,
    log,
  );
}

/**
 * Lambda deletes a batch's messages, and so unlocks their keys, only when the handler returns. A cluster that is done
 * before the others has its messages deleted here, so that its next change does not wait for a slower cluster.
 */
async function runClusters(records: Received[], context: LambdaContext): Promise<SqsRecord[]> {
  const clusters = [...groupBy(records, (record) => messageIn(record)?.cluster).values()];
  let running = clusters.length;
  const runs = clusters.map(async (ofCluster) => {
    const failed = await runRecords(ofCluster, context);
    const handled = ofCluster.filter((record) => !failed.includes(record));
    if (--running === 0) return failed;
    await acknowledge(queue.client, queue.urls.main, handled).catch((error) =>
      log.warn({ error: messageOf(error) }, "messages left to Lambda to delete"),
    );
    return failed;
  });
  return (await Promise.all(runs)).flat();
}

/** The watcher sends everything to the main queue. What may wait for a metrics server is passed on to its own. */
export async function reconcile(event: unknown, context: LambdaContext): Promise<SqsReply> {
  const records = recordsOf(event);
  const slow = records.filter((record) => settings.SLUICE_METRICS_QUEUE_URL && poolOf(messageIn(record)) === "metrics");
  const others = records.filter((record) => !slow.includes(record));
  return replyFor((await Promise.all([forwardRecords(slow, queue, log), runClusters(others, context)])).flat());
}

export async function metrics(event: unknown, context: LambdaContext): Promise<SqsReply> {
  return replyFor(await runRecords(recordsOf(event), context));
}

export async function relay(event: unknown): Promise<SqsReply> {
  return replyFor(await relayRecords(recordsOf(event), queue, log));
}

export async function resync(event: LambdaEvent, context: LambdaContext): Promise<unknown> {
  resyncApp ??= createLambdaApp("resync");
  return handle(resyncApp)(event, context);
}
