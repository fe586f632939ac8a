import { ChangeMessageVisibilityCommand, GetQueueAttributesCommand } from "@aws-sdk/client-sqs";
import { acknowledge, type Received, receive } from "./receiving.ts";
import type { SqsQueue } from "./sqs-queue.ts";

export interface DeadLetter {
  queueUrl: string;
  id: string;
  body: string;
}

/**
 * Shows each dead letter to `visit`, and deletes those for which it returns true. Returns about how many stayed out
 * of sight, since a FIFO queue shows nothing behind a message that is kept.
 */
export async function visitDeadLetters(
  { client, urls }: SqsQueue,
  visit: (letter: DeadLetter) => Promise<boolean>,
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
      const { Attributes } = await client.send(
        new GetQueueAttributesCommand({ QueueUrl, AttributeNames: ["ApproximateNumberOfMessages"] }),
      );
      if (kept.size > 0) unseen += Number(Attributes?.ApproximateNumberOfMessages ?? 0);
    } finally {
      for (const { receiptHandle } of kept.values()) {
        await client.send(
          new ChangeMessageVisibilityCommand({ QueueUrl, ReceiptHandle: receiptHandle, VisibilityTimeout: 0 }),
        );
      }
    }
  }
  return unseen;
}
