import { fetchedFor, fetchInputsOf } from "../../shared/api/keptn/fetches.ts";
import type { Metric } from "../../shared/api/keptn/metrics.ts";
import type { KubeObject } from "../../shared/api/object.ts";
import { sameJson } from "../../shared/util/json.ts";

const SHORTEST_INTERVAL_SECONDS = 10;
const LONGEST_INTERVAL_SECONDS = 2 ** 31;

/** A new spec, provider or request makes a fetch due at once. */
export function dueAt({ object, spec, status }: Metric, provider: KubeObject | undefined): Date {
  const updatedMs = Date.parse(status?.lastUpdated ?? "");
  const isAnswered = updatedMs && sameJson(fetchedFor(object.metadata), fetchInputsOf(object, provider));
  return isAnswered ? nextFetch(spec, new Date(updatedMs)) : new Date(0);
}

export function nextFetch({ fetchIntervalSeconds }: Metric["spec"], last: Date): Date {
  const seconds = Math.min(Math.max(Number(fetchIntervalSeconds), SHORTEST_INTERVAL_SECONDS), LONGEST_INTERVAL_SECONDS);
  return new Date(last.getTime() + seconds * 1000);
}
