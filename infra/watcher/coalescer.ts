import { groupOfMessage, type Message, type Queue, stamped } from "../../shared/queues/queue.ts";
import type { Log } from "../../shared/runtime/log.ts";
import { type Metrics, NO_METRICS } from "../../shared/runtime/metrics.ts";
import { messageOf } from "../../shared/util/errors.ts";
import { HotLoopDetector, THROTTLE_MS } from "./hot-loop.ts";

const SHORTEST_GAP_MS = 15;
const HOTTEST = 4;
const COOLING_MS = 1000;
const LONGEST_WAIT_MS = 1500;
const RESEND_MS = 1000;
const FORGET_MS = 2 * THROTTLE_MS;

/** The changes that no confirmed message covers. */
interface Dirty {
  message: Message;
  since: number;
  changedAt: number;
  /** Only restless objects made them. */
  slowed: boolean;
}

interface KeyState {
  dirty?: Dirty;
  sending: boolean;
  sentAt: number;
  /** Set after a send has failed. */
  resendAt: number;
  /** One more for each send, one less for each second. */
  heat: number;
  timer?: NodeJS.Timeout;
  hotLoops: HotLoopDetector;
}

/** Turns changes into few messages. A quiet key goes at once; a busy one goes when its changes pause. */
export class Coalescer {
  readonly #keys = new Map<string, KeyState>();
  #stopped = false;

  constructor(
    private readonly queue: Queue,
    private readonly log: Log,
    private readonly metrics: Metrics = NO_METRICS,
  ) {}

  wake(message: Message): void {
    const { function: name, key, cause } = message;
    const group = groupOfMessage(message);
    const state = this.#keys.get(group) ?? {
      sending: false,
      sentAt: 0,
      resendAt: 0,
      heat: 0,
      hotLoops: new HotLoopDetector(),
    };
    this.#keys.set(group, state);

    const now = Date.now();
    const mood = state.hotLoops.note(cause, now);
    if (mood === "newly restless") this.log.warn({ function: name, key, cause }, "key never rests, so it is slowed");
    if (mood === "calm" || !state.dirty) {
      state.dirty = { message, since: state.dirty?.since ?? now, changedAt: now, slowed: mood !== "calm" };
    }
    this.#schedule(group, state);
  }

  stop(): void {
    this.#stopped = true;
    for (const { timer } of this.#keys.values()) clearTimeout(timer);
  }

  #schedule(group: string, state: KeyState): void {
    if (this.#stopped || state.sending) return;
    clearTimeout(state.timer);
    const { dirty } = state;
    if (!dirty) {
      state.timer = setTimeout(() => this.#keys.delete(group), FORGET_MS);
      return;
    }
    const waitMs = Math.max(dueAt(state, dirty), state.resendAt) - Date.now();
    if (waitMs > 0) state.timer = setTimeout(() => void this.#send(group, state, dirty), waitMs);
    else void this.#send(group, state, dirty);
  }

  async #send(group: string, state: KeyState, dirty: Dirty): Promise<void> {
    const now = Date.now();
    state.heat = Math.min(HOTTEST, Math.max(0, state.heat - (now - state.sentAt) / COOLING_MS) + 1);
    state.sentAt = now;
    state.dirty = undefined;
    state.sending = true;
    state.hotLoops.forgetRested(now);
    const message = { ...stamped(dirty.message), seenAt: new Date(dirty.since).toISOString() };
    const { id, function: name, key, cause } = message;
    this.log.info({ id, function: name, key, cause }, "change");
    if (dirty.slowed) this.metrics.record("hot_keys_total", 1, { function: name });
    try {
      await this.queue.send(message);
    } catch (error) {
      this.log.error({ id, function: name, key, error: messageOf(error) }, "send failed");
      state.dirty ??= dirty;
      state.resendAt = Date.now() + RESEND_MS;
    }
    state.sending = false;
    this.#schedule(group, state);
  }
}

/** The hotter the key, the longer the gap between messages, and the longer a pause must be to count. */
function dueAt({ sentAt, heat }: KeyState, dirty: Dirty): number {
  if (dirty.slowed) return sentAt + THROTTLE_MS;
  const gapMs = SHORTEST_GAP_MS * 2 ** heat;
  const wasQuiet = dirty.since >= sentAt + gapMs;
  if (wasQuiet) return dirty.since;
  return Math.min(Math.max(sentAt + gapMs, dirty.changedAt + gapMs / 3), sentAt + LONGEST_WAIT_MS);
}
