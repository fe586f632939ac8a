import { type Parsed, parseJsonAs } from "../shared/api/parse.ts";
import { keyProblem, type Reconciler } from "../shared/engine/reconciler.ts";
import { type ReconcileResult, runReconcile } from "../shared/engine/run.ts";
import type { Cache } from "../shared/kube/cache.ts";
import type { Client } from "../shared/kube/client.ts";
import { type Batch, DEADLINE_MS, type Receipt } from "../shared/queues/batch.ts";
import { groupOfMessage, type Message, messageSchema, newMessage } from "../shared/queues/message.ts";
import type { Log } from "../shared/runtime/log.ts";
import { type Metrics, recordReconcile } from "../shared/runtime/metrics.ts";
import { backoffMs } from "../shared/util/backoff.ts";
import { groupBy, unlessEmpty } from "../shared/util/collections.ts";

/** How long after the deadline a request to the API server may still finish. */
const OVERRUN_MS = 3000;
const LONGEST_RETRY_MS = 60_000;
const FIRST_RETRY_MS = { conflict: 100, failed: 500 };
/** Caps the intervals that users choose. Node's timers hold 24 days at most, and SQS needs a hop every 15 minutes. */
const LONGEST_TIMER_MS = 86_400_000;
const LOGGED_ITEMS = 20;

export interface BatchHost {
  reconcilers: Reconciler[];
  client: Client;
  cache: Cache;
  log: Log;
  metrics?: Metrics;
}

/** A valid message, with its id in the batch and the function that it is for. */
interface WorkItem {
  id: string;
  message: Message;
  reconciler: Reconciler;
}

/** Reconciles each key once, however many of the messages name it. */
export async function runBatch(batch: Batch, host: BatchHost, cancelled: AbortSignal): Promise<Receipt[]> {
  const deadline = batch.deadline ? Date.parse(batch.deadline) : Date.now() + DEADLINE_MS;

  const items: WorkItem[] = [];
  const rejections: Receipt[] = [];
  for (const { id, body } of batch.messages) {
    const { value, problem: error } = readMessage(body, host.reconcilers);
    if (value) items.push({ id, ...value });
    else rejections.push({ id, outcome: "rejected", error });
  }

  for (const { id, error } of rejections) host.log.error({ id, error }, "message rejected");

  const runs = [...groupBy(items, (item) => groupOfMessage(item.message)).values()].map(async (sameKey) => {
    // The message with the fewest attempts is used, so that a new change resets the backoff.
    const item = sameKey.reduce((least, other) => (other.message.attempt < least.message.attempt ? other : least));
    const receipt = await reconcileItem(item, host, deadline, cancelled);
    const merged = sameKey.filter((other) => other !== item && other.message.id);
    for (const { message } of merged) host.log.info({ id: message.id, into: item.message.id }, "change merged");
    if (host.metrics) recordReconcile(host.metrics, receipt);
    return sameKey.map(({ id }) => (id === item.id ? receipt : { id, outcome: receipt.outcome }));
  });
  return [...rejections, ...(await Promise.all(runs)).flat()];
}

export function readMessage(body: string, reconcilers: Reconciler[]): Parsed<Omit<WorkItem, "id">, string> {
  const { value: message, problem } = parseJsonAs(messageSchema, body);
  if (!message) return { problem };
  const reconciler = reconcilers.find(({ name }) => name === message.function);
  if (!reconciler) return { problem: `function: there is none named ${JSON.stringify(message.function)}` };
  const badKey = keyProblem(reconciler, message.key);
  return badKey ? { problem: `key: ${badKey}` } : { value: { message, reconciler } };
}

async function reconcileItem(item: WorkItem, host: BatchHost, deadline: number, signal: AbortSignal): Promise<Receipt> {
  const { id, message, reconciler } = item;
  const { key, cause, attempt } = message;
  const began = performance.now();
  const lagSeconds = secondsSince(message.dueAt);
  const mustStop = (): boolean => signal.aborted || Date.now() >= deadline;
  const running = runReconcile(reconciler, key, host.client, { cache: host.cache, mustStop });
  const result = await unlessOverrun(running, deadline);
  const { outcome, changes, errors, warnings, gauges } = result;
  const next = nextAfter(message, result);
  const ms = performance.now() - began;

  const summary = { function: message.function, key, writes: changes.length };
  const details = {
    changes: changes.slice(0, LOGGED_ITEMS),
    errors: unlessEmpty(errors.slice(0, LOGGED_ITEMS)),
    warnings: unlessEmpty(warnings.slice(0, LOGGED_ITEMS)),
    next: next?.notBefore,
  };
  // Users search their logs for this message, in which "pass" means a reconcile.
  const line = { id: message.id, ...summary, cause, attempt, outcome, ...details, ms: Math.round(ms) };
  host.log[levelOf(result)](line, "pass");
  const sinceEventSeconds = changes.length > 0 ? secondsSince(message.seenAt) : undefined;
  const measures = { ...summary, seconds: ms / 1000, lagSeconds, sinceEventSeconds, gauges };
  return { id, outcome, error: errors[0], measures, next };
}

/** Clamped at 0, since the time comes from another machine's clock. */
function secondsSince(time: string | undefined): number | undefined {
  return time ? Math.max(0, Date.now() - Date.parse(time)) / 1000 : undefined;
}

/** Stops waiting soon after the deadline. Otherwise a hung API server would time the host out and fail the batch. */
function unlessOverrun(running: Promise<ReconcileResult>, deadline: number): Promise<ReconcileResult> {
  const errors = ["the API server had not answered by the deadline"];
  const overrun: ReconcileResult = { outcome: "failed", errors, changes: [], written: [], warnings: [], problems: [] };
  const waitMs = Math.min(Math.max(0, deadline - Date.now()) + OVERRUN_MS, LONGEST_TIMER_MS);
  return new Promise((resolve) => {
    const timer = setTimeout(resolve, waitMs, overrun);
    void running.then(resolve).finally(() => clearTimeout(timer));
  });
}

function levelOf({ outcome, errors, warnings }: ReconcileResult): "error" | "warn" | "info" {
  if (outcome === "failed") return "error";
  return errors.length + warnings.length > 0 ? "warn" : "info";
}

/** The retry or timer that follows a reconcile, if any. */
function nextAfter(message: Message, { outcome, wakeAt, retryAfterMs = 0 }: ReconcileResult): Receipt["next"] {
  const requeue = (cause: string, time: number, attempt = 0): Receipt["next"] => {
    const notBefore = new Date(time).toISOString();
    // A retry continues the change that caused it, so it keeps the id and `seenAt`. A timer does not.
    const origin = cause === "timer" ? {} : { id: message.id, seenAt: message.seenAt };
    const again = newMessage(message.function, message.key, cause);
    return { message: { ...again, ...origin, attempt, dueAt: notBefore }, notBefore };
  };
  if (outcome === "interrupted") return requeue("unfinished pass", Date.now());
  if (outcome === "changed" || outcome === "unchanged")
    return wakeAt && requeue("timer", Math.min(wakeAt.getTime(), Date.now() + LONGEST_TIMER_MS));
  const retryAt = Date.now() + backoffMs(message.attempt, FIRST_RETRY_MS[outcome], LONGEST_RETRY_MS);
  const time = Math.max(Math.min(retryAt, wakeAt?.getTime() ?? retryAt), Date.now() + retryAfterMs);
  return requeue("retry", time, message.attempt + 1);
}
