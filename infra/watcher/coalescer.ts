import { backoffMs } from "../../shared/backoff.ts";
import { messageOf } from "../../shared/errors.ts";
import type { Log } from "../../shared/log.ts";
import { groupOfMessage, type Message, type Queue } from "../../shared/queues/queue.ts";

const FIRST_GAP_MS = 10;
const LONGEST_GAP_MS = 1500;
const COOLING_MS = 1000;
const RESTLESS_AFTER_MS = 60_000;
const RESTLESS_GAP_MS = 5000;

interface KeyState {
  /** The latest change that no confirmed message covers. */
  dirty?: Message;
  /** Set from the start of a send to the end of the gap after it. */
  holding: boolean;
  timer?: NodeJS.Timeout;
  /** One more for each send, one less for each second. The gap after a send doubles with it. */
  heat: number;
  sentAt: number;
  busySince: number;
  restless: boolean;
}

/**
 * Turns changes into few messages. A quiet key goes at once. Changes during the gap that follows make one trailing
 * message, and the gap grows while the key stays busy, to about one message a second.
 */
export class Coalescer {
  readonly #keys = new Map<string, KeyState>();
  #stopped = false;

  constructor(
    private readonly queue: Queue,
    private readonly log: Log,
  ) {}

  wake(message: Message): void {
    const group = groupOfMessage(message);
    const now = Date.now();
    const state = this.#keys.get(group) ?? { holding: false, heat: 0, sentAt: now, busySince: now, restless: false };
    this.#keys.set(group, state);
    state.dirty = message;
    if (state.holding) return;
    state.busySince = now;
    state.restless = false;
    void this.#flush(group, state);
  }

  stop(): void {
    this.#stopped = true;
    for (const { timer } of this.#keys.values()) clearTimeout(timer);
  }

  async #flush(group: string, state: KeyState): Promise<void> {
    if (this.#stopped) return;
    clearTimeout(state.timer);
    const message = state.dirty;
    state.dirty = undefined;
    state.holding = message !== undefined;
    if (!message) {
      state.timer = setTimeout(() => this.#keys.delete(group), state.heat * COOLING_MS);
      return;
    }
    const gapMs = this.#warm(state, message);
    try {
      await this.queue.send(message);
    } catch (error) {
      this.log.error({ function: message.function, key: message.key, error: messageOf(error) }, "send failed");
      state.dirty ??= message;
    }
    if (!this.#stopped) state.timer = setTimeout(() => void this.#flush(group, state), gapMs);
  }

  /** Counts a send and returns the gap to leave after it. */
  #warm(state: KeyState, message: Message): number {
    const now = Date.now();
    state.heat = Math.max(0, state.heat - Math.max(0, now - state.sentAt) / COOLING_MS) + 1;
    state.sentAt = now;
    if (!state.restless && now - state.busySince > RESTLESS_AFTER_MS) {
      state.restless = true;
      const { function: name, key, cause } = message;
      this.log.warn(
        { function: name, key, cause },
        "key never rests, so it is slowed: is another controller undoing its writes?",
      );
    }
    return state.restless ? RESTLESS_GAP_MS : backoffMs(state.heat, FIRST_GAP_MS, LONGEST_GAP_MS);
  }
}
