// A reconcile is a generator. It yields steps as plain data, and the engine resumes it with their results:
//
//   const resultOf = yield* write([configMap]);
//   yield* write(annotatePods(pods, resultOf(configMap).object));
import type { Kind } from "../api/kinds.ts";
import type { KubeObject, Ref } from "../api/object.ts";
import type { Problem } from "../api/problem.ts";
import type { Selector } from "../kube/client.ts";
import type { NewEvent, Write } from "../kube/writes.ts";
import type { MetricName } from "../runtime/metrics.ts";
import { present } from "../util/collections.ts";

/** Asks for one object if it has a name, and else for a list. A kind that is not installed has no objects. */
export type Lookup = Selector & { kind: Kind };

/** What a reconcile has to say besides its writes. Several reports add up. */
export interface Report {
  /** The object that gets one Event for what the reconcile changed, and one for each write that failed. */
  subject?: KubeObject;
  /** Events about a state that lasts. Each is recorded unless the cluster still has it. */
  events?: NewEvent[];
  /** What the written conditions say is wrong, as data for `sluice plan` and `sluice diff`. */
  problems?: Problem[];
  /** For the log: what is wrong, where no condition can say so. */
  warnings?: string[];
  gauges?: Partial<Record<MetricName, number>>;
  /** When to reconcile this key again, even if nothing changes. The earliest time wins. */
  wakeAt?: Date;
}

interface Step {
  writes?: Write[];
  lookups?: Lookup[];
  reports?: Report[];
  /** See `confirm`. */
  mustBeCurrent?: Lookup[];
  /** See `startConfirming`. */
  soonConfirmed?: Lookup[];
  /** See `announcePriority`. */
  priorityMs?: number;
  hasPriority?: boolean;
}

export interface WriteResult {
  /** `refused` is a write that no retry can mend. `gone` is one whose object was deleted meanwhile. */
  outcome: "created" | "configured" | "unchanged" | "deleted" | "gone" | "failed" | "refused";
  /** What is stored now. After a failure, that is the object as it was read. */
  object: KubeObject | undefined;
  /** Why the write failed or was refused. */
  problem?: Problem;
  /** Set if the API server stored other values than the write set, as a mutating webhook makes it do. */
  mutation?: Problem;
}

/** Answers for any write that this reconcile has yielded so far. */
export type ResultOf = (write: Write) => WriteResult;

/** The code of the problem with a write that there was no time for. */
export const UNSENT = "Unsent";

interface StepResults {
  resultOf: ResultOf;
  found: ReadonlyMap<Lookup, KubeObject[]>;
}

export type Steps<Value = void> = Generator<Step, Value, StepResults>;

/**
 * The writes of one step are sent several at a time, in no fixed order, and those that would change nothing are skipped.
 * One that fails stops no other. When time runs out the reconcile is not resumed, nor after a conflict unless it isolates those.
 */
export function* write(writes: readonly (Write | undefined | false)[]): Steps<ResultOf> {
  return (yield { writes: present(writes) }).resultOf;
}

/**
 * Announces writes that must not wait. The steps before `writeWithPriority` get `ms` at most. If they need longer, or the
 * reconcile's time runs out, their remaining writes fail as `UNSENT`, and the reconcile is still resumed for those with priority.
 */
export function* announcePriority(ms: number): Steps {
  yield { priorityMs: ms };
}

/** These are sent even if time has run out. */
export function* writeWithPriority(writes: readonly (Write | undefined | false)[]): Steps<ResultOf> {
  return (yield { writes: present(writes), hasPriority: true }).resultOf;
}

/** On the watched view, the reconcile goes on only if consistent reads show that the view has these objects right. */
export function* confirm(objects: KubeObject[]): Steps {
  yield { mustBeCurrent: objects.map(lookupOf) };
}

/** On the watched view, starts the consistent reads that a later write will need, so that they run while it is planned. */
export function* startConfirming(lookups: Lookup[]): Steps {
  yield { soonConfirmed: lookups };
}

export function lookupOf({ apiVersion, kind, metadata: { namespace, name } }: Ref): Lookup {
  return { kind: { apiVersion, kind }, namespace, name };
}

/** For reads that depend on what the snapshot holds. If one fails, the reconcile fails and is not resumed. */
export function* read(lookups: Lookup[]): Steps {
  yield { lookups };
}

/** The same, for a reconcile that takes the objects straight away. */
export function* find(lookups: Lookup[]): Steps<KubeObject[]> {
  const { found } = yield { lookups };
  return lookups.flatMap((lookup) => found.get(lookup) ?? []);
}

export function* report(news: Report): Steps {
  yield { reports: [news] };
}

/**
 * Runs generators side by side: each step holds the next step of every one that has not returned yet.
 * They may only write, read and report. The other steps are about the order of a whole reconcile.
 */
export function* together<Value>(generators: readonly Steps<Value>[]): Steps<Value[]> {
  const runs = generators.map((generator) => ({ generator, last: generator.next() }));
  for (;;) {
    const steps = runs.flatMap(({ last }) => (last.done ? [] : [last.value]));
    if (steps.length === 0) return runs.flatMap(({ last }) => (last.done ? [last.value] : []));
    const results = yield {
      writes: steps.flatMap(({ writes = [] }) => writes),
      lookups: steps.flatMap(({ lookups = [] }) => lookups),
      reports: steps.flatMap(({ reports = [] }) => reports),
    };
    for (const run of runs) if (!run.last.done) run.last = run.generator.next(results);
  }
}

export function failuresOf(writes: readonly (Write | undefined)[], resultOf: ResultOf): Problem[] {
  return writes.flatMap((write) => (write && resultOf(write).problem) ?? []);
}
