import { DeleteMessageBatchCommand, ReceiveMessageCommand, type SQSClient } from "@aws-sdk/client-sqs";
import type { SqsRecord } from "./records.ts";

export type Received = SqsRecord & { receiptHandle: string };

export async function receive(
  client: SQSClient,
  QueueUrl: string,
  options: { waitSeconds: number; hideSeconds: number; signal?: AbortSignal },
): Promise<Received[]> {
  const command = new ReceiveMessageCommand({
    QueueUrl,
    MaxNumberOfMessages: 10,
    WaitTimeSeconds: options.waitSeconds,
    VisibilityTimeout: options.hideSeconds,
    MessageSystemAttributeNames: ["MessageGroupId"],
  });
  const { Messages = [] } = await client.send(command, { abortSignal: options.signal });
  return Messages.map(({ MessageId = "", Body = "", ReceiptHandle = "", Attributes }) => ({
    id: MessageId,
    body: Body,
    group: Attributes?.MessageGroupId,
    receiptHandle: ReceiptHandle,
  }));
}

/** Deletes up to ten messages. One that cannot be deleted is delivered again, which is harmless. */
export async function acknowledge(client: SQSClient, QueueUrl: string, records: Received[]): Promise<void> {
  if (records.length === 0) return;
  const Entries = records.map(({ receiptHandle }, index) => ({ Id: `${index}`, ReceiptHandle: receiptHandle }));
  const { Failed = [] } = await client.send(new DeleteMessageBatchCommand({ QueueUrl, Entries }));
  if (Failed.length > 0) throw new Error(`${QueueUrl} did not delete ${Failed.length} messages: ${Failed[0]?.Code}`);
}
