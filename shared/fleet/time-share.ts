// Keeps a cluster that changes all the time from filling a function that other clusters are waiting for.

/** The part of this process's time that one cluster may take for long. */
const SHARE = 0.25;
/** What it may take at once, which covers an edit among thousands of routes. */
const BURST_MS = 3000;
const OTHERS_WITHIN_MS = 10_000;
/** All of a cluster's postponed messages come back at one moment, so that those of one key merge. */
const TURN_EVERY_MS = 8000;

export class TimeShare {
  readonly #uses = new Map<string, { debtMs: number; at: number }>();

  spend(cluster: string, ms: number): void {
    const now = Date.now();
    // The cap keeps one long reconcile, such as a large cluster's first, from being paid off for minutes.
    this.#uses.set(cluster, { debtMs: Math.min(this.#debtOf(cluster) + ms, 2 * BURST_MS), at: now });
    for (const [name, { at }] of this.#uses) if (now - at > (2 * BURST_MS) / SHARE) this.#uses.delete(name);
  }

  /** A cluster that has this process to itself is never over its share. */
  isExceededBy(cluster: string): boolean {
    const isShared = [...this.#uses].some(([name, { at }]) => name !== cluster && Date.now() - at < OTHERS_WITHIN_MS);
    return isShared && this.#debtOf(cluster) > BURST_MS;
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
