// What a batch reports about each message: its log line, its measures and its receipt.
import type { ReconcileResult } from "../shared/engine/run.ts";
import type { Receipt } from "../shared/queues/batch.ts";
import type { Message } from "../shared/queues/message.ts";
import type { Log } from "../shared/runtime/log.ts";
import { type Metrics, recordReconcile } from "../shared/runtime/metrics.ts";
import { unlessEmpty } from "../shared/util/collections.ts";
import type { KeyWork } from "./messages.ts";
import { nextAfter } from "./requeue.ts";

const LOGGED_ITEMS = 20;

export interface Observers {
  log: Log;
  metrics?: Metrics;
}

/** For a message that can never run. It becomes a dead letter. */
export function rejection({ id, message }: { id: string; message?: Message }, error: string, log: Log): Receipt {
  log.error({ id, cluster: message?.cluster, error }, "message rejected");
  return { id, outcome: "rejected", error };
}

/** Runs `reconcile`, and logs and measures it. One of the key's receipts carries the measures, and the retry or timer. */
export async function reported(
  { items, merged }: KeyWork,
  { log, metrics }: Observers,
  reconcile: () => Promise<ReconcileResult>,
): Promise<Receipt[]> {
  const { message } = merged;
  const { cluster, key, cause, attempt } = message;
  const began = performance.now();
  const lagSeconds = secondsSince(message.dueAt);
  const result = await reconcile();
  const { outcome, changes, errors, warnings, gauges } = result;
  const next = nextAfter(message, result);
  const ms = performance.now() - began;

  const summary = { cluster, function: message.function, key, writes: changes.length };
  const details = {
    changes: changes.slice(0, LOGGED_ITEMS),
    errors: unlessEmpty(errors.slice(0, LOGGED_ITEMS)),
    warnings: unlessEmpty(warnings.slice(0, LOGGED_ITEMS)),
    next: next?.notBefore,
  };
  // Users search their logs for this message, in which "pass" means a reconcile.
  log[levelOf(result)]({ id: message.id, ...summary, cause, attempt, outcome, ...details, ms: Math.round(ms) }, "pass");
  const others = items.filter((other) => other.id !== merged.id && other.message.id);
  for (const other of others) log.info({ id: other.message.id, cluster, into: message.id }, "change merged");

  const sinceEventSeconds = changes.length > 0 ? secondsSince(message.seenAt) : undefined;
  const measures = { ...summary, seconds: ms / 1000, lagSeconds, sinceEventSeconds, gauges };
  const receipt = { id: merged.id, outcome, error: errors[0], measures, next };
  if (metrics) recordReconcile(metrics, receipt);
  return items.map(({ id }) => (id === merged.id ? receipt : { id, outcome }));
}

/** Clamped at 0, since the time comes from another machine's clock. */
function secondsSince(time: string | undefined): number | undefined {
  return time ? Math.max(0, Date.now() - Date.parse(time)) / 1000 : undefined;
}

function levelOf({ outcome, errors, warnings }: ReconcileResult): "error" | "warn" | "info" {
  if (outcome === "failed") return "error";
  return errors.length + warnings.length > 0 ? "warn" : "info";
}
