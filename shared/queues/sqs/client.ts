import { SQSClient } from "@aws-sdk/client-sqs";

/** Each queue has its own dead-letter queue, since SQS requires both to be FIFO or both to be standard. */
export interface QueueUrls {
  main: string;
  delay: string;
  mainDead: string;
  delayDead: string;
}

/** The other three queues are named after the main one. */
export function queueUrls(main: string): QueueUrls {
  const stem = main.replace(/\.fifo$/, "");
  return { main, delay: `${stem}-delay`, mainDead: `${stem}-dead.fifo`, delayDead: `${stem}-delay-dead` };
}

export const LONG_POLL_SECONDS = 20;

export function sqsClient(queueUrl: string): SQSClient {
  const { origin, hostname } = new URL(queueUrl);
  return new SQSClient({
    endpoint: origin,
    region: /(?:^|\.)sqs(?:-fips)?\.([a-z0-9-]+)\.(?:vpce\.)?(?:amazonaws\.com|api\.aws)/.exec(hostname)?.[1],
    // The SDK has no timeouts by default.
    requestHandler: {
      connectionTimeout: 3000,
      requestTimeout: (LONG_POLL_SECONDS + 5) * 1000,
      throwOnRequestTimeout: true,
    },
  });
}
