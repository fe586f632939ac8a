import pMap from "p-map";
import { kinds } from "../api/kinds.ts";
import { withSuffix } from "../api/names.ts";
import { formatRef, type KubeObject, type Ref, timestamp } from "../api/object.ts";
import type { Problem } from "../api/problem.ts";
import { type Client, statusOf } from "../kube/client.ts";
import {
  create,
  isStatusWrite,
  LONGEST_EVENT_MESSAGE,
  type NewEvent,
  normal,
  targetOf,
  type Write,
  warning,
} from "../kube/writes.ts";
import { compareText, groupBy, present } from "../util/collections.ts";
import { messageOf } from "../util/errors.ts";
import { summarise } from "../util/format.ts";
import { sha256 } from "../util/hash.ts";
import type { Report, WriteResult } from "./steps.ts";

const EVENTS_AT_ONCE = 4;
/** A start on thousands of policies must not cost as many Events. This does not cap the Events that a function reports. */
const MOST_EVENTS = 100;
/** Of the Normal Events that statuses bring, such as a thousand times `Enforced`. */
const MOST_OF_ONE_REASON = 20;

interface Activity {
  reports: Report[];
  /** The writes that succeeded. */
  made: [Write, WriteResult][];
  failures: Problem[];
  mutations: Problem[];
  now: Date;
  mustStop?(): boolean;
}

/**
 * An Event about a change is recorded once. Kubernetes deletes Events after an hour, so one about a state that lasts is
 * recorded whenever it is missing. An Event that cannot be written stops nothing: the errors are returned, for the log.
 */
export async function recordEvents(client: Client, activity: Activity): Promise<string[]> {
  const { now, mustStop } = activity;
  const subject = activity.reports.find((report) => report.subject)?.subject;
  const once = changeEvents(activity, subject);
  const lasting = lastingEvents(activity, subject);
  const record = async (event: NewEvent, index: number): Promise<string | undefined> => {
    if (mustStop?.()) return undefined;
    const isLasting = index >= once.length;
    // kubectl sorts the Events of one second by name.
    const object = eventObject(event, isLasting ? "z" : (now.getTime() + index).toString(36), now);
    try {
      if (!(isLasting && (await client.get(object)))) await client.write(create(object));
      return undefined;
    } catch (error) {
      if (statusOf(error) === 409) return undefined;
      return `cannot record ${event.reason} on ${formatRef(event.about)}: ${messageOf(error)}`;
    }
  };
  return present(await pMap([...once, ...lasting], record, { concurrency: EVENTS_AT_ONCE }));
}

function changeEvents({ made }: Activity, subject: Ref | undefined): NewEvent[] {
  const changes = made.flatMap(([write, { outcome }]) =>
    write.quiet || isStatusWrite(write) ? [] : `${outcome} ${formatRef(targetOf(write))}`,
  );
  const events = made.flatMap(([write]) => write.events ?? []);
  if (subject && changes.length > 0) events.unshift(normal(subject, "Reconciled", summarise(changes.sort())));
  const ofStatuses = made.flatMap(([write]) => (isStatusWrite(write) && write.events) || []);
  const byReason = groupBy(
    ofStatuses.filter(({ type }) => type === "Normal"),
    ({ reason }) => reason,
  );
  const surplus = new Set([...byReason.values()].flatMap((alike) => alike.slice(MOST_OF_ONE_REASON)));
  const kept = events.filter((event) => !surplus.has(event));
  if (kept.length <= MOST_EVENTS) return kept;
  const warningsFirst = kept.toSorted((left, right) => compareText(right.type, left.type));
  return warningsFirst.slice(0, MOST_EVENTS);
}

function lastingEvents({ reports, failures, mutations }: Activity, subject: Ref | undefined): NewEvent[] {
  const aboutWrites = [
    ...(subject ? failures.map(({ message }) => warning(subject, "WriteFailed", message)) : []),
    ...mutations.map(({ object, code, message }) => warning(object, code, message)),
  ];
  return [...aboutWrites.slice(0, MOST_EVENTS), ...reports.flatMap(({ events = [] }) => events)];
}

/** The name is derived from the content, so that a later reconcile can tell whether the Event is still there. */
function eventObject({ about, type, reason, message }: NewEvent, rank: string, now: Date): KubeObject {
  const { namespace, name, uid } = about.metadata;
  const digest = sha256(JSON.stringify([about.kind, uid, reason, message])).slice(0, 12);
  return {
    ...kinds.Event,
    metadata: { namespace, name: withSuffix(name, `.${rank}${digest}`) },
    involvedObject: { apiVersion: about.apiVersion, kind: about.kind, namespace, name, uid },
    type,
    reason,
    message: message.slice(0, LONGEST_EVENT_MESSAGE),
    source: { component: "sluice" },
    firstTimestamp: timestamp(now),
    lastTimestamp: timestamp(now),
    count: 1,
  };
}
