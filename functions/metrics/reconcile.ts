import { FETCHED_FOR, fetchInputsOf, formatFetchedFor, wasFetched } from "../../shared/api/keptn/fetches.ts";
import { type Metric, missingProviderMessage } from "../../shared/api/keptn/metrics.ts";
import { type KubeObject, timestamp } from "../../shared/api/object.ts";
import type { Parsed } from "../../shared/api/parse.ts";
import { report, type Steps, write } from "../../shared/engine/steps.ts";
import { type NewEvent, updateField, updateStatus, warning } from "../../shared/kube/writes.ts";
import { fieldAt, type JsonRecord } from "../../shared/util/json.ts";
import type { Reading } from "./prometheus.ts";
import { dueAt, nextFetch } from "./schedule.ts";
import type { Server } from "./servers.ts";

export const NO_ANALYSES =
  "Sluice does not run an Analysis. Use a KeptnEvaluationDefinition, or keep Keptn's metrics-operator";

type Fetched = Reading & { at: Date };

export interface Snapshot {
  object?: KubeObject;
  metric?: Parsed<Metric>;
  provider?: KubeObject;
  server?: Parsed<Server>;
  /** Set if a fetch was due. */
  fetched?: Fetched;
  /** An Analysis of the key's name. It is only told that nothing will come of it. */
  analysis?: KubeObject;
}

export function* reconcileMetric(snapshot: Snapshot): Steps {
  const { object, metric, server, fetched } = snapshot;
  const error = metric?.problem ?? server?.problem ?? (fetched ? fetched.error : fetchErrorOf(object));
  yield* report({ gauges: { metrics_failing: Number(error !== undefined) } });
  yield* updateMetric(snapshot);
}

export function fetchErrorOf(metric: KubeObject | undefined): string | undefined {
  return fieldAt(metric, ["status", "errMsg"])?.toString() || undefined;
}

function* updateMetric({ object, metric, provider, server, fetched, analysis }: Snapshot): Steps {
  if (analysis && fieldAt(analysis, ["status", "state"]) !== "Completed") {
    yield* report({ events: [warning(analysis, "NotSupported", NO_ANALYSES)] });
  }
  if (!object || !metric) return;
  if (!metric.value) return void (yield* write([updateStatus(object, { errMsg: metric.problem.message })]));
  if (!server) return yield* reportMissingProvider(metric.value);
  if (!server.value) return yield* store(object, provider, { errMsg: server.problem.message });
  if (!fetched) return yield* report({ wakeAt: dueAt(metric.value, provider) });

  yield* store(object, provider, statusAfter(metric.value, fetched));
  const remark = fetched.error === undefined && fetched.warning;
  const events: NewEvent[] = remark ? [warning(object, "QueryWarning", remark)] : [];
  yield* report({ events, wakeAt: nextFetch(metric.value.spec, fetched.at) });
}

/** A metric that has no provider, and that Sluice has never filled, is left to whoever writes its value by hand. */
function* reportMissingProvider({ object, spec, status }: Metric): Steps {
  const errMsg = missingProviderMessage(spec.provider.name);
  if (wasFetched(object)) return yield* store(object, undefined, { errMsg });
  if (!status?.value) yield* write([updateStatus(object, { errMsg })]);
  else if (status.errMsg === errMsg) yield* write([updateStatus(object, { errMsg: undefined })]);
}

/** A failed fetch keeps the last value, for display. Its `errMsg` keeps evaluations from using that. */
function statusAfter({ spec: { range }, status }: Metric, fetched: Fetched): JsonRecord {
  const { value = "", error: errMsg } = fetched;
  const lastUpdated = timestamp(fetched.at);
  const kept = Number(range?.storedResults ?? 0);
  const results = [...(status?.intervalResults ?? []), { value, range, lastUpdated, errMsg }];
  const always = { lastUpdated, errMsg, intervalResults: kept > 0 ? results.slice(-kept) : undefined };
  if (fetched.error !== undefined) return always;
  return { ...always, value, rawValue: Buffer.from(JSON.stringify(fetched.raw)).toString("base64") };
}

/**
 * The annotation says which spec and request the status answers, so it is written second. Both writes ignore edits that
 * were made meanwhile. Those differ from the annotation and so bring another fetch, but cannot starve a slow one.
 */
function* store(object: KubeObject, provider: KubeObject | undefined, status: JsonRecord): Steps {
  const statusWrite = { ...updateStatus(object, status), ignoresResourceVersion: true };
  const { object: stored, problem } = (yield* write([statusWrite]))(statusWrite);
  if (!stored || problem) return;
  const answered = formatFetchedFor(fetchInputsOf(object, provider));
  yield* write([
    { ...updateField(stored, ["metadata", "annotations", FETCHED_FOR], answered), ignoresResourceVersion: true },
  ]);
}
