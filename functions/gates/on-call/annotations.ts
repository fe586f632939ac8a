// What a person can ask of a version. Both requests are annotations, so the right to patch the version decides who may.
import { formatRef, type KubeObject, timestamp } from "../../../shared/api/object.ts";
import { report, type Steps } from "../../../shared/engine/steps.ts";
import { type NewEvent, updateField, type Write, warning } from "../../../shared/kube/writes.ts";
import { splitList, unique } from "../../../shared/util/collections.ts";
import type { Version } from "../objects.ts";

/**
 * Lists the failures that no longer count: a check by the name of its KeptnTask or KeptnEvaluation, and a deployment that
 * timed out by its start time. The same request can therefore be seen any number of times, and has its effect once.
 */
const RETRY = "sluice/retry";

const RELEASED_BY = "sluice/released-by";
const RELEASED_AT = "sluice/released-at";
const RELEASE_REASON = "sluice/release-reason";

/** Kubernetes keeps an Event this long. The annotations are the lasting record. */
const EVENT_LIFETIME_MS = 3_600_000;

export function retriedFailures({ object }: Version): string[] {
  return splitList(object.metadata.annotations?.[RETRY] ?? "");
}

export function askForRetry(version: Version, failures: string[]): Write {
  return annotate(version.object, { [RETRY]: unique([...retriedFailures(version), ...failures]).join(",") });
}

export function isReleasedByHand(version: Version | undefined): boolean {
  return Boolean(version?.object.metadata.annotations?.[RELEASED_BY]);
}

export function askForRelease({ object }: Version, user: string, reason: string, now: Date): Write {
  return annotate(object, { [RELEASED_BY]: user, [RELEASED_AT]: timestamp(now), [RELEASE_REASON]: reason });
}

/** Who released a version by hand, when and why. */
export function releaseOf({ object }: Version): { by?: string; at?: string; reason?: string } {
  const annotations = object.metadata.annotations ?? {};
  return { by: annotations[RELEASED_BY], at: annotations[RELEASED_AT], reason: annotations[RELEASE_REASON] };
}

export function describeRelease(version: Version): string {
  const { by, at = "an unknown time", reason = "no reason was given" } = releaseOf(version);
  return `${by} released ${formatRef(version.object)} without its checks at ${at}: ${reason}`;
}

export function releaseEvent(version: Version, about: KubeObject): NewEvent {
  return warning(about, "ReleasedByHand", describeRelease(version));
}

export function* reportReleases(versions: Version[], now: Date): Steps {
  const isOld = (version: Version): boolean =>
    now.getTime() - Date.parse(releaseOf(version).at ?? "") > EVENT_LIFETIME_MS;
  const recent = versions.filter((version) => isReleasedByHand(version) && !isOld(version));
  yield* report({ events: recent.map((version) => releaseEvent(version, version.object)) });
}

function annotate(object: KubeObject, annotations: Record<string, string>): Write {
  const all = { ...object.metadata.annotations, ...annotations };
  // A running version's status changes all the time, and has no bearing on either request.
  return { ...updateField(object, ["metadata", "annotations"], all), ignoresResourceVersion: true };
}
