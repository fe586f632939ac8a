// Keeps a cluster that changes all the time from filling a function that other clusters are waiting for.

/** The part of this process's time that one cluster may take for long. */
const SHARE = 0.25;
/** What it may take at once, which covers an edit among thousands of routes. */
const BURST_MS = 3000;
/** A postponed key counts too, so that a storm stays over its share for as long as it lasts. */
const POSTPONED_KEY_MS = 100;
const OTHERS_WITHIN_MS = 10_000;
/** All of a cluster's postponed messages come back at one moment, so that those of one key merge. */
const TURN_EVERY_MS = 8000;

/** New protection takes a few reconciles of several functions until it is in force. */
const EXCUSED_MS = 3000;

export class TimeShare {
  readonly #excusedUntil = new Map<string, number>();
  readonly #uses = new Map<string, { debtMs: number; at: number; isOver: boolean }>();

  /** A cluster that has gone over its burst stays over its share until all of its debt is paid. */
  spend(cluster: string, ms: number, postponedKeys = 0): void {
    const now = Date.now();
    // The cap keeps one long reconcile, such as a large cluster's first, from being paid off for minutes.
    const debtMs = Math.min(this.#debtOf(cluster) + ms + postponedKeys * POSTPONED_KEY_MS, 2 * BURST_MS);
    this.#uses.set(cluster, { debtMs, at: now, isOver: debtMs > BURST_MS || this.#isOver(cluster) });
    for (const [name, { at }] of this.#uses) if (now - at > (2 * BURST_MS) / SHARE) this.#uses.delete(name);
  }

  excuse(cluster: string): void {
    this.#excusedUntil.set(cluster, Date.now() + EXCUSED_MS);
  }

  /** A cluster that has this process to itself is never over its share. */
  isExceededBy(cluster: string): boolean {
    const isShared = [...this.#uses].some(([name, { at }]) => name !== cluster && Date.now() - at < OTHERS_WITHIN_MS);
    return isShared && this.#isOver(cluster) && Date.now() >= (this.#excusedUntil.get(cluster) ?? 0);
  }

  #isOver(cluster: string): boolean {
    return Boolean(this.#uses.get(cluster)?.isOver) && this.#debtOf(cluster) > 0;
  }

  #debtOf(cluster: string): number {
    const { debtMs = 0, at = 0 } = this.#uses.get(cluster) ?? {};
    return Math.max(0, debtMs - (Date.now() - at) * SHARE);
  }
}

/** The first turn after this time, for a cluster that is over its share. */
export function turnAfter(time: number): number {
  return (Math.floor(time / TURN_EVERY_MS) + 1) * TURN_EVERY_MS;
}
