import { DeleteMessageBatchCommand, ReceiveMessageCommand, SQSClient } from "@aws-sdk/client-sqs";

/** Each queue has its own dead-letter queue, since SQS requires both to be FIFO or both to be standard. */
export type QueueUrls = Record<"main" | "delay" | "mainDead" | "delayDead", string>;

/** The other three queues are named after the main one. */
export function queueUrls(main: string): QueueUrls {
  const stem = main.replace(/\.fifo$/, "");
  return { main, delay: `${stem}-delay`, mainDead: `${stem}-dead.fifo`, delayDead: `${stem}-delay-dead` };
}

/** A process that stops lets its polls finish, so they are short. */
export const LONG_POLL_SECONDS = 4;
const REQUEST_TIMEOUT_MS = (LONG_POLL_SECONDS + 5) * 1000;

/** For a send with all its retries. A Lambda function keeps six seconds for its last writes and sends. */
export const sendDeadline = (): { abortSignal: AbortSignal } => ({ abortSignal: AbortSignal.timeout(4000) });

export function sqsClient(queueUrl: string): SQSClient {
  const { origin, hostname } = new URL(queueUrl);
  return new SQSClient({
    endpoint: origin,
    region: /(?:^|\.)sqs(?:-fips)?\.([a-z0-9-]+)\.(?:vpce\.)?(?:amazonaws\.com|api\.aws)/.exec(hostname)?.[1],
    // The SDK has no timeouts by default.
    requestHandler: { connectionTimeout: 3000, requestTimeout: REQUEST_TIMEOUT_MS, throwOnRequestTimeout: true },
  });
}

export type SqsRecord = { id: string; body: string; group?: string };
export type Received = SqsRecord & { receiptHandle: string };

export async function receive(
  client: SQSClient,
  QueueUrl: string,
  options: { waitSeconds: number; hideSeconds: number },
): Promise<Received[]> {
  const command = new ReceiveMessageCommand({
    QueueUrl,
    MaxNumberOfMessages: 10,
    WaitTimeSeconds: options.waitSeconds,
    VisibilityTimeout: options.hideSeconds,
    MessageSystemAttributeNames: ["MessageGroupId"],
  });
  const { Messages = [] } = await client.send(command);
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
  const { Failed = [] } = await client.send(new DeleteMessageBatchCommand({ QueueUrl, Entries }), sendDeadline());
  if (Failed.length > 0) throw new Error(`${QueueUrl} did not delete ${Failed.length} messages: ${Failed[0]?.Code}`);
}
