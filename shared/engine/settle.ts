import type { Client } from "../kube/client.ts";
import { summarise } from "../util/errors.ts";
import { allKeys, type Reconciler } from "./reconciler.ts";
import { type ReconcileOptions, type ReconcileResult, runReconcile } from "./run.ts";

const MOST_ROUNDS = 20;

type SettledPass = ReconcileResult & { reconciler: Reconciler };

/** Stands in for the watcher and the queue: runs every key of every function until a round changes nothing. */
export async function settle(
  reconcilers: Reconciler[],
  client: Client,
  options?: ReconcileOptions,
): Promise<SettledPass[]> {
  const reconciles: SettledPass[] = [];
  for (let round = 1; ; round++) {
    const roundStart = reconciles.length;
    for (const reconciler of reconcilers) {
      for (const key of await allKeys(reconciler, client)) {
        reconciles.push({ ...(await runReconcile(reconciler, key, client, options)), reconciler });
      }
    }
    const thisRound = reconciles.slice(roundStart);
    const changes = thisRound.flatMap((pass) => pass.changes);
    if (changes.length === 0 && thisRound.every((pass) => pass.outcome !== "conflict")) return reconciles;
    if (round === MOST_ROUNDS) throw new Error(`still changing after ${round} rounds: ${summarise(changes)}`);
  }
}
