import { randomUUID } from "node:crypto";
import { SendMessageCommand, type SQSClient } from "@aws-sdk/client-sqs";
import * as z from "zod";
import { sha256 } from "../../util/hash.ts";
import { groupOfMessage, type Message, messageSchema } from "../message.ts";
import { type Pool, poolOf, type Queue } from "../queue.ts";
import { BatchSender } from "./batch-sender.ts";
import { type QueueUrls, queueUrls, sendDeadline, sqsClient } from "./client.ts";

const LONGEST_DELAY_SECONDS = 900;
const COARSEST_SLOT_SECONDS = 32;
/** How many message groups each function has in a named cluster. */
const GROUPS: Record<Pool, number> = { main: 4, metrics: 32 };

/** A message in the delay queue. */
export const timerSchema = messageSchema.loose().extend({ notBefore: z.iso.datetime() });
type Timer = z.infer<typeof timerSchema>;

/** A FIFO queue with one group for each key, and a standard queue in which retries and timers wait. */
export class SqsQueue implements Queue {
  readonly urls: QueueUrls;
  readonly #senders: Record<Pool, BatchSender>;
  readonly #delay: BatchSender;

  /** Only the Lambda functions have a `metricsUrl`, since an invocation lasts as long as the slowest key of its batch. */
  constructor(
    url: string,
    readonly client: SQSClient = sqsClient(url),
    metricsUrl?: string,
  ) {
    this.urls = queueUrls(url);
    const main = new BatchSender(client, this.urls.main);
    this.#senders = { main, metrics: metricsUrl ? new BatchSender(client, metricsUrl) : main };
    this.#delay = new BatchSender(client, this.urls.delay);
  }

  send(message: Message, notBefore?: Date): Promise<void> {
    const now = Date.now();
    if (notBefore && notBefore.getTime() > now)
      return this.relay({ ...message, notBefore: slotOf(notBefore, now).toISOString() });
    // Each change gets a new dedup id: SQS drops a repeated one for five minutes, even if the first message is gone.
    return this.#enqueue(message, randomUUID());
  }

  /** Moves a timer that is due to the main queue. Any other goes back to the delay queue, for 15 minutes at most. */
  relay(timer: Timer): Promise<void> {
    const { notBefore, ...message } = timer;
    const seconds = Math.ceil((Date.parse(notBefore) - Date.now()) / 1000);
    if (seconds <= 0) return this.#enqueue(message, secretId(`${groupOfMessage(message)} ${notBefore}`, message));
    const DelaySeconds = Math.min(seconds, LONGEST_DELAY_SECONDS);
    return this.#delay.send({ MessageBody: JSON.stringify(timer), DelaySeconds });
  }

  /** Sends straight to the dead-letter queue. SQS's own redrive would block the message's key for five receives. */
  async deadLetter(source: "main" | "delay", MessageBody: string): Promise<void> {
    const ownGroup = { MessageGroupId: randomUUID(), MessageDeduplicationId: randomUUID() };
    const target =
      source === "main" ? { QueueUrl: this.urls.mainDead, ...ownGroup } : { QueueUrl: this.urls.delayDead };
    await this.client.send(new SendMessageCommand({ ...target, MessageBody }), sendDeadline());
  }

  #enqueue(message: Message, MessageDeduplicationId: string): Promise<void> {
    return this.#senders[poolOf(message)].send({
      MessageBody: JSON.stringify(message),
      MessageGroupId: groupIdOf(message),
      MessageDeduplicationId,
    });
  }
}

/**
 * A hash, since a key can be longer than SQS allows. SQS hands a group to one consumer at a time, so the keys of a named
 * cluster share a few groups: however many it has, it cannot occupy all the functions of a fleet.
 */
function groupIdOf(message: Message): string {
  const hash = sha256(groupOfMessage(message));
  if (!message.cluster) return hash;
  const key = `${Number.parseInt(hash.slice(0, 8), 16) % GROUPS[poolOf(message)]}`;
  return secretId(groupOfMessage({ ...message, key }), message);
}

/** Another cluster's watcher could lock a group, or use up a timer's dedup id, if it could work those out. */
function secretId(text: string, { signature = "" }: Message): string {
  return sha256(text + signature);
}

/**
 * Rounds a timer up to a grid, so that a key's timers fall into the same slot and share a dedup id. Otherwise each
 * change to a key that polls would start one more endless chain. A slot is in the future, so its id is never reused.
 */
function slotOf(notBefore: Date, now: number): Date {
  const seconds = (notBefore.getTime() - now) / 1000;
  const gridMs = Math.min(2 ** Math.max(0, Math.floor(Math.log2(seconds))), COARSEST_SLOT_SECONDS) * 1000;
  return new Date(Math.ceil(notBefore.getTime() / gridMs) * gridMs);
}
