import type { Objective, ObjectiveResult } from "../../../shared/api/keptn/checks.ts";
import { keptnEvaluation, keptnEvaluationDefinition } from "../../../shared/api/keptn/checks.ts";
import { crdNameOf, kinds } from "../../../shared/api/kinds.ts";
import { type KubeObject, timestamp } from "../../../shared/api/object.ts";
import { report, type Steps, together, write } from "../../../shared/engine/steps.ts";
import { updateField, updateStatus, warning } from "../../../shared/kube/writes.ts";
import { groupBy } from "../../../shared/util/collections.ts";
import { durationMs } from "../../../shared/util/duration.ts";
import { fieldAt } from "../../../shared/util/json.ts";
import { type Evaluation, isFinished } from "../objects.ts";
import { definitionUnavailable, invalidReport, notADuration } from "../reports.ts";
import type { NamespaceState } from "../state.ts";

/** Holds the number of the last attempt and its time, for which Keptn's status has no field. */
const LAST_ATTEMPT = "sluice/last-attempt";
const SHORTEST_INTERVAL_MS = 100;

export function* runEvaluations(state: NamespaceState, evaluations: Evaluation[]): Steps {
  const running = evaluations.filter(({ status }) => !isFinished(status?.overallStatus));
  yield* together(running.map((evaluation) => runEvaluation(state, evaluation)));
}

function* runEvaluation(state: NamespaceState, evaluation: Evaluation): Steps {
  const { object, name, spec } = evaluation;
  const intervalMs = durationMs(spec.retryInterval);
  if (intervalMs === undefined) {
    return yield* report(invalidReport(notADuration(object, "retryInterval", spec.retryInterval)));
  }
  const attempts = attemptsOf(evaluation);
  const due = attempts === 0 ? state.now : nextAttemptOf(evaluation, intervalMs);
  if (due && due > state.now) return yield* report({ wakeAt: due });
  if (due && (attempts === 0 || attempts < spec.retries)) yield* attempt(state, evaluation, attempts + 1);
  else if (due) yield* write([updateStatus(object, { overallStatus: "Failed", endTime: timestamp(state.now) })]);

  // The time is noted after the attempt, so a reconcile that is cut off between the two only makes the wait longer.
  const stored = state.valid(keptnEvaluation, name);
  if (!stored || isFinished(stored.status?.overallStatus)) return;
  if (attemptsOf(stored) === 0 || nextAttemptOf(stored, intervalMs)) return;
  const note = `${attemptsOf(stored)} ${state.now.toISOString()}`;
  yield* write([updateField(stored.object, ["metadata", "annotations", LAST_ATTEMPT], note)]);
  yield* report({ wakeAt: nextAttemptOf(state.valid(keptnEvaluation, name) ?? stored, intervalMs) });
}

function attemptsOf({ status }: Evaluation): number {
  return Number(status?.retryCount ?? 0);
}

/** Undefined if the time of the last attempt has not been noted. */
function nextAttemptOf(evaluation: Evaluation, intervalMs: number): Date | undefined {
  const [noted, time = ""] = evaluation.object.metadata.annotations?.[LAST_ATTEMPT]?.split(" ") ?? [];
  const due = new Date(Date.parse(time) + Math.max(intervalMs, SHORTEST_INTERVAL_MS));
  return Number(noted) === attemptsOf(evaluation) && !Number.isNaN(due.getTime()) ? due : undefined;
}

function* attempt(state: NamespaceState, { object, spec, status }: Evaluation, retryCount: number): Steps {
  const { value: definition, problem } = yield* state.find(keptnEvaluationDefinition, spec.evaluationDefinition);
  if (!definition) return yield* report(definitionUnavailable(object, problem, state.now));

  // Objectives on one metric share an entry, so they must all pass in the same attempt.
  const byMetric = groupBy(definition.spec.objectives, ({ keptnMetricRef }) => keptnMetricRef.name);
  const entries = yield* together(
    [...byMetric].map(function* ([metric, objectives]): Steps<[string, ObjectiveResult | undefined]> {
      const earlier = status?.evaluationStatus?.[metric];
      if (earlier?.status === "Succeeded") return [metric, earlier];
      const results = yield* together(objectives.map((objective) => judge(state, objective)));
      return [metric, results.findLast((result) => result.status === "Failed") ?? results.at(-1)];
    }),
  );
  const hasPassed = entries.every(([, result]) => result?.status === "Succeeded");
  const update = updateStatus(object, {
    overallStatus: hasPassed ? "Succeeded" : "Progressing",
    retryCount,
    evaluationStatus: Object.fromEntries(entries),
    startTime: status?.startTime ?? timestamp(state.now),
    endTime: hasPassed ? timestamp(state.now) : undefined,
  });
  const missing = entries.flatMap(([, result]) => (result?.value === "" && result.message) || []);
  const events = retryCount === 1 ? missing.map((why) => warning(object, "MetricUnavailable", why)) : [];
  yield* write([{ ...update, events }]);
}

export function* metricOf(state: NamespaceState, { keptnMetricRef }: Objective): Steps<KubeObject | undefined> {
  const { name, namespace } = keptnMetricRef;
  if (namespace) return yield* state.get(kinds.KeptnMetric, name, namespace);
  return yield* state.getHereOrInKeptn(kinds.KeptnMetric, name);
}

export function targetProblem(target: string): string | undefined {
  if (/^[<>]/.test(target) && !Number.isNaN(numberIn(target.slice(1)))) return undefined;
  return `evaluationTarget '${target}' is not < or > followed directly by a number`;
}

function* judge(state: NamespaceState, objective: Objective): Steps<ObjectiveResult> {
  const [name, target] = [objective.keptnMetricRef.name, objective.evaluationTarget];
  const metric = yield* metricOf(state, objective);
  const failed = (message: string, value = ""): ObjectiveResult => ({ value, status: "Failed", message });
  if (!metric) return failed(`${crdNameOf(kinds.KeptnMetric)} "${name}" not found`);
  const value = fieldAt(metric, ["status", "value"]);
  if (typeof value !== "string" || !value) return failed(`empty value for: ${name}`);
  if (!fieldAt(metric, ["status", "rawValue"])) return failed(`empty rawValue for: ${name}`);

  const problem = targetProblem(target);
  if (problem) return failed(problem, value);
  const [measured, bound] = [numberIn(value), numberIn(target.slice(1))];
  const isMet = target.startsWith("<") ? measured < bound : measured > bound;
  if (!isMet) return failed(`value '${value}' did not meet objective '${target}'`, value);
  return { value, status: "Succeeded", message: `value '${value}' met objective '${target}'` };
}

/** This is stricter than `Number`, which reads blanks as 0. Prometheus writes infinity as `+Inf`. */
function numberIn(text: string): number {
  if (/^[+-]?inf(inity)?$/i.test(text)) return text.startsWith("-") ? -Infinity : Infinity;
  return /^[+-]?(\d+(\.\d*)?|\.\d+)(e[+-]?\d+)?$/i.test(text) ? Number(text) : Number.NaN;
}
