import { randomUUID } from "node:crypto";
import { SendMessageCommand, type SQSClient } from "@aws-sdk/client-sqs";
import * as z from "zod";
import { sha256 } from "../../util/hash.ts";
import { groupOfMessage, type Message, messageSchema, type Queue } from "../queue.ts";
import { BatchSender } from "./batch-sender.ts";
import { type QueueUrls, queueUrls, sqsClient } from "./client.ts";

const LONGEST_DELAY_SECONDS = 900;
const COARSEST_SLOT_SECONDS = 32;

/** A message in the delay queue. */
export const timerSchema = messageSchema.loose().extend({ notBefore: z.iso.datetime() });
export type Timer = z.infer<typeof timerSchema>;

/** A FIFO queue with one group for each key, and a standard queue in which retries and timers wait. */
export class SqsQueue implements Queue {
  readonly urls: QueueUrls;
  readonly #main: BatchSender;
  readonly #delay: BatchSender;

  constructor(
    url: string,
    readonly client: SQSClient = sqsClient(url),
  ) {
    this.urls = queueUrls(url);
    this.#main = new BatchSender(client, this.urls.main);
    this.#delay = new BatchSender(client, this.urls.delay);
  }

  send(message: Message, notBefore?: Date): Promise<void> {
    const now = Date.now();
    if (notBefore && notBefore.getTime() > now)
      return this.relay({ ...message, notBefore: slotOf(notBefore, now).toISOString() });
    // SQS drops a repeated id for five minutes, even after the first message is gone. So every change has its own.
    return this.#enqueue(message, randomUUID());
  }

  /** Queues a timer that is due, and lets any other wait again, for the longest that SQS allows. */
  relay(timer: Timer): Promise<void> {
    const { notBefore, ...message } = timer;
    const seconds = Math.ceil((Date.parse(notBefore) - Date.now()) / 1000);
    if (seconds <= 0) return this.#enqueue(message, sha256(`${groupOfMessage(message)} ${notBefore}`));
    return this.#delay.send({
      MessageBody: JSON.stringify(timer),
      DelaySeconds: Math.min(seconds, LONGEST_DELAY_SECONDS),
    });
  }

  /** At once, where a failed receive would hold up the message's key until SQS gave up on it. */
  async deadLetter(source: "main" | "delay", MessageBody: string): Promise<void> {
    const ownGroup = { MessageGroupId: randomUUID(), MessageDeduplicationId: randomUUID() };
    const target =
      source === "main" ? { QueueUrl: this.urls.mainDead, ...ownGroup } : { QueueUrl: this.urls.delayDead };
    await this.client.send(new SendMessageCommand({ ...target, MessageBody }));
  }

  #enqueue(message: Message, MessageDeduplicationId: string): Promise<void> {
    // Hashed, since a key can be longer than a group id.
    return this.#main.send({
      MessageBody: JSON.stringify(message),
      MessageGroupId: sha256(groupOfMessage(message)),
      MessageDeduplicationId,
    });
  }
}

/**
 * Every change to a key that keeps setting timers would start one more endless chain of them. Rounded up to a grid,
 * timers meet in one slot, where they share a dedup id. A slot is always in the future, so its id is never used again.
 */
function slotOf(notBefore: Date, now: number): Date {
  const seconds = (notBefore.getTime() - now) / 1000;
  const gridMs = Math.min(2 ** Math.max(0, Math.floor(Math.log2(seconds))), COARSEST_SLOT_SECONDS) * 1000;
  return new Date(Math.ceil(notBefore.getTime() / gridMs) * gridMs);
}
