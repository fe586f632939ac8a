import { ChangeMessageVisibilityCommand, GetQueueAttributesCommand, type SQSClient } from "@aws-sdk/client-sqs";
import { acknowledge, type Received, receive } from "./client.ts";
import type { SqsQueue } from "./sqs-queue.ts";

const MOST_EMPTY_POLLS = 5;

/**
 * Calls `visit` with each dead letter, and deletes those for which it returns true. Returns roughly how many were not
 * visited: a FIFO queue hides the messages that follow, in the same group, one that is not deleted.
 */
export async function visitDeadLetters(
  { client, urls }: SqsQueue,
  visit: (letter: { queueUrl: string; id: string; body: string }) => Promise<boolean>,
): Promise<number> {
  let unseen = 0;
  for (const QueueUrl of [urls.mainDead, urls.delayDead]) {
    const kept = new Map<string, Received>();
    try {
      // A poll can come back empty though the queue is not, so the queue's count decides when to stop.
      for (let emptyPolls = 0; ; ) {
        const records = await receive(client, QueueUrl, { waitSeconds: 1, hideSeconds: 120 });
        const fresh = records.filter(({ id }) => !kept.has(id));
        for (const record of records) kept.set(record.id, record);
        for (const record of fresh) {
          if (!(await visit({ queueUrl: QueueUrl, id: record.id, body: record.body }))) continue;
          await acknowledge(client, QueueUrl, [record]);
          kept.delete(record.id);
        }
        emptyPolls = fresh.length > 0 ? 0 : emptyPolls + 1;
        if (emptyPolls === 0) continue;
        const waiting = await visibleIn(client, QueueUrl);
        if (waiting > 0 && emptyPolls < MOST_EMPTY_POLLS) continue;
        unseen += waiting;
        break;
      }
    } finally {
      for (const { receiptHandle: ReceiptHandle } of kept.values()) {
        await client.send(new ChangeMessageVisibilityCommand({ QueueUrl, ReceiptHandle, VisibilityTimeout: 0 }));
      }
    }
  }
  return unseen;
}

async function visibleIn(client: SQSClient, QueueUrl: string): Promise<number> {
  const { Attributes } = await client.send(
    new GetQueueAttributesCommand({ QueueUrl, AttributeNames: ["ApproximateNumberOfMessages"] }),
  );
  return Number(Attributes?.ApproximateNumberOfMessages ?? 0);
}
