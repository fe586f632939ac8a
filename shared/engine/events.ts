import pMap from "p-map";
import { kinds } from "../api/kinds.ts";
import { withSuffix } from "../api/names.ts";
import { formatRef, type KubeObject, timestamp } from "../api/object.ts";
import { ApiError, type Client } from "../kube/client.ts";
import { compareText, present } from "../util/collections.ts";
import { messageOf, summarise } from "../util/errors.ts";
import { sha256 } from "../util/hash.ts";
import { create, isStatusWrite, type NewEvent, type Result, targetOf, type Write } from "./plan.ts";

const EVENTS_AT_ONCE = 4;
/** For changes and failures in one pass; every wait gets its Event. A start on thousands of policies must not take as many writes again. */
const MOST_EVENTS = 100;
const LONGEST_MESSAGE = 1024;

interface Story {
  /** What has just happened. */
  announced: NewEvent[];
  /** What holds now, and may have been said before. */
  standing: NewEvent[];
}

export function storyOf(about: KubeObject, results: Map<Write, Result>): Story {
  const changes = [...results].flatMap(([write, { outcome, error }]) =>
    error || outcome === "gone" || write.quiet || isStatusWrite(write)
      ? []
      : `${outcome} ${formatRef(targetOf(write))}`,
  );
  const errors = [...results.values()].flatMap(({ error, isConflict }) => (error && !isConflict ? error : []));
  return {
    announced:
      changes.length > 0 ? [{ about, type: "Normal", reason: "Reconciled", message: summarise(changes.sort()) }] : [],
    standing: errors
      .slice(0, MOST_EVENTS)
      .map((message) => ({ about, type: "Warning", reason: "WriteFailed", message })),
  };
}

/** Warnings first, if some must be left out. */
function mostTelling(notices: NewEvent[]): NewEvent[] {
  if (notices.length <= MOST_EVENTS) return notices;
  return notices.toSorted((left, right) => compareText(right.type, left.type)).slice(0, MOST_EVENTS);
}

/** An Event that cannot be written stops nothing: the problems are returned, for the log. */
export async function recordEvents(
  client: Client,
  story: Story,
  now: Date,
  mustStop?: () => boolean,
): Promise<string[]> {
  const [announced, standing] = [mostTelling(story.announced), story.standing];
  const record = async (notice: NewEvent, index: number): Promise<string | undefined> => {
    if (mustStop?.()) return undefined;
    const isStanding = index >= announced.length;
    // kubectl sorts the Events of one second by name.
    const event = eventOf(notice, isStanding ? "z" : (now.getTime() + index).toString(36), now);
    try {
      if (!(isStanding && (await client.get(event)))) await client.write(create(event));
      return undefined;
    } catch (error) {
      if (error instanceof ApiError && error.code === 409) return undefined;
      return `cannot record ${notice.reason} on ${formatRef(notice.about)}: ${messageOf(error)}`;
    }
  };
  return present(await pMap([...announced, ...standing], record, { concurrency: EVENTS_AT_ONCE }));
}

/** The name follows from what is said, so that a standing notice finds its Event again. */
function eventOf({ about, type, reason, message }: NewEvent, rank: string, now: Date): KubeObject {
  const { namespace, name, uid } = about.metadata;
  const digest = sha256(JSON.stringify([about.kind, uid, reason, message])).slice(0, 12);
  return {
    ...kinds.Event,
    metadata: { namespace, name: withSuffix(name, `.${rank}${digest}`) },
    involvedObject: { apiVersion: about.apiVersion, kind: about.kind, namespace, name, uid },
    type,
    reason,
    message: message.slice(0, LONGEST_MESSAGE),
    source: { component: "sluice" },
    firstTimestamp: timestamp(now),
    lastTimestamp: timestamp(now),
    count: 1,
  };
}
