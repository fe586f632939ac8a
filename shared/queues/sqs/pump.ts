import type { Log } from "../../runtime/log.ts";
import { backoffMs, pause } from "../../util/backoff.ts";
import { groupBy } from "../../util/collections.ts";
import { messageOf } from "../../util/errors.ts";
import { DEADLINE_MS, type Deliver, type Receipt } from "../batch.ts";
import { type Consumer, KEYS_AT_ONCE } from "../queue.ts";
import { LONG_POLL_SECONDS } from "./client.ts";
import { acknowledge, type Received, receive } from "./receiving.ts";
import { relayRecords, settleRecords } from "./records.ts";
import type { SqsQueue } from "./sqs-queue.ts";

/** Past the deadline, so that a key is not handed out again while its pass may still write. */
const HIDE_SECONDS = 45;

/** Does for `sluice watch` and `sluice run` what the event source mappings do on Lambda. */
export class SqsPump implements Consumer {
  readonly #running = new Set<Promise<void>>();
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
    await Promise.all(this.#running);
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
    const { client, urls } = this.queue;
    const records = await receive(client, urls.delay, {
      waitSeconds: LONG_POLL_SECONDS,
      hideSeconds: HIDE_SECONDS,
      signal: this.#stop.signal,
    });
    const failed = await relayRecords(records, this.queue, this.log);
    await acknowledge(
      client,
      urls.delay,
      records.filter((record) => !failed.includes(record)),
    );
  }

  async #takeMessages(): Promise<void> {
    while (this.#running.size >= KEYS_AT_ONCE) await Promise.race(this.#running);
    // Not every SQS server wakes a long poll when a group is released.
    const waitSeconds = this.#running.size > 0 ? 1 : LONG_POLL_SECONDS;
    const records = await receive(this.queue.client, this.queue.urls.main, {
      waitSeconds,
      hideSeconds: HIDE_SECONDS,
      signal: this.#stop.signal,
    });
    // Key by key, so that a slow pass keeps no other key locked.
    for (const sameKey of groupBy(records, ({ group }) => group).values()) {
      const run: Promise<void> = this.#run(sameKey)
        .catch((error) => this.log.error({ error: messageOf(error) }, "batch left to SQS to deliver again"))
        .finally(() => this.#running.delete(run));
      this.#running.add(run);
    }
  }

  async #run(records: Received[]): Promise<void> {
    const failed = await settleRecords(records, await this.#deliverInTime(records), this.queue, this.log);
    await acknowledge(
      this.queue.client,
      this.queue.urls.main,
      records.filter((record) => !failed.includes(record)),
    );
  }

  /** Tries again while the deadline allows: a function that restarts should cost its key seconds, not a visibility timeout. */
  async #deliverInTime(records: Received[]): Promise<Receipt[]> {
    const { signal } = this.#stop;
    const deadline = Date.now() + DEADLINE_MS;
    const batch = {
      messages: records.map(({ id, body }) => ({ id, body })),
      deadline: new Date(deadline).toISOString(),
    };
    for (let attempt = 0; ; attempt++) {
      try {
        return await this.deliver(batch);
      } catch (error) {
        const waitMs = backoffMs(attempt, 500, 4000);
        if (signal.aborted || Date.now() + waitMs >= deadline) throw error;
        this.log.warn({ error: messageOf(error) }, "delivery failed");
        await pause(waitMs, signal);
      }
    }
  }
}
