import pMap from "p-map";
import { formatRef, type KubeObject, type Ref, refTo } from "../api/object.ts";
import { ApiError, type Client, type Reader } from "../kube/client.ts";
import { present, unique } from "../util/collections.ts";
import { messageOf } from "../util/errors.ts";
import { recordEvents, storyOf } from "./events.ts";
import { isStatusWrite, type Lookup, type NewEvent, type Plan, type Result, targetOf, type Write } from "./plan.ts";
import type { Reconciler } from "./reconciler.ts";
import { changesNothing, sendWrite } from "./send.ts";

const WRITES_AT_ONCE = 8;
const READS_AT_ONCE = 16;

export interface ReconcileResult {
  /** `conflict`: another writer got there first. `interrupted`: time ran out. Both leave the rest to the next pass. */
  outcome: "unchanged" | "changed" | "interrupted" | "conflict" | "failed";
  /** Such as `configured Limitador kuadrant-system/limitador`. */
  changes: string[];
  written: Ref[];
  errors: string[];
  warnings: string[];
  notices: NewEvent[];
  gauges?: Plan["gauges"];
  wakeAt?: Date;
  /** The API server's `Retry-After`. */
  retryAfterMs?: number;
}

export interface ReconcileOptions {
  now?: Date;
  /** Asked before each write. */
  mustStop?(): boolean;
}

interface Progress extends Omit<ReconcileResult, "outcome"> {
  results: Map<Write, Result>;
  announced: NewEvent[];
  subject?: KubeObject;
  failed?: boolean;
  endedBy?: "conflict" | "interrupted";
}

/** Reads, plans, and makes the writes that change something. It never throws, and one failed write stops no other. */
export async function runReconcile(
  reconciler: Reconciler,
  key: string,
  client: Client,
  options: ReconcileOptions = {},
): Promise<ReconcileResult> {
  const progress: Progress = {
    changes: [],
    written: [],
    errors: [],
    warnings: [],
    notices: [],
    announced: [],
    results: new Map(),
  };
  const { now = new Date(), mustStop } = options;
  try {
    const { isSafeOnWatchedView } = reconciler;
    const runOn = async (reader: Reader, allows?: (write: Write) => boolean): Promise<boolean> =>
      carryOut(reconciler.plan(await reconciler.read(reader, key), now), client, { mustStop, allows }, progress);
    const isOver = client.watched && isSafeOnWatchedView && (await runOn(client.watched, isSafeOnWatchedView));
    if (!isOver) await runOn(client);
  } catch (error) {
    noteFailure(progress, messageOf(error), error);
  }
  const { results, announced, subject, failed, endedBy, ...report } = progress;
  const story = subject ? storyOf(subject, results) : { announced: [], standing: [] };
  // Last, so that no change waits for its story.
  report.warnings.push(
    ...(await recordEvents(
      client,
      { announced: [...story.announced, ...announced], standing: [...story.standing, ...report.notices] },
      now,
      mustStop,
    )),
  );
  const calmOutcome = report.changes.length > 0 ? "changed" : "unchanged";
  return { outcome: failed ? "failed" : (endedBy ?? calmOutcome), ...report };
}

/** False if it stopped before writes that are not all allowed. */
async function carryOut(
  plan: Plan,
  client: Client,
  options: ReconcileOptions & { allows?(write: Write): boolean },
  progress: Progress,
): Promise<boolean> {
  const needed = plan.writes.filter((write) => !changesNothing(write));
  if (options.allows && !needed.every(options.allows)) return false;

  progress.warnings = unique([...progress.warnings, ...(plan.warnings ?? [])]);
  progress.subject ??= plan.subject;
  progress.gauges ??= plan.gauges;
  progress.notices.push(...(plan.notices ?? []));
  if (plan.wakeAt && !(progress.wakeAt && progress.wakeAt < plan.wakeAt)) progress.wakeAt = plan.wakeAt;

  const { results } = progress;
  const attempt = async (write: Write): Promise<void> => {
    if (options.mustStop?.()) progress.endedBy = "interrupted";
    if (progress.endedBy !== "interrupted") results.set(write, await attemptWrite(write, client, progress));
  };
  await pMap(needed, attempt, { concurrency: WRITES_AT_ONCE });

  if (progress.endedBy || !plan.followUp) return true;
  const found = await pMap(plan.lookups ?? [], (lookup) => lookUp(client, lookup), { concurrency: READS_AT_ONCE });
  const resultOf = (write: Write): Result => results.get(write) ?? { outcome: "unchanged", object: write.observed };
  return carryOut(plan.followUp(resultOf, new Map(found)), client, options, progress);
}

export async function lookUp(reader: Reader, lookup: Lookup): Promise<[Lookup, KubeObject[]]> {
  const { kind, ...selector } = lookup;
  if (selector.name === undefined) return [lookup, (await reader.list(kind, selector)) ?? []];
  return [lookup, present([await reader.get(refTo(kind, selector.namespace, selector.name))])];
}

async function attemptWrite(write: Write, client: Client, progress: Progress): Promise<Result> {
  const target = `${isStatusWrite(write) ? "status of " : ""}${formatRef(targetOf(write))}`;
  try {
    const result = await sendWrite(client, write);
    if (result.error) {
      progress.errors.push(result.error);
    } else if (result.outcome !== "gone") {
      progress.changes.push(`${result.outcome} ${target}`);
      progress.written.push(targetOf(write));
      if (write.action === "update") progress.announced.push(...(write.announces ?? []));
    }
    return result;
  } catch (cause) {
    const error = `cannot ${write.action} ${target}: ${messageOf(cause)}`;
    if (cause instanceof ApiError && cause.code === 409) progress.endedBy ??= "conflict";
    else noteFailure(progress, error, cause);
    // An overloaded server is not helped by the remaining writes, nor by statuses that report it.
    if (cause instanceof ApiError && cause.code === 429) progress.endedBy = "interrupted";
    return {
      outcome: "failed",
      object: write.observed,
      error,
      isConflict: cause instanceof ApiError && cause.code === 409,
    };
  }
}

function noteFailure(progress: Progress, message: string, cause: unknown): void {
  progress.failed = true;
  progress.errors.push(message);
  if (cause instanceof ApiError && cause.retryAfterMs) {
    progress.retryAfterMs = Math.max(progress.retryAfterMs ?? 0, cause.retryAfterMs);
  }
}
