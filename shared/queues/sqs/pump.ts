import type { Log } from "../../runtime/log.ts";
import { backoffMs, pause } from "../../util/backoff.ts";
import { groupBy } from "../../util/collections.ts";
import { messageOf } from "../../util/errors.ts";
import { DEADLINE_MS, type Deliver, type Receipt } from "../batch.ts";
import { groupOfMessage, type Message } from "../message.ts";
import { type Consumer, KEYS_AT_ONCE, type Pool, poolOf } from "../queue.ts";
import { acknowledge, LONG_POLL_SECONDS, type Received, receive, type SqsRecord } from "./client.ts";
import { messageIn, relayRecords, settleRecords } from "./records.ts";
import type { SqsQueue } from "./sqs-queue.ts";

/** The visibility timeout. It outlasts the deadline, so SQS cannot hand a key out while its reconcile still writes. */
const VISIBILITY_SECONDS = 45;
const POSTPONE_MS = 5000;

/** Polls SQS and calls the functions, for `sluice watch` and `sluice run`. On Lambda, event source mappings do that. */
export class SqsPump implements Consumer {
  readonly #running: Record<Pool, Set<Promise<void>>> = { main: new Set(), metrics: new Set() };
  #stop = new AbortController();
  #polling: Promise<unknown> = Promise.resolve();

  constructor(
    private readonly queue: SqsQueue,
    private readonly deliver: Deliver,
    private readonly log: Log,
  ) {}

  start(): void {
    this.#stop = new AbortController();
    this.#polling = Promise.all([this.#poll(() => this.#takeMessages()), this.#poll(() => this.#takeTimers())]);
  }

  async stop(): Promise<void> {
    this.#stop.abort();
    await this.#polling;
    await Promise.all([...this.#running.main, ...this.#running.metrics]);
  }

  async #poll(take: () => Promise<void>): Promise<void> {
    const { signal } = this.#stop;
    for (let failures = 0; !signal.aborted; ) {
      try {
        await take();
        failures = 0;
      } catch (error) {
        if (signal.aborted) return;
        this.log.error({ error: messageOf(error) }, "receive failed");
        await pause(backoffMs(failures++, 500, 10_000), signal);
      }
    }
  }

  async #takeTimers(): Promise<void> {
    const records = await this.#receive("delay", LONG_POLL_SECONDS);
    await this.#acknowledge("delay", records, await relayRecords(records, this.queue, this.log));
  }

  async #takeMessages(): Promise<void> {
    const { main, metrics } = this.#running;
    while (main.size >= KEYS_AT_ONCE.main) await Promise.race(main);
    if (this.#stop.signal.aborted) return;
    // Polls briefly while keys run, since some SQS servers do not end a long poll when a message group is unlocked.
    const records = await this.#receive("main", main.size + metrics.size > 0 ? 1 : LONG_POLL_SECONDS);
    // Each key is delivered on its own, so that a slow reconcile keeps no other key's message group locked.
    for (const sameKey of groupBy(records, keyIn).values()) {
      const message = sameKey[0] && messageIn(sameKey[0]);
      const running = this.#running[poolOf(message)];
      // SQS cannot be asked for one pool alone, so a fetch for which there is no room goes back as a timer.
      const mustWait = message && running === metrics && metrics.size >= KEYS_AT_ONCE.metrics;
      const run: Promise<void> = (mustWait ? this.#postpone(sameKey, message) : this.#run(sameKey))
        .catch((error) => this.log.error({ error: messageOf(error) }, "batch left to SQS to deliver again"))
        .finally(() => running.delete(run));
      running.add(run);
    }
  }

  async #postpone(records: Received[], message: Message): Promise<void> {
    await this.queue.send(message, new Date(Date.now() + POSTPONE_MS));
    await this.#acknowledge("main", records, []);
  }

  async #run(records: Received[]): Promise<void> {
    const failed = await settleRecords(records, await this.#deliverInTime(records), this.queue, this.log);
    await this.#acknowledge("main", records, failed);
  }

  /** A poll is never aborted. SQS could still hand it a message, whose group would be locked for the visibility timeout. */
  #receive(source: "main" | "delay", waitSeconds: number): Promise<Received[]> {
    const options = { waitSeconds, hideSeconds: VISIBILITY_SECONDS };
    return receive(this.queue.client, this.queue.urls[source], options);
  }

  #acknowledge(source: "main" | "delay", records: Received[], failed: SqsRecord[]): Promise<void> {
    const done = records.filter((record) => !failed.includes(record));
    return acknowledge(this.queue.client, this.queue.urls[source], done);
  }

  /** Retries until the deadline, so that a restart of the functions delays a key by less than a visibility timeout. */
  async #deliverInTime(records: Received[]): Promise<Receipt[]> {
    const { signal } = this.#stop;
    const deadline = Date.now() + DEADLINE_MS;
    const messages = records.map(({ id, body }) => ({ id, body }));
    for (let attempt = 0; ; attempt++) {
      try {
        return await this.deliver({ messages, deadline: new Date(deadline).toISOString() });
      } catch (error) {
        const waitMs = backoffMs(attempt, 500, 4000);
        if (signal.aborted || Date.now() + waitMs >= deadline) throw error;
        this.log.warn({ error: messageOf(error) }, "delivery failed");
        await pause(waitMs, signal);
      }
    }
  }
}

/** In a named cluster, several keys share a message group. */
function keyIn(record: SqsRecord): string {
  const message = messageIn(record);
  return message ? groupOfMessage(message) : record.id;
}
