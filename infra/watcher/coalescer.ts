import { groupOfMessage, type Message, mergeMessages, stamped } from "../../shared/queues/message.ts";
import type { Queue } from "../../shared/queues/queue.ts";
import type { Log } from "../../shared/runtime/log.ts";
import { type Metrics, NO_METRICS } from "../../shared/runtime/metrics.ts";
import { messageOf } from "../../shared/util/errors.ts";
import { HotLoopDetector, THROTTLE_MS } from "./hot-loop.ts";

const SHORTEST_GAP_MS = 15;
const MAX_RECENT_SENDS = 4;
const SEND_DECAY_MS = 1000;
/** Among busy keys a new policy waits this long three times: for its limits, for the Limitador, and for its status. */
const LONGEST_WAIT_MS = 1200;
const RESEND_MS = 1000;
const DEFERRAL_MS = 1000;
const FORGET_MS = 2 * THROTTLE_MS;

/** The changes to a key for which no message has been sent successfully yet. */
interface Dirty {
  message: Message;
  since: number;
  changedAt: number;
  /** True if all of the changes came from objects in a hot loop. */
  throttled: boolean;
  /** True if all of the changes can wait for a further one. */
  deferred: boolean;
}

interface KeyState {
  dirty?: Dirty;
  sending: boolean;
  sentAt: number;
  /** Set after a send has failed. */
  resendAt: number;
  /** Rises by one with each send, and falls by one each second. */
  recentSends: number;
  timer?: NodeJS.Timeout;
  hotLoops: HotLoopDetector;
}

/** Debounces changes into few messages. A quiet key is sent at once, and a busy one when its changes pause. */
export class Coalescer {
  readonly #keys = new Map<string, KeyState>();
  #stopped = false;

  constructor(
    private readonly queue: Queue,
    private readonly log: Log,
    private readonly metrics: Metrics = NO_METRICS,
  ) {}

  wake(message: Message, canWait = false): void {
    const { cluster, function: name, key, cause } = message;
    const group = groupOfMessage(message);
    const fresh = { sending: false, sentAt: 0, resendAt: 0, recentSends: 0 };
    const state: KeyState = this.#keys.get(group) ?? { ...fresh, hotLoops: new HotLoopDetector() };
    this.#keys.set(group, state);

    const now = Date.now();
    const hotLoop = state.hotLoops.record(cause, now);
    if (hotLoop === "detected")
      this.log.warn({ cluster, function: name, key, cause }, "key never rests, so it is slowed");
    const { dirty } = state;
    if (dirty && hotLoop !== "normal") dirty.message = mergeMessages(dirty.message, message);
    else {
      const latest = dirty ? mergeMessages(message, dirty.message) : message;
      const { since = now, deferred = true } = dirty ?? {};
      const throttled = hotLoop !== "normal";
      state.dirty = { message: latest, since, changedAt: now, throttled, deferred: deferred && canWait };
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
    const decayed = Math.max(0, state.recentSends - (now - state.sentAt) / SEND_DECAY_MS);
    state.recentSends = Math.min(MAX_RECENT_SENDS, decayed + 1);
    state.sentAt = now;
    state.dirty = undefined;
    state.sending = true;
    state.hotLoops.prune(now);
    const message = { ...stamped(dirty.message), seenAt: new Date(dirty.since).toISOString() };
    const { id, cluster, function: name, key, cause } = message;
    this.log.info({ id, cluster, function: name, key, cause }, "change");
    if (dirty.throttled) this.metrics.record("hot_keys_total", 1, { function: name });
    try {
      await this.queue.send(message);
    } catch (error) {
      this.log.error({ id, cluster, function: name, key, error: messageOf(error) }, "send failed");
      state.dirty = merged(dirty, state.dirty);
      state.resendAt = Date.now() + RESEND_MS;
    }
    state.sending = false;
    this.#schedule(group, state);
  }
}

function merged(unsent: Dirty, newer: Dirty | undefined): Dirty {
  return newer ? { ...newer, message: mergeMessages(newer.message, unsent.message) } : unsent;
}

/** When to send. Each recent send doubles both the gap between messages and the pause in changes that is awaited. */
function dueAt({ sentAt, recentSends }: KeyState, dirty: Dirty): number {
  if (dirty.throttled) return sentAt + THROTTLE_MS;
  if (dirty.deferred) return dirty.since + DEFERRAL_MS;
  const gapMs = SHORTEST_GAP_MS * 2 ** recentSends;
  const wasQuiet = dirty.since >= sentAt + gapMs;
  if (wasQuiet) return dirty.since;
  return Math.min(Math.max(sentAt + gapMs, dirty.changedAt + gapMs / 3), sentAt + LONGEST_WAIT_MS);
}
