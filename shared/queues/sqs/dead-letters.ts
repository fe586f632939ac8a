import { ChangeMessageVisibilityCommand, GetQueueAttributesCommand } from "@aws-sdk/client-sqs";
import { acknowledge, type Received, receive } from "./client.ts";
import type { SqsQueue } from "./sqs-queue.ts";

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
      for (let found = true; found; ) {
        const records = await receive(client, QueueUrl, { waitSeconds: 1, hideSeconds: 120 });
        const fresh = records.filter(({ id }) => !kept.has(id));
        found = fresh.length > 0;
        for (const record of records) kept.set(record.id, record);
        for (const record of fresh) {
          if (!(await visit({ queueUrl: QueueUrl, id: record.id, body: record.body }))) continue;
          await acknowledge(client, QueueUrl, [record]);
          kept.delete(record.id);
        }
      }
      const count = new GetQueueAttributesCommand({ QueueUrl, AttributeNames: ["ApproximateNumberOfMessages"] });
      const { Attributes } = await client.send(count);
      if (kept.size > 0) unseen += Number(Attributes?.ApproximateNumberOfMessages ?? 0);
    } finally {
      for (const { receiptHandle: ReceiptHandle } of kept.values()) {
        await client.send(new ChangeMessageVisibilityCommand({ QueueUrl, ReceiptHandle, VisibilityTimeout: 0 }));
      }
    }
  }
  return unseen;
}
