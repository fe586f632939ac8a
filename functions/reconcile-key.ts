// One key of a batch: its reconcile, or what becomes of it when it cannot have one.
import { type ReconcileResult, runReconcile } from "../shared/engine/run.ts";
import { type Cluster, type Clusters, UnknownCluster } from "../shared/fleet/clusters.ts";
import type { Receipt } from "../shared/queues/batch.ts";
import { messageOf } from "../shared/util/errors.ts";
import { type KeyWork, reconcilerFor } from "./messages.ts";
import { type Observers, rejection, reported } from "./receipts.ts";
import { LONGEST_TIMER_MS } from "./requeue.ts";

/** How long after the deadline a request to the API server may still finish. */
const OVERRUN_MS = 3000;
/** About six minutes of retries. A cluster's watcher may start before its entry is in the registry. */
const ATTEMPTS_WHILE_UNKNOWN = 12;

/** No write starts after the `deadline`, or once the caller has `cancelled`. */
export type BatchRun = Clusters & Observers & { deadline: number; cancelled: AbortSignal };

export async function reconcileKey(
  work: KeyWork,
  { reconcilers, client, cache }: Cluster,
  run: BatchRun,
): Promise<Receipt[]> {
  const { message } = work.merged;
  const { value: reconciler, problem } = reconcilerFor(message, reconcilers);
  if (!reconciler) return work.items.map((item) => rejection(item, problem, run.log));
  const mustStop = (): boolean => run.cancelled.aborted || Date.now() >= run.deadline;
  const { versions, positions, isUrgent } = message;
  const seen = versions && { versions, positions };
  const options = { cache, mustStop, seen, isChange: positions !== undefined, isUrgent };
  return reported(work, run, () => unlessOverrun(runReconcile(reconciler, message.key, client, options), run.deadline));
}

/** The cluster's entry is missing, invalid or unreadable. Only a message that can never run becomes a dead letter. */
export async function failWithoutCluster(work: KeyWork, error: unknown, run: BatchRun): Promise<Receipt[]> {
  const { message } = work.merged;
  const mayJoin = run.fleet && message.cluster && message.attempt < ATTEMPTS_WHILE_UNKNOWN;
  const problem =
    error instanceof UnknownCluster && !mayJoin
      ? error.message
      : reconcilerFor(message, run.fleet?.reconcilers ?? []).problem;
  if (problem) return work.items.map((item) => rejection(item, problem, run.log));
  return reported(work, run, async () => failure(messageOf(error)));
}

function failure(error: string): ReconcileResult {
  return { outcome: "failed", errors: [error], changes: [], written: [], warnings: [], problems: [] };
}

/** Stops waiting soon after the deadline. Otherwise a hung API server would time the host out and fail the batch. */
function unlessOverrun(running: Promise<ReconcileResult>, deadline: number): Promise<ReconcileResult> {
  const waitMs = Math.min(Math.max(0, deadline - Date.now()) + OVERRUN_MS, LONGEST_TIMER_MS);
  return new Promise((resolve) => {
    const timer = setTimeout(resolve, waitMs, failure("the API server had not answered by the deadline"));
    void running.then(resolve).finally(() => clearTimeout(timer));
  });
}
