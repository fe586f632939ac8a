// The engine: runs one reconcile of one key, and does the I/O that its steps ask for.
import { setImmediate } from "node:timers/promises";
import pMap from "p-map";
import { formatRef, type Ref } from "../api/object.ts";
import { newProblem, type Problem } from "../api/problem.ts";
import { Cache } from "../kube/cache.ts";
import { ApiError, type Client, type Reader, type Seen, statusOf } from "../kube/client.ts";
import { isStatusWrite, targetOf, type Write } from "../kube/writes.ts";
import { unique } from "../util/collections.ts";
import { messageOf } from "../util/errors.ts";
import { CONFLICT, sendOverConflicts } from "./conflicts.ts";
import { recordEvents } from "./events.ts";
import { repeatedWrite } from "./mutations.ts";
import { lookUp, unchanged } from "./reads.ts";
import type { ReconcileContext, Reconciler } from "./reconciler.ts";
import { changesNothing, sendWrite } from "./send.ts";
import { type Lookup, type Report, type Steps, UNSENT, type WriteResult } from "./steps.ts";
import { WatchedView } from "./watched-view.ts";

const WRITES_AT_ONCE = 8;

export interface ReconcileResult extends Pick<Report, "gauges" | "wakeAt"> {
  /** `conflict`: another writer got there first. `interrupted`: time ran out. Both leave the rest to the next reconcile. */
  outcome: "unchanged" | "changed" | "interrupted" | "conflict" | "failed";
  /** Such as `configured Limitador kuadrant-system/limitador`. */
  changes: string[];
  written: Ref[];
  errors: string[];
  warnings: string[];
  problems: Problem[];
  /** The API server's `Retry-After`. */
  retryAfterMs?: number;
}

export interface ReconcileOptions extends Pick<ReconcileContext, "isChange" | "isUrgent"> {
  /** The host's cache for this cluster. Without one, the reconcile starts cold. */
  cache?: Cache;
  now?: Date;
  /** From the message. With it, a function that uses the watched view starts from that. */
  seen?: Seen;
  /** Asked before each write. */
  mustStop?(): boolean;
}

/** Reads the snapshot, runs the steps and records the Events. It never throws. */
export async function runReconcile(
  reconciler: Reconciler,
  key: string,
  client: Client,
  { cache = new Cache(), now = new Date(), seen, mustStop, ...cause }: ReconcileOptions = {},
): Promise<ReconcileResult> {
  const run = new Run(client, cache, now, mustStop, reconciler.isolatesConflicts);
  const stepsOn = async (reader: Reader): Promise<Steps> =>
    reconciler.reconcile(await reconciler.read(reader, key, now), { now, cache, ...cause });
  try {
    const isSafe = (write: Write): boolean | Lookup[] => reconciler.isSafeOnWatchedView?.(write, cache) ?? false;
    const watched = reconciler.usesWatchedView && seen && client.watchedView?.(seen);
    const view = watched && new WatchedView(watched, client, isSafe);
    const isDone = view && (await run.follow(await stepsOn(view.reader), view));
    if (!isDone) await run.follow(await stepsOn(client));
  } catch (error) {
    run.fail(messageOf(error), error);
  }
  return run.finish();
}

function describeTarget(write: Write): string {
  return `${isStatusWrite(write) ? "status of " : ""}${formatRef(targetOf(write))}`;
}

/** The progress of one reconcile. */
class Run {
  readonly #results = new Map<Write, WriteResult>();
  readonly #errors: string[] = [];
  #reports: Report[] = [];
  #failed = false;
  /** Why some of the work is left to the next reconcile. */
  #shortfall: "conflict" | "interrupted" | undefined;
  #retryAfterMs = 0;
  /** Set while writes with priority are to come: when the writes before them must stop. */
  #priorityUntil: number | undefined;

  constructor(
    private readonly client: Client,
    private readonly cache: Cache,
    private readonly now: Date,
    private readonly mustStop: ReconcileOptions["mustStop"],
    private readonly isolatesConflicts = false,
  ) {}

  /** Returns false if it stopped before a step because one of its writes is not safe on the `view`. */
  async follow(steps: Steps, view?: WatchedView): Promise<boolean> {
    this.#reports = [];
    this.#priorityUntil = undefined;
    const resultOf = (write: Write): WriteResult => this.#results.get(write) ?? unchanged(write);
    for (let step = steps.next(); !step.done; ) {
      const { writes = [], lookups = [], reports = [], mustBeCurrent = [], priorityMs, hasPriority } = step.value;
      if (priorityMs !== undefined) this.#priorityUntil = Date.now() + priorityMs;
      this.#reports.push(...reports);
      view?.startConfirming(step.value.soonConfirmed ?? []);
      const needed = writes.filter((write) => !changesNothing(write) && !this.#skipsRepeat(write));
      if (view && !(await view.allows(needed, mustBeCurrent))) return false;
      await pMap(needed, (write) => this.#send(write, hasPriority), { concurrency: WRITES_AT_ONCE });
      if (hasPriority) this.#priorityUntil = undefined;
      const isOver = this.#shortfall === "interrupted" || (this.#shortfall && !this.isolatesConflicts);
      if (isOver && this.#priorityUntil === undefined) break;
      const found = await lookUp(this.client, lookups);
      // Planning a large cluster takes a while. The webhook goes first, and so do the keys that these writes have woken.
      await setImmediate();
      step = steps.next({ resultOf, found });
    }
    return true;
  }

  fail(message: string, cause: unknown): void {
    this.#failed = true;
    this.#errors.push(message);
    if (cause instanceof ApiError) this.#retryAfterMs = Math.max(this.#retryAfterMs, cause.retryAfterMs ?? 0);
  }

  async finish(): Promise<ReconcileResult> {
    const reports = this.#reports;
    const results = [...this.#results];
    const made = results.filter(([, { outcome }]) => ["created", "configured", "deleted"].includes(outcome));
    // What the API server does to a new object is mostly defaulting, so only later writes are reported.
    const mutations = results.flatMap(([write, { mutation }]) => (write.action === "create" ? [] : (mutation ?? [])));
    const failures = results.flatMap(([, { problem }]) =>
      problem && ![CONFLICT, UNSENT].includes(problem.code) ? problem : [],
    );
    // Events come last, so that no change has to wait for one.
    const { client, now, mustStop } = this;
    const unrecorded = await recordEvents(client, { reports, made, failures, mutations, now, mustStop });
    const warnings = [...reports.flatMap(({ warnings = [] }) => warnings), ...mutations.map(({ message }) => message)];
    const wakeTimes = reports.flatMap(({ wakeAt }) => wakeAt?.getTime() ?? []);
    return {
      outcome: this.#failed ? "failed" : (this.#shortfall ?? (made.length > 0 ? "changed" : "unchanged")),
      changes: made.map(([write, { outcome }]) => `${outcome} ${describeTarget(write)}`),
      written: made.map(([write]) => targetOf(write)),
      errors: this.#errors,
      warnings: unique([...warnings, ...unrecorded]),
      problems: reports.flatMap(({ problems = [] }) => problems),
      gauges: Object.assign({}, ...reports.map(({ gauges }) => gauges)),
      wakeAt: wakeTimes.length > 0 ? new Date(Math.min(...wakeTimes)) : undefined,
      retryAfterMs: this.#retryAfterMs || undefined,
    };
  }

  #skipsRepeat(write: Write): boolean {
    const repeat = repeatedWrite(this.cache, write, this.now);
    if (repeat) this.#results.set(write, { ...unchanged(write), ...repeat });
    return repeat !== undefined;
  }

  async #send(write: Write, hasPriority = false): Promise<void> {
    if (!hasPriority && this.mustStop?.()) this.#shortfall = "interrupted";
    if (!hasPriority && (this.#shortfall === "interrupted" || Date.now() > (this.#priorityUntil ?? Infinity))) {
      const problem = newProblem(targetOf(write), UNSENT, `there was no time to write ${describeTarget(write)}`);
      this.#results.set(write, { outcome: "failed", object: write.observed, problem });
      return;
    }
    try {
      const send = (one: Write): Promise<WriteResult> => sendWrite(this.client, this.cache, one, this.now);
      const result = await (this.isolatesConflicts ? sendOverConflicts(this.client, write, send) : send(write));
      if (result.problem) this.#errors.push(result.problem.message);
      this.#results.set(write, result);
    } catch (cause) {
      const message = `cannot ${write.action} ${describeTarget(write)}: ${messageOf(cause)}`;
      const status = statusOf(cause);
      if (status === 409) this.#shortfall ??= "conflict";
      else this.fail(message, cause);
      // An overloaded server is not helped by the remaining writes, nor by statuses that report it.
      if (status === 429) this.#shortfall = "interrupted";
      const problem = newProblem(targetOf(write), status === 409 ? CONFLICT : "WriteFailed", message);
      this.#results.set(write, { outcome: "failed", object: write.observed, problem });
    }
  }
}
