const RESTLESS_AFTER_MS = 60_000;
const REST_MS = 1000;

/** How often a key runs while nothing but restless objects wake it. */
export const THROTTLE_MS = 5000;

interface Streak {
  since: number;
  latest: number;
  restless: boolean;
}

/** Notices an object that has changed every second for a minute, as one does when two controllers fight over it. */
export class HotLoopDetector {
  readonly #streaks = new Map<string, Streak>();

  note(cause: string, now: number): "calm" | "newly restless" | "restless" {
    const known = this.#streaks.get(cause);
    const streak = known && !hasRested(known, now) ? known : { since: now, latest: now, restless: false };
    streak.latest = now;
    this.#streaks.set(cause, streak);
    if (streak.restless) return "restless";
    streak.restless = now - streak.since >= RESTLESS_AFTER_MS;
    return streak.restless ? "newly restless" : "calm";
  }

  forgetRested(now: number): void {
    for (const [cause, streak] of this.#streaks) if (hasRested(streak, now)) this.#streaks.delete(cause);
  }
}

/** Slowing a key slows the fight too, so a restless object must stay still for longer. */
function hasRested({ latest, restless }: Streak, now: number): boolean {
  return now - latest > (restless ? 2 * THROTTLE_MS : REST_MS);
}
