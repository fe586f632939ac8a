import { Cache } from "../kube/cache.ts";
import type { Client } from "../kube/client.ts";
import { summarise } from "../util/format.ts";
import { allKeys, type Reconciler } from "./reconciler.ts";
import { type ReconcileOptions, type ReconcileResult, runReconcile } from "./run.ts";

const MOST_ROUNDS = 20;

export type SettledReconcile = ReconcileResult & { reconciler: Reconciler; key: string };

/** Stands in for the watcher and the queue: reconciles every key of every function until a round changes nothing. */
export async function settle(
  reconcilers: Reconciler[],
  client: Client,
  { cache = new Cache(), ...options }: ReconcileOptions = {},
): Promise<SettledReconcile[]> {
  const results: SettledReconcile[] = [];
  for (let round = 1; ; round++) {
    const roundStart = results.length;
    for (const reconciler of reconcilers) {
      for (const key of await allKeys(reconciler, client)) {
        results.push({ ...(await runReconcile(reconciler, key, client, { ...options, cache })), reconciler, key });
      }
    }
    const thisRound = results.slice(roundStart);
    const changes = thisRound.flatMap((result) => result.changes);
    if (changes.length === 0 && thisRound.every(({ outcome }) => outcome !== "conflict")) return results;
    if (round === MOST_ROUNDS) throw new Error(`still changing after ${round} rounds: ${summarise(changes)}`);
  }
}
