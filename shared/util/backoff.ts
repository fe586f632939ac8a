import { setTimeout as sleep } from "node:timers/promises";

/** Ends early, without an error, once `signal` aborts. */
export function pause(ms: number, signal: AbortSignal): Promise<void> {
  return sleep(ms, undefined, { signal }).catch(() => {});
}

/** Doubles from `firstMs` with each attempt, counted from 0, up to `longestMs`. */
export function backoffMs(attempt: number, firstMs: number, longestMs: number): number {
  return Math.min(firstMs * 2 ** attempt, longestMs);
}

/** When to look again for what cannot be watched. The longer the wait has been, the rarer the looks. */
export function nextPoll(now: Date, waitedMs: number, gapMs: { shortest: number; longest: number }): Date {
  return new Date(now.getTime() + Math.min(Math.max(waitedMs / 4, gapMs.shortest), gapMs.longest));
}
