import type { ReconcileResult } from "../shared/engine/run.ts";
import { turnAfter } from "../shared/fleet/time-share.ts";
import type { Receipt } from "../shared/queues/batch.ts";
import { type Message, newMessage, TIMER } from "../shared/queues/message.ts";
import { backoffMs } from "../shared/util/backoff.ts";

const LONGEST_RETRY_MS = 60_000;
const FIRST_RETRY_MS = { conflict: 100, failed: 500 };
/** Caps the intervals that users choose. Node's timers hold 24 days at most, and SQS needs a hop every 15 minutes. */
export const LONGEST_TIMER_MS = 86_400_000;

type Next = NonNullable<Receipt["next"]>;

const POSTPONED = "postponed";
const UNFINISHED = "unfinished pass";

function requeued(message: Message, cause: string, time: number, attempt = 0): Next {
  const notBefore = new Date(time).toISOString();
  // A retry continues the change that caused it, so it keeps the id and `seenAt`. A timer does not.
  // Only a timer keeps the versions: it asks for nothing newer, while a retry may be due to a view that was behind.
  // Neither keeps the positions, since another instance may have acted on later ones by then.
  const origin = cause === TIMER ? { versions: message.versions } : { id: message.id, seenAt: message.seenAt };
  const again = newMessage(message.function, message.key, cause, message.cluster);
  return { message: { ...again, ...origin, signature: message.signature, attempt, dueAt: notBefore }, notBefore };
}

/** The retry or timer that follows a reconcile, if any. */
export function nextAfter(message: Message, { outcome, wakeAt, retryAfterMs = 0 }: ReconcileResult): Next | undefined {
  if (outcome === "interrupted") return requeued(message, UNFINISHED, Date.now());
  if (outcome === "changed" || outcome === "unchanged")
    return wakeAt && requeued(message, TIMER, Math.min(wakeAt.getTime(), Date.now() + LONGEST_TIMER_MS));
  const retryAt = Date.now() + backoffMs(message.attempt, FIRST_RETRY_MS[outcome], LONGEST_RETRY_MS);
  const time = Math.max(Math.min(retryAt, wakeAt?.getTime() ?? retryAt), Date.now() + retryAfterMs);
  return requeued(message, "retry", time, message.attempt + 1);
}

/** Only a message that comes straight from a watcher may be postponed, so none is postponed twice. */
export function isNewChange({ seenAt, attempt, cause }: Message): boolean {
  return seenAt !== undefined && attempt === 0 && cause !== POSTPONED && cause !== UNFINISHED;
}

export function postponed(message: Message): Next {
  return requeued(message, POSTPONED, turnAfter(Date.now()));
}

/** Moves a retry or a timer to one of its cluster's turns, where it merges with the postponed changes. */
export function atTurn({ message, notBefore }: Next): Next {
  return requeued(message, message.cause, turnAfter(Date.parse(notBefore)), message.attempt);
}
