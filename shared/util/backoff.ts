import { setTimeout as sleep } from "node:timers/promises";

/** Sleeps, and resolves early if `signal` aborts. */
export function pause(ms: number, signal: AbortSignal): Promise<void> {
  return sleep(ms, undefined, { signal }).catch(() => {});
}

/** Doubles from `firstMs` with each attempt, counted from 0, up to `longestMs`. */
export function backoffMs(attempt: number, firstMs: number, longestMs: number): number {
  return Math.min(firstMs * 2 ** attempt, longestMs);
}

/** When to poll next for something that cannot be watched: after a quarter of the wait so far, within `gapMs`. */
export function nextPoll(now: Date, waitedMs: number, gapMs: { shortest: number; longest: number }): Date {
  return new Date(now.getTime() + Math.min(Math.max(waitedMs / 4, gapMs.shortest), gapMs.longest));
}
