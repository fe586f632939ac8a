import type { Log } from "../runtime/log.ts";
import { backoffMs } from "../util/backoff.ts";
import { messageOf } from "../util/errors.ts";
import type { Deliver, Receipt } from "./batch.ts";
import { groupOfMessage, type Message, mergeMessages, TIMER } from "./message.ts";
import { type Consumer, KEYS_AT_ONCE, type Pool, poolOf, type Queue } from "./queue.ts";

type Running = { stop: AbortController; done: Promise<void> };

interface Pending {
  message: Message;
  dueAt: number;
  /** Unset once the message is due. */
  timer?: NodeJS.Timeout;
}

/**
 * A work queue that holds one message for each key: the one due first. A later one adds nothing, since each reconcile
 * reads current state and sets its own timer. Messages are lost with the process, and the resync at start covers that.
 */
export class MemoryQueue implements Queue, Consumer {
  readonly #pending = new Map<string, Pending>();
  readonly #running: Record<Pool, Map<string, Running>> = { main: new Map(), metrics: new Map() };
  readonly #waiters = new Map<string, ((receipt: Receipt) => void)[]>();
  #started = false;

  constructor(
    private readonly deliver: Deliver,
    private readonly log: Log,
  ) {}

  async send(message: Message, notBefore?: Date): Promise<void> {
    const group = groupOfMessage(message);
    const dueAt = notBefore?.getTime() ?? 0;
    const earlier = this.#pending.get(group);
    if (earlier && earlier.dueAt <= dueAt) {
      if (message.seenAt) this.log.info({ id: message.id, into: earlier.message.id }, "change merged");
      earlier.message = replacing(earlier.message, message);
      return;
    }
    clearTimeout(earlier?.timer);
    const pending: Pending = { message: earlier ? replacing(message, earlier.message) : message, dueAt };
    this.#pending.set(group, pending);
    if (dueAt > Date.now()) {
      pending.timer = setTimeout(() => {
        pending.timer = undefined;
        this.#startDue();
      }, dueAt - Date.now()).unref();
    }
    this.#startDue();
  }

  sendAndWait(message: Message): Promise<Receipt> {
    return new Promise((resolve) => {
      this.#addWaiters(groupOfMessage(message), [resolve]);
      void this.send(message);
    });
  }

  #addWaiters(group: string, waiters: ((receipt: Receipt) => void)[]): void {
    if (waiters.length > 0) this.#waiters.set(group, [...(this.#waiters.get(group) ?? []), ...waiters]);
  }

  start(): void {
    this.#started = true;
    this.#startDue();
  }

  async stop(): Promise<void> {
    this.#started = false;
    const { main, metrics } = this.#running;
    for (const { stop } of [...main.values(), ...metrics.values()]) stop.abort();
    // A fetch that ends after this writes nothing, so a slow server need not delay the next leader.
    await Promise.all([...main.values()].map(({ done }) => done));
  }

  #startDue(): void {
    if (!this.#started) return;
    for (const [group, { message, timer }] of this.#pending) {
      const pool = poolOf(message);
      const running = this.#running[pool];
      if (timer || running.size >= KEYS_AT_ONCE[pool] || running.has(group)) continue;
      this.#pending.delete(group);
      const stop = new AbortController();
      // Deferred, so that the key is marked as running before the reconcile can queue it again.
      const done = Promise.resolve()
        .then(() => this.#run(message, stop.signal))
        .finally(() => {
          running.delete(group);
          this.#startDue();
        });
      running.set(group, { stop, done });
    }
  }

  async #run(message: Message, signal: AbortSignal): Promise<void> {
    const group = groupOfMessage(message);
    const waiters = this.#waiters.get(group) ?? [];
    this.#waiters.delete(group);
    try {
      const [receipt] = await this.deliver({ messages: [{ id: "0", body: JSON.stringify(message) }] }, signal);
      if (!receipt) throw new Error("the functions gave no receipt");
      // After these outcomes the work is unfinished, so the waiters wait for the next reconcile.
      if (receipt.outcome === "conflict" || receipt.outcome === "interrupted") this.#addWaiters(group, waiters);
      else for (const resolve of waiters) resolve(receipt);
      if (receipt.next) await this.send(receipt.next.message, new Date(receipt.next.notBefore));
    } catch (error) {
      for (const resolve of waiters) resolve({ id: "0", outcome: "failed", error: messageOf(error) });
      this.log.error({ function: message.function, key: message.key, error: messageOf(error) }, "delivery failed");
      const notBefore = new Date(Date.now() + backoffMs(message.attempt, 1000, 60_000));
      await this.send({ ...message, attempt: message.attempt + 1 }, notBefore);
    }
  }
}

/** The kept message must read as freshly as the dropped one would have. A timer asks for no particular freshness. */
function replacing(kept: Message, dropped: Message): Message {
  return dropped.cause === TIMER ? kept : mergeMessages(kept, dropped);
}
