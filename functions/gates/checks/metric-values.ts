// Decides whether the value in a KeptnMetric may be evaluated. One that is old, or whose last fetch failed, may not.

import { FETCH_REQUESTED, fetchedFor, fetchInputsOf, wasFetched } from "../../../shared/api/keptn/fetches.ts";
import { keptnMetric, type Metric, missingProviderMessage } from "../../../shared/api/keptn/metrics.ts";
import { kinds } from "../../../shared/api/kinds.ts";
import { type KubeObject, lastEditOf } from "../../../shared/api/object.ts";
import type { Parsed } from "../../../shared/api/parse.ts";
import { report, type Steps, write } from "../../../shared/engine/steps.ts";
import { isOnlySluices } from "../../../shared/kube/field-ownership.ts";
import { updateField } from "../../../shared/kube/writes.ts";
import { sameJson } from "../../../shared/util/json.ts";
import type { Evaluation } from "../objects.ts";
import { pollTime } from "../reports.ts";
import type { NamespaceState } from "../state.ts";

/** When Sluice made an evaluation. `creationTimestamp` is in whole seconds, which cannot tell two of them apart. */
export const CREATED_AT = "sluice/created-at";

/** A fetch takes 20 s at most, and another may be under way before it. */
const LONGEST_WAIT_MS = 60_000;
const STALE_GRACE_MS = 60_000;

/** The value, or why it does not count. Undefined while a fetch is awaited. */
export function* usableValue(
  state: NamespaceState,
  evaluation: Evaluation,
  object: KubeObject,
): Steps<Parsed<string, string> | undefined> {
  const { value: metric, problem } = state.parse(keptnMetric, object);
  if (!metric) return { problem: problem.message };
  const { name, spec, status = {} } = metric;
  const createdMs = creationMsOf(evaluation);
  const updatedMs = Date.parse(status.lastUpdated ?? "");
  const provider = yield* state.get(kinds.KeptnMetricsProvider, spec.provider.name, object.metadata.namespace);
  const isHandWritten = !provider && !wasFetched(object);
  if (!isHandWritten && !isFetchedFor(createdMs, metric, provider)) {
    // Something else may fill it, such as Keptn's metrics-operator, which does not say what it has answered.
    const isLater = updatedMs > Math.max(createdMs, lastEditOf(object));
    const isAnothers =
      isLater && !isOnlySluices(object.metadata, ["status", "lastUpdated"]) && !fetchedFor(object.metadata);
    if (!isAnothers && (yield* awaitFetch(state, metric, createdMs))) return undefined;
    if (!isLater) return { problem: `${name} has not been fetched since this evaluation began` };
  }
  // Sluice's own remark on a metric without a provider says nothing of a value that someone has written since.
  const isOwnRemark = !fetchedFor(object.metadata) && status.errMsg === missingProviderMessage(spec.provider.name);
  if (status.errMsg && !(isOwnRemark && status.value)) return { problem: `${name} has an error: ${status.errMsg}` };
  if (!status.value) return { problem: `empty value for: ${name}` };
  if (!status.rawValue) return { problem: `empty rawValue for: ${name}` };
  const isFresh = state.now.getTime() - updatedMs <= 2000 * Number(spec.fetchIntervalSeconds) + STALE_GRACE_MS;
  if (isFresh || isHandWritten) return { value: status.value };
  return { problem: `${name} is stale: it was last updated ${status.lastUpdated ?? "at an unknown time"}` };
}

/** Anyone can write the annotation, so it can only refine the API server's time. */
function creationMsOf({ object: { metadata } }: Evaluation): number {
  const createdMs = Date.parse(metadata.creationTimestamp ?? "");
  return Math.min(Date.parse(metadata.annotations?.[CREATED_AT] ?? "") || createdMs, createdMs + 1000);
}

/** Whether the status answers the present query and provider, and a request that is no older than the evaluation. */
function isFetchedFor(createdMs: number, { object, status }: Metric, provider: KubeObject | undefined): boolean {
  const fetched = fetchedFor(object.metadata);
  if (!fetched || !(status?.lastUpdated ?? status?.errMsg)) return false;
  const { request } = fetched;
  return sameJson(fetched, { ...fetchInputsOf(object, provider), request }) && Date.parse(request) >= createdMs;
}

/** Asks for a fetch. Returns false once it has been awaited for too long. */
function* awaitFetch(state: NamespaceState, { object }: Metric, createdMs: number): Steps<boolean> {
  const requestedMs = Date.parse(object.metadata.annotations?.[FETCH_REQUESTED] ?? "");
  const request = new Date(createdMs).toISOString();
  const asking =
    !(requestedMs >= createdMs) && updateField(object, ["metadata", "annotations", FETCH_REQUESTED], request);
  const resultOf = yield* write([asking]);
  const hasJustAsked = asking && resultOf(asking).outcome === "configured";
  const sinceMs = hasJustAsked ? state.now.getTime() : Math.max(createdMs, lastEditOf(object));
  if (state.now.getTime() - sinceMs >= LONGEST_WAIT_MS) return false;
  yield* report({ wakeAt: pollTime(state.now, new Date(sinceMs).toISOString()) });
  return true;
}
