import type { ReconcileResult } from "../shared/engine/run.ts";
import type { Receipt } from "../shared/queues/batch.ts";
import { type Message, newMessage } from "../shared/queues/message.ts";
import { backoffMs } from "../shared/util/backoff.ts";

const LONGEST_RETRY_MS = 60_000;
const FIRST_RETRY_MS = { conflict: 100, failed: 500 };
/** Caps the intervals that users choose. Node's timers hold 24 days at most, and SQS needs a hop every 15 minutes. */
export const LONGEST_TIMER_MS = 86_400_000;

/** The retry or timer that follows a reconcile, if any. */
export function nextAfter(message: Message, { outcome, wakeAt, retryAfterMs = 0 }: ReconcileResult): Receipt["next"] {
  const requeue = (cause: string, time: number, attempt = 0): Receipt["next"] => {
    const notBefore = new Date(time).toISOString();
    // A retry continues the change that caused it, so it keeps the id and `seenAt`. A timer does not.
    const origin = cause === "timer" ? {} : { id: message.id, seenAt: message.seenAt };
    const again = newMessage(message.function, message.key, cause, message.cluster);
    return { message: { ...again, ...origin, attempt, dueAt: notBefore }, notBefore };
  };
  if (outcome === "interrupted") return requeue("unfinished pass", Date.now());
  if (outcome === "changed" || outcome === "unchanged")
    return wakeAt && requeue("timer", Math.min(wakeAt.getTime(), Date.now() + LONGEST_TIMER_MS));
  const retryAt = Date.now() + backoffMs(message.attempt, FIRST_RETRY_MS[outcome], LONGEST_RETRY_MS);
  const time = Math.max(Math.min(retryAt, wakeAt?.getTime() ?? retryAt), Date.now() + retryAfterMs);
  return requeue("retry", time, message.attempt + 1);
}
