import {
  keptnEvaluation,
  keptnEvaluationDefinition,
  type ObjectiveResult,
} from "../../../shared/api/keptn/evaluations.ts";
import { timestamp } from "../../../shared/api/object.ts";
import { report, type Steps, together, write } from "../../../shared/engine/steps.ts";
import { updateField, updateStatus, warning } from "../../../shared/kube/writes.ts";
import { groupBy, present } from "../../../shared/util/collections.ts";
import { durationMs } from "../../../shared/util/duration.ts";
import { ownField } from "../../../shared/util/json.ts";
import { type Evaluation, isFinished } from "../objects.ts";
import { definitionUnavailable, invalidReport, notADuration } from "../reports.ts";
import type { NamespaceState } from "../state.ts";
import { evaluateObjective } from "./objectives.ts";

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

function* attempt(state: NamespaceState, evaluation: Evaluation, retryCount: number): Steps {
  const { object, spec, status } = evaluation;
  const { value: definition, problem } = yield* state.find(keptnEvaluationDefinition, spec.evaluationDefinition);
  if (!definition) return yield* report(definitionUnavailable(object, problem, state.now));

  // Objectives on one metric share an entry, so they must all pass in the same attempt.
  const byMetric = groupBy(definition.spec.objectives, ({ keptnMetricRef, name = "" }) => keptnMetricRef?.name ?? name);
  const entries = yield* together(
    [...byMetric].map(function* ([metric, objectives]): Steps<[string, ObjectiveResult | undefined]> {
      const earlier = ownField(status?.evaluationStatus, metric);
      if (earlier?.status === "Succeeded") return [metric, earlier];
      const evaluated = yield* together(
        objectives.map((objective) => evaluateObjective(state, evaluation, definition, objective)),
      );
      const results = evaluated.includes(undefined) ? [] : present(evaluated);
      return [metric, results.findLast((result) => result.status === "Failed") ?? results.at(-1)];
    }),
  );
  // Waiting for a metric to be fetched uses no attempt.
  if (entries.some(([, result]) => !result)) return;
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
