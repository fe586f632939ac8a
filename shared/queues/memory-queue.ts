import { backoffMs } from "../backoff.ts";
import { messageOf } from "../errors.ts";
import type { Log } from "../log.ts";
import { groupOfMessage, type Message, type Queue } from "./queue.ts";

const KEYS_AT_ONCE = 8;

export type Consumer = (message: Message, stopping: AbortSignal) => Promise<void>;

interface Waiting {
  message: Message;
  dueAt: number;
  /** Unset once the message is due. */
  timer?: NodeJS.Timeout;
}

/**
 * Holds one message for each key, the one due first: every pass reads afresh and sets its own next timer,
 * so a later message adds nothing. A key never runs twice at once.
 */
export class MemoryQueue implements Queue {
  readonly #waiting = new Map<string, Waiting>();
  readonly #running = new Map<string, { stop: AbortController; done: Promise<void> }>();
  #stopped = false;

  constructor(
    private readonly consume: Consumer,
    private readonly log: Log,
  ) {}

  async send(message: Message, notBefore?: Date): Promise<void> {
    const group = groupOfMessage(message);
    const dueAt = notBefore?.getTime() ?? 0;
    const earlier = this.#waiting.get(group);
    if (this.#stopped || (earlier && earlier.dueAt <= dueAt)) return;
    clearTimeout(earlier?.timer);
    const waiting: Waiting = { message, dueAt };
    this.#waiting.set(group, waiting);
    if (dueAt > Date.now()) {
      waiting.timer = setTimeout(() => {
        waiting.timer = undefined;
        this.#startDue();
      }, dueAt - Date.now());
    }
    this.#startDue();
  }

  /** Drops what waits, which the resync at the next start makes good, and resolves once nothing runs. */
  async stop(): Promise<void> {
    this.#stopped = true;
    for (const { timer } of this.#waiting.values()) clearTimeout(timer);
    this.#waiting.clear();
    for (const { stop } of this.#running.values()) stop.abort();
    await Promise.all([...this.#running.values()].map(({ done }) => done));
  }

  #startDue(): void {
    for (const [group, { message, timer }] of this.#waiting) {
      if (this.#running.size >= KEYS_AT_ONCE) return;
      if (timer || this.#running.has(group)) continue;
      this.#waiting.delete(group);
      const stop = new AbortController();
      // Deferred, so that the key counts as running before the consumer can send to it.
      const done = Promise.resolve()
        .then(() => this.consume(message, stop.signal))
        .catch((error) => this.#redeliver(message, error))
        .finally(() => {
          this.#running.delete(group);
          this.#startDue();
        });
      this.#running.set(group, { stop, done });
    }
  }

  #redeliver(message: Message, error: unknown): Promise<void> {
    this.log.error({ function: message.function, key: message.key, error: messageOf(error) }, "delivery failed");
    const notBefore = new Date(Date.now() + backoffMs(message.attempt, 1000, 60_000));
    return this.send({ ...message, attempt: message.attempt + 1 }, notBefore);
  }
}
