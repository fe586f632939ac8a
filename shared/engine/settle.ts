import { summarise } from "../errors.ts";
import type { Store } from "../stores/store.ts";
import { type Pass, type PassOptions, runPass } from "./pass.ts";
import { allKeys, type Reconciler } from "./reconciler.ts";

const MOST_ROUNDS = 20;

type SettledPass = Pass & { reconciler: Reconciler };

/** Stands in for the watcher and the queue: runs every key of every function until a round changes nothing. */
export async function settle(reconcilers: Reconciler[], store: Store, options?: PassOptions): Promise<SettledPass[]> {
  const passes: SettledPass[] = [];
  for (let round = 1; ; round++) {
    const roundStart = passes.length;
    for (const reconciler of reconcilers) {
      for (const key of await allKeys(reconciler, store)) {
        passes.push({ ...(await runPass(reconciler, key, store, options)), reconciler });
      }
    }
    const thisRound = passes.slice(roundStart);
    const changes = thisRound.flatMap((pass) => pass.changes);
    if (changes.length === 0 && thisRound.every((pass) => pass.outcome !== "conflict")) return passes;
    if (round === MOST_ROUNDS) throw new Error(`still changing after ${round} rounds: ${summarise(changes)}`);
  }
}
