import {
  keptnEvaluation,
  keptnEvaluationDefinition,
  type Objective,
  type ObjectiveResult,
} from "../../shared/api/keptn/checks.ts";
import { crdNameOf, kinds } from "../../shared/api/kinds.ts";
import { formatRef, type KubeObject, timestamp } from "../../shared/api/object.ts";
import { updateField, updateStatus } from "../../shared/kube/writes.ts";
import { groupBy } from "../../shared/util/collections.ts";
import { fieldAt } from "../../shared/util/json.ts";
import { durationMs, notADuration } from "./durations.ts";
import { type Evaluation, isFinished } from "./states.ts";
import { awaitDefinition, type Step, warn } from "./steps.ts";
import type { World } from "./world.ts";

/** The number of the last attempt and its time, for which Keptn's status has no field. */
const LAST_ATTEMPT = "sluice/last-attempt";
const SHORTEST_INTERVAL_MS = 100;

export function runEvaluations(world: World): Step[] {
  return world
    .all(keptnEvaluation)
    .filter(({ status }) => !isFinished(status?.overallStatus))
    .flatMap((evaluation) => runEvaluation(world, evaluation));
}

function runEvaluation(world: World, evaluation: Evaluation): Step[] {
  const { object, spec, status } = evaluation;
  const intervalMs = durationMs(spec.retryInterval);
  if (intervalMs === undefined) {
    return [warn(object, "Invalid", notADuration(formatRef(object), "retryInterval", spec.retryInterval))];
  }
  const attempts = Number(status?.retryCount ?? 0);
  if (attempts === 0) return attempt(world, evaluation, 1);

  // Noted after the attempt, so a pass that is cut off between the two only waits longer.
  const [noted, time = ""] = object.metadata.annotations?.[LAST_ATTEMPT]?.split(" ") ?? [];
  const due = new Date(Date.parse(time) + Math.max(intervalMs, SHORTEST_INTERVAL_MS));
  if (Number(noted) !== attempts || Number.isNaN(due.getTime())) {
    return [updateField(object, ["metadata", "annotations", LAST_ATTEMPT], `${attempts} ${world.now.toISOString()}`)];
  }
  if (due > world.now) return [due];
  if (attempts < spec.retries) return attempt(world, evaluation, attempts + 1);
  return [updateStatus(object, { overallStatus: "Failed", endTime: timestamp(world.now) })];
}

function attempt(world: World, { object, spec, status }: Evaluation, retryCount: number): Step[] {
  const { value: definition, problem } = world.find(keptnEvaluationDefinition, spec.evaluationDefinition);
  if (!definition) return awaitDefinition(world, object, problem);

  // Objectives on one metric share an entry, so they must all pass in the same attempt.
  const byMetric = groupBy(definition.spec.objectives, ({ keptnMetricRef }) => keptnMetricRef.name);
  const entries = [...byMetric].map(([metric, objectives]) => {
    const earlier = status?.evaluationStatus?.[metric];
    if (earlier?.status === "Succeeded") return [metric, earlier] as const;
    const results = objectives.map((objective) => judge(world, objective));
    return [metric, results.findLast((result) => result.status === "Failed") ?? results.at(-1)] as const;
  });
  const hasPassed = entries.every(([, result]) => result?.status === "Succeeded");
  const report = updateStatus(object, {
    overallStatus: hasPassed ? "Succeeded" : "Progressing",
    retryCount,
    evaluationStatus: Object.fromEntries(entries),
    startTime: status?.startTime ?? timestamp(world.now),
    endTime: hasPassed ? timestamp(world.now) : undefined,
  });
  const missing = entries.flatMap(([, result]) => (result?.value === "" && result.message) || []);
  return [{ ...report, events: retryCount === 1 ? missing.map((why) => warn(object, "MetricUnavailable", why)) : [] }];
}

export function metricOf(world: World, { name, namespace }: Objective["keptnMetricRef"]): KubeObject | undefined {
  if (namespace) return world.get(kinds.KeptnMetric, name, namespace);
  return world.get(kinds.KeptnMetric, name) ?? world.get(kinds.KeptnMetric, name, world.keptnNamespace);
}

export function targetProblem(target: string): string | undefined {
  if (/^[<>]/.test(target) && !Number.isNaN(numberIn(target.slice(1)))) return undefined;
  return `evaluationTarget '${target}' is not < or > followed directly by a number`;
}

function judge(world: World, { keptnMetricRef, evaluationTarget: target }: Objective): ObjectiveResult {
  const { name } = keptnMetricRef;
  const metric = metricOf(world, keptnMetricRef);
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

/** Stricter than `Number`, which reads blanks as 0. Prometheus writes infinity as `+Inf`. */
function numberIn(text: string): number {
  if (/^[+-]?inf(inity)?$/i.test(text)) return text.startsWith("-") ? -Infinity : Infinity;
  return /^[+-]?(\d+(\.\d*)?|\.\d+)(e[+-]?\d+)?$/i.test(text) ? Number(text) : Number.NaN;
}
