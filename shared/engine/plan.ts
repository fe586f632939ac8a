import { conditionsOf, type DesiredCondition, findCondition, withConditions } from "../api/conditions.ts";
import type { Kind } from "../api/kinds.ts";
import type { KubeObject } from "../api/object.ts";
import type { Selector } from "../kube/client.ts";
import type { Claim } from "../kube/field-ownership.ts";
import type { MetricName } from "../runtime/metrics.ts";
import { fieldAt, isRecord, type JsonRecord, withField } from "../util/json.ts";

/** `observed` is the object as the pass read it. The engine compares with it, and a write fails if it is out of date. */
export type Write = (Apply | Create | Update | Delete) & {
  /** Left out of the Event on the plan's subject. */
  quiet?: boolean;
};

/** Server-side apply: `desired` holds only the fields that `manager` owns. */
export interface Apply {
  action: "apply";
  observed: KubeObject | undefined;
  desired: KubeObject;
  manager: string;
  claims?: Claim[];
}

export interface Create {
  action: "create";
  observed?: undefined;
  desired: KubeObject;
}

/** Read, modify, write: `desired` is the whole object. */
export interface Update {
  action: "update";
  observed: KubeObject;
  desired: KubeObject;
  subresource?: "status";
  /** For a field that nobody else writes, on an object that changes all the time. */
  overAnyVersion?: boolean;
  /** Recorded as Events if the write succeeds. */
  announces?: NewEvent[];
}

export interface Delete {
  action: "delete";
  observed: KubeObject;
  desired?: undefined;
}

export interface Result {
  /** `refused` is a write that no retry can mend; `gone` is one whose object was deleted meanwhile. */
  outcome: "created" | "configured" | "unchanged" | "deleted" | "gone" | "failed" | "refused";
  /** What is stored now, which after a failure is what was observed. */
  object: KubeObject | undefined;
  /** Names the object. */
  error?: string;
  /** Another writer got there first, which is nobody's fault. */
  isConflict?: boolean;
}

/** For any earlier write of the pass. */
export type ResultOf = (write: Write) => Result;

/** What a planner has to say about an object. It becomes an Event. */
export interface NewEvent {
  about: KubeObject;
  type: "Normal" | "Warning";
  reason: string;
  message: string;
}

/** One object if it has a name, else a list. A kind that is not installed has no objects. */
export type Lookup = Selector & { kind: Kind };

export interface Plan {
  /** Made several at a time, in no fixed order. */
  writes: Write[];
  /** Further reads, for a planner that learns what it needs as it goes. */
  lookups?: Lookup[];
  /** What to do once the writes have succeeded or failed. After a conflict it is not called: the pass starts again. */
  followUp?(resultOf: ResultOf, found: ReadonlyMap<Lookup, KubeObject[]>): Plan;
  /** What holds now. Each is recorded unless its Event is still there. */
  notices?: NewEvent[];
  /** Gets one Event for what the pass changed, besides statuses, and one for each write that failed. */
  subject?: KubeObject;
  gauges?: Partial<Record<MetricName, number>>;
  /** For the log: problems that no condition can carry. */
  warnings?: string[];
  wakeAt?: Date;
}

export function targetOf(write: Write): KubeObject {
  return write.action === "delete" ? write.observed : write.desired;
}

export function isStatusWrite(write: Write): boolean {
  return write.action === "update" && write.subresource === "status";
}

export function updateField(observed: KubeObject, path: readonly string[], value: unknown): Update {
  return { action: "update", observed, desired: withField(observed, path, value) };
}

/** Replaces the given fields of the status and keeps the others. */
export function updateStatus(observed: KubeObject, fields: JsonRecord): Update {
  const stored = fieldAt(observed, ["status"]);
  const status = { ...(isRecord(stored) ? stored : {}), ...fields };
  return { ...updateField(observed, ["status"], status), subresource: "status" };
}

/** The status of one of Sluice's own kinds: its verdicts on the generation that was read. */
export function reportStatus(
  observed: KubeObject,
  verdicts: Record<string, DesiredCondition | undefined>,
  now: Date,
  { observedGeneration, ...fields }: JsonRecord = {},
): Update {
  const stored = conditionsOf(observed);
  const conditions = withConditions(stored, verdicts, now);
  const news = Object.entries(verdicts).flatMap(([type, verdict]): NewEvent[] => {
    const before = findCondition(stored, type);
    const isKnown = before?.reason === verdict?.reason && before?.message === verdict?.message;
    // That a policy is accepted says nothing that its next condition does not.
    if (!verdict || verdict.isTransient || isKnown || (type === "Accepted" && verdict.holds)) return [];
    const reason = verdict.reason === "Unknown" ? `Not${type}` : verdict.reason;
    return [{ about: observed, type: verdict.holds ? "Normal" : "Warning", reason, message: verdict.message }];
  });
  return {
    ...updateStatus(observed, {
      ...fields,
      conditions,
      observedGeneration: observedGeneration ?? observed.metadata.generation,
    }),
    announces: news,
  };
}

export function errorsOf(writes: (Write | undefined)[], resultOf: ResultOf): string[] {
  return writes.flatMap((write) => (write && resultOf(write).error) ?? []);
}

export function create(desired: KubeObject): Create {
  return { action: "create", desired };
}

export function remove(observed: KubeObject): Delete {
  return { action: "delete", observed };
}
