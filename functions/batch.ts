import { type Parsed, parseJsonAs } from "../shared/api/parse.ts";
import { keyProblem, type Reconciler } from "../shared/engine/reconciler.ts";
import { type ReconcileResult, runReconcile } from "../shared/engine/run.ts";
import type { Cache } from "../shared/kube/cache.ts";
import type { Client } from "../shared/kube/client.ts";
import { type Batch, DEADLINE_MS, type Receipt } from "../shared/queues/batch.ts";
import { groupOfMessage, type Message, messageSchema, newMessage } from "../shared/queues/queue.ts";
import type { Log } from "../shared/runtime/log.ts";
import { type Metrics, recordReconcile } from "../shared/runtime/metrics.ts";
import { backoffMs } from "../shared/util/backoff.ts";
import { groupBy, unlessEmpty } from "../shared/util/collections.ts";

/** How long past the deadline a request in flight is waited for. */
const OVERRUN_MS = 3000;
const LONGEST_RETRY_MS = 60_000;
const FIRST_RETRY_MS = { conflict: 100, failed: 500 };
/** Users choose some intervals. A timer in Node holds 24 days at most, and one in SQS costs a request every 15 minutes. */
const LONGEST_TIMER_MS = 86_400_000;
const LOGGED_ITEMS = 20;

interface Host {
  reconcilers: Reconciler[];
  client: Client;
  cache: Cache;
  log: Log;
  metrics?: Metrics;
}

interface Job {
  id: string;
  message: Message;
  reconciler: Reconciler;
}

/** Runs each key once, however many of the messages name it. */
export async function runBatch(batch: Batch, host: Host, cancelled: AbortSignal): Promise<Receipt[]> {
  const deadline = batch.deadline ? Date.parse(batch.deadline) : Date.now() + DEADLINE_MS;

  const jobs: Job[] = [];
  const rejections: Receipt[] = [];
  for (const { id, body } of batch.messages) {
    const { value, problem: error } = readMessage(body, host.reconcilers);
    if (value) {
      jobs.push({ id, ...value });
    } else {
      host.log.error({ id, error }, "message rejected");
      rejections.push({ id, outcome: "rejected", error });
    }
  }

  const runs = [...groupBy(jobs, (job) => groupOfMessage(job.message)).values()].map(async (sameKey) => {
    // A fresh change restarts the backoff.
    const job = sameKey.reduce((least, other) => (other.message.attempt < least.message.attempt ? other : least));
    const receipt = await runJob(job, host, deadline, cancelled);
    for (const { message } of sameKey) {
      if (message.id && message !== job.message)
        host.log.info({ id: message.id, into: job.message.id }, "change merged");
    }
    if (host.metrics) recordReconcile(host.metrics, receipt);
    return sameKey.map(({ id }) => (id === job.id ? receipt : { id, outcome: receipt.outcome }));
  });
  return [...rejections, ...(await Promise.all(runs)).flat()];
}

export function readMessage(body: string, reconcilers: Reconciler[]): Parsed<Omit<Job, "id">, string> {
  const { value: message, problem } = parseJsonAs(messageSchema, body);
  if (!message) return { problem };
  const reconciler = reconcilers.find(({ name }) => name === message.function);
  if (!reconciler) return { problem: `function: there is none named ${JSON.stringify(message.function)}` };
  const badKey = keyProblem(reconciler, message.key);
  return badKey ? { problem: `key: ${badKey}` } : { value: { message, reconciler } };
}

async function runJob(
  { id, message, reconciler }: Job,
  host: Host,
  deadline: number,
  cancelled: AbortSignal,
): Promise<Receipt> {
  const began = performance.now();
  const lagSeconds = secondsSince(message.dueAt);
  const mustStop = (): boolean => cancelled.aborted || Date.now() >= deadline;
  const pass = await unlessOverrun(
    runReconcile(reconciler, message.key, host.client, { cache: host.cache, mustStop }),
    deadline,
  );
  const next = nextAfter(message, pass);
  host.log[levelOf(pass)](
    {
      id: message.id,
      function: message.function,
      key: message.key,
      cause: message.cause,
      attempt: message.attempt,
      outcome: pass.outcome,
      writes: pass.changes.length,
      changes: pass.changes.slice(0, LOGGED_ITEMS),
      errors: unlessEmpty(pass.errors.slice(0, LOGGED_ITEMS)),
      warnings: unlessEmpty(pass.warnings.slice(0, LOGGED_ITEMS)),
      next: next?.notBefore,
      ms: Math.round(performance.now() - began),
    },
    "pass",
  );
  const measures = {
    function: message.function,
    key: message.key,
    writes: pass.changes.length,
    seconds: (performance.now() - began) / 1000,
    lagSeconds,
    sinceEventSeconds: pass.changes.length > 0 ? secondsSince(message.seenAt) : undefined,
    gauges: pass.gauges,
  };
  return { id, outcome: pass.outcome, error: pass.errors[0], measures, next };
}

/** Never negative, though the time comes from another machine's clock. */
function secondsSince(time: string | undefined): number | undefined {
  return time ? Math.max(0, Date.now() - Date.parse(time)) / 1000 : undefined;
}

/** A silent API server must not run the host out of time, which would fail the whole batch. The pass starts no more writes. */
function unlessOverrun(pass: Promise<ReconcileResult>, deadline: number): Promise<ReconcileResult> {
  const overrun: ReconcileResult = {
    outcome: "failed",
    changes: [],
    written: [],
    errors: ["the API server had not answered by the deadline"],
    warnings: [],
    problems: [],
  };
  return new Promise((resolve) => {
    const timer = setTimeout(
      () => resolve(overrun),
      Math.min(Math.max(0, deadline - Date.now()) + OVERRUN_MS, LONGEST_TIMER_MS),
    );
    void pass.then(resolve).finally(() => clearTimeout(timer));
  });
}

function levelOf({ outcome, errors, warnings }: ReconcileResult): "error" | "warn" | "info" {
  if (outcome === "failed") return "error";
  return errors.length + warnings.length > 0 ? "warn" : "info";
}

function nextAfter(message: Message, { outcome, wakeAt, retryAfterMs = 0 }: ReconcileResult): Receipt["next"] {
  const again = (cause: string, time: number, attempt = 0): Receipt["next"] => {
    const notBefore = new Date(time).toISOString();
    // A timer is no part of the change that set it.
    const origin = cause === "timer" ? {} : { id: message.id, seenAt: message.seenAt };
    return {
      message: { ...newMessage(message.function, message.key, cause), ...origin, attempt, dueAt: notBefore },
      notBefore,
    };
  };
  if (outcome === "interrupted") return again("unfinished pass", Date.now());
  if (outcome === "changed" || outcome === "unchanged")
    return wakeAt && again("timer", Math.min(wakeAt.getTime(), Date.now() + LONGEST_TIMER_MS));
  const retryAt = Date.now() + backoffMs(message.attempt, FIRST_RETRY_MS[outcome], LONGEST_RETRY_MS);
  const time = Math.max(Math.min(retryAt, wakeAt?.getTime() ?? retryAt), Date.now() + retryAfterMs);
  return again("retry", time, message.attempt + 1);
}
