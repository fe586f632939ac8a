import pMap from "p-map";
import { type Parsed, parseJsonAs } from "../shared/api/parse.ts";
import { keyProblem, type Reconciler } from "../shared/engine/reconciler.ts";
import { type ReconcileResult, runReconcile } from "../shared/engine/run.ts";
import { type Cluster, type Clusters, inCluster, UnknownCluster } from "../shared/fleet/clusters.ts";
import type { TimeShare } from "../shared/fleet/time-share.ts";
import { type Batch, DEADLINE_MS, type Receipt } from "../shared/queues/batch.ts";
import { groupOfMessage, type Message, mergeMessages, messageSchema } from "../shared/queues/message.ts";
import { laneOf } from "../shared/queues/queue.ts";
import type { Log } from "../shared/runtime/log.ts";
import { type Metrics, recordReconcile } from "../shared/runtime/metrics.ts";
import { groupBy, unlessEmpty } from "../shared/util/collections.ts";
import { messageOf } from "../shared/util/errors.ts";
import { atTurn, isNewChange, LONGEST_TIMER_MS, nextAfter, postponed } from "./requeue.ts";

/** How long after the deadline a request to the API server may still finish. */
const OVERRUN_MS = 3000;
const LOGGED_ITEMS = 20;
/** In a fleet, a cluster's share of a batch: how many of its keys run at once. */
const KEYS_PER_CLUSTER = 4;
/** About six minutes of retries. A cluster's watcher may start before its entry is in the registry. */
const ATTEMPTS_WHILE_UNKNOWN = 12;

export interface BatchHost extends Clusters {
  log: Log;
  metrics?: Metrics;
  /** For a host that takes one batch at a time. Where batches run side by side, none waits for another. */
  share?: TimeShare;
}

/** A well-formed message, with its id in the batch. */
type WorkItem = { id: string; message: Message };

type BatchRun = BatchHost & { deadline: number; cancelled: AbortSignal };

/** Reconciles each key once, however many of the messages name it. Clusters run side by side. */
export async function runBatch(batch: Batch, host: BatchHost, cancelled: AbortSignal): Promise<Receipt[]> {
  const run = { ...host, cancelled, deadline: batch.deadline ? Date.parse(batch.deadline) : Date.now() + DEADLINE_MS };
  const items: WorkItem[] = [];
  const rejections: Receipt[] = [];
  for (const { id, body } of batch.messages) {
    const { value, problem } = parseJsonAs(messageSchema, body);
    if (value) items.push({ id, message: { ...value, cluster: value.cluster ?? host.defaultName } });
    else rejections.push(rejected(host.log, { id }, problem));
  }
  const runs = [...groupBy(items, ({ message }) => message.cluster)].map(([name, ofCluster]) => {
    const keys = [...groupBy(ofCluster, ({ message }) => groupOfMessage(message)).values()];
    return host.share && name ? withinShare(name, keys, host.share, run) : runKeys(name, keys, run);
  });
  return [...rejections, ...(await Promise.all(runs)).flat()];
}

async function runKeys(name: string | undefined, keys: WorkItem[][], run: BatchRun): Promise<Receipt[]> {
  const concurrency = run.fleet ? KEYS_PER_CLUSTER : Infinity;
  const receipts = await inCluster(run, name, (cluster) =>
    pMap(keys, (sameKey) => runKey(sameKey, cluster, run), { concurrency }),
  ).catch((error) => Promise.all(keys.map((sameKey) => withoutCluster(sameKey, error, run))));
  return receipts.flat();
}

/** While a cluster is over its share, its changes and timers wait for its turns. Fetches only wait, so they do not count. */
async function withinShare(name: string, keys: WorkItem[][], share: TimeShare, run: BatchRun): Promise<Receipt[]> {
  const isCounted = (sameKey: WorkItem[]): boolean => laneOf(sameKey[0]?.message) === "main";
  const isOver = share.isExceededBy(name) && keys.every(isCounted);
  const waiting = keys.filter((sameKey) => isOver && sameKey.every(({ message }) => isNewChange(message)));
  const running = keys.filter((sameKey) => !waiting.includes(sameKey));
  const began = Date.now();
  const receipts = await runKeys(name, running, run);
  if (keys.some(isCounted)) share.spend(name, Date.now() - began, waiting.length);
  if (!isOver) return receipts;

  const postponements = waiting.flatMap((sameKey): Receipt[] => {
    const { id: leadId, message } = leadOf(sameKey);
    const next = postponed(message);
    run.log.info(
      { id: message.id, cluster: name, function: message.function, key: message.key, next: next.notBefore },
      "postponed",
    );
    return sameKey.map(({ id }) => ({ id, outcome: "interrupted", next: id === leadId ? next : undefined }));
  });
  return [...postponements, ...receipts.map((one) => ({ ...one, next: one.next && atTurn(one.next) }))];
}

/** A message that these functions can run, or the reason that they cannot. */
export function readMessage(body: string, reconcilers: Reconciler[]): Parsed<Message, string> {
  const parsed = parseJsonAs(messageSchema, body);
  const problem = parsed.value && reconcilerFor(parsed.value, reconcilers).problem;
  return problem ? { problem } : parsed;
}

function reconcilerFor(message: Message, reconcilers: Reconciler[]): Parsed<Reconciler, string> {
  const reconciler = reconcilers.find(({ name }) => name === message.function);
  if (!reconciler) return { problem: `function: there is none named ${JSON.stringify(message.function)}` };
  const badKey = keyProblem(reconciler, message.key);
  return badKey ? { problem: `key: ${badKey}` } : { value: reconciler };
}

function rejected(log: Log, { id, message }: { id: string; message?: Message }, error: string): Receipt {
  log.error({ id, cluster: message?.cluster, error }, "message rejected");
  return { id, outcome: "rejected", error };
}

/** The message with the fewest attempts stands for its key, so that a new change resets the backoff. */
function leadOf(sameKey: WorkItem[]): WorkItem {
  return sameKey.reduce((least, other) => (other.message.attempt < least.message.attempt ? other : least));
}

async function runKey(sameKey: WorkItem[], { reconcilers, client, cache }: Cluster, run: BatchRun): Promise<Receipt[]> {
  const message = sameKey.map((item) => item.message).reduce(mergeMessages, leadOf(sameKey).message);
  const { value: reconciler, problem } = reconcilerFor(message, reconcilers);
  if (!reconciler) return sameKey.map((item) => rejected(run.log, item, problem));
  const mustStop = (): boolean => run.cancelled.aborted || Date.now() >= run.deadline;
  const reader = (message.versions && client.notOlderThan?.(message.versions)) ?? client;
  return receiptsFor(sameKey, run, () =>
    unlessOverrun(runReconcile(reconciler, message.key, reader, { cache, mustStop }), run.deadline),
  );
}

/** The cluster's entry is missing, invalid or unreadable. Only a message that can never run becomes a dead letter. */
async function withoutCluster(sameKey: WorkItem[], error: unknown, run: BatchRun): Promise<Receipt[]> {
  const { message } = leadOf(sameKey);
  const mayJoin = run.fleet && message.cluster && message.attempt < ATTEMPTS_WHILE_UNKNOWN;
  const problem =
    error instanceof UnknownCluster && !mayJoin
      ? error.message
      : reconcilerFor(message, run.fleet?.reconcilers ?? []).problem;
  if (problem) return sameKey.map((item) => rejected(run.log, item, problem));
  return receiptsFor(sameKey, run, async () => failure(messageOf(error)));
}

/** Runs `reconcile`, logs and measures it, and works out what follows. */
async function receiptsFor(
  sameKey: WorkItem[],
  { log, metrics }: BatchRun,
  reconcile: () => Promise<ReconcileResult>,
): Promise<Receipt[]> {
  const lead = leadOf(sameKey);
  const { message } = lead;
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
  const merged = sameKey.filter((other) => other !== lead && other.message.id);
  for (const other of merged) log.info({ id: other.message.id, cluster, into: message.id }, "change merged");

  const sinceEventSeconds = changes.length > 0 ? secondsSince(message.seenAt) : undefined;
  const measures = { ...summary, seconds: ms / 1000, lagSeconds, sinceEventSeconds, gauges };
  const receipt = { id: lead.id, outcome, error: errors[0], measures, next };
  if (metrics) recordReconcile(metrics, receipt);
  return sameKey.map(({ id }) => (id === lead.id ? receipt : { id, outcome }));
}

/** Clamped at 0, since the time comes from another machine's clock. */
function secondsSince(time: string | undefined): number | undefined {
  return time ? Math.max(0, Date.now() - Date.parse(time)) / 1000 : undefined;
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

function levelOf({ outcome, errors, warnings }: ReconcileResult): "error" | "warn" | "info" {
  if (outcome === "failed") return "error";
  return errors.length + warnings.length > 0 ? "warn" : "info";
}
