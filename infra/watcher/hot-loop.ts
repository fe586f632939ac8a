const HOT_LOOP_AFTER_MS = 60_000;
const QUIET_MS = 1000;

/** The interval between a key's reconciles while only objects in a hot loop wake it. */
export const THROTTLE_MS = 5000;

/** An unbroken series of changes to one object. */
type Streak = { since: number; latest: number; isHotLoop: boolean };

/** Detects an object that has changed every second for a minute, as happens when two controllers fight over it. */
export class HotLoopDetector {
  readonly #streaks = new Map<string, Streak>();

  record(cause: string, now: number): "normal" | "detected" | "ongoing" {
    const known = this.#streaks.get(cause);
    const streak = known && !hasEnded(known, now) ? known : { since: now, latest: now, isHotLoop: false };
    streak.latest = now;
    this.#streaks.set(cause, streak);
    if (streak.isHotLoop) return "ongoing";
    streak.isHotLoop = now - streak.since >= HOT_LOOP_AFTER_MS;
    return streak.isHotLoop ? "detected" : "normal";
  }

  prune(now: number): void {
    for (const [cause, streak] of this.#streaks) if (hasEnded(streak, now)) this.#streaks.delete(cause);
  }
}

/** Throttling also slows the other controller's changes, so a hot loop ends only after a longer quiet time. */
function hasEnded({ latest, isHotLoop }: Streak, now: number): boolean {
  return now - latest > (isHotLoop ? 2 * THROTTLE_MS : QUIET_MS);
}
