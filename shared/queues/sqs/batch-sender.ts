import { SendMessageBatchCommand, type SendMessageBatchRequestEntry, type SQSClient } from "@aws-sdk/client-sqs";
import { sendDeadline } from "./client.ts";

const LARGEST_BATCH = 10;

type Entry = Omit<SendMessageBatchRequestEntry, "Id">;

type Pending = { entry: Entry; resolve(): void; reject(error: unknown): void };

/** Batches the sends of one tick. Each is settled by its own result, since SQS answers 200 even if some failed. */
export class BatchSender {
  readonly #pending: Pending[] = [];

  constructor(
    private readonly client: SQSClient,
    private readonly queueUrl: string,
  ) {}

  send(entry: Entry): Promise<void> {
    if (this.#pending.length === 0) setImmediate(() => this.#flush());
    return new Promise((resolve, reject) => this.#pending.push({ entry, resolve, reject }));
  }

  #flush(): void {
    while (this.#pending.length > 0) void this.#sendBatch(this.#pending.splice(0, LARGEST_BATCH));
  }

  async #sendBatch(batch: Pending[]): Promise<void> {
    try {
      const Entries = batch.map(({ entry }, index) => ({ ...entry, Id: `${index}` }));
      const command = new SendMessageBatchCommand({ QueueUrl: this.queueUrl, Entries });
      const { Successful, Failed } = await this.client.send(command, sendDeadline());
      for (const [index, { resolve, reject }] of batch.entries()) {
        const failure = Failed?.find(({ Id }) => Id === `${index}`);
        const reason = failure?.Message ?? failure?.Code ?? "no result";
        if (Successful?.some(({ Id }) => Id === `${index}`)) resolve();
        else reject(new Error(`${this.queueUrl} did not take the message: ${reason}`));
      }
    } catch (error) {
      for (const { reject } of batch) reject(error);
    }
  }
}
