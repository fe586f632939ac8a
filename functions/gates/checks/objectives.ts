// Compares one metric with one target.
import type { MetricReference, Objective, ObjectiveResult } from "../../../shared/api/keptn/evaluations.ts";
import { numberIn } from "../../../shared/api/keptn/metrics.ts";
import { crdNameOf, kinds } from "../../../shared/api/kinds.ts";
import type { KubeObject } from "../../../shared/api/object.ts";
import type { Parsed } from "../../../shared/api/parse.ts";
import type { Steps } from "../../../shared/engine/steps.ts";
import type { Evaluation, EvaluationDefinition } from "../objects.ts";
import type { NamespaceState } from "../state.ts";
import { usableValue } from "./metric-values.ts";

/** Undefined while the metric is being fetched for this evaluation. */
export function* evaluateObjective(
  state: NamespaceState,
  evaluation: Evaluation,
  definition: EvaluationDefinition,
  objective: Objective,
): Steps<ObjectiveResult | undefined> {
  const failed = (message: string, value = ""): ObjectiveResult => ({ value, status: "Failed", message });
  const reference = referenceOf(definition, objective, state.sharedNamespaces);
  if (!reference.value) return failed(reference.problem);
  const metric = yield* metricOf(state, reference.value);
  if (!metric) return failed(`${crdNameOf(kinds.KeptnMetric)} "${reference.value.name}" not found`);
  const usable = yield* usableValue(state, evaluation, metric);
  if (usable?.value === undefined) return usable && failed(usable.problem);

  const { value } = usable;
  const target = objective.evaluationTarget;
  const problem = targetProblem(target);
  if (problem) return failed(problem, value);
  const measured = numberIn(value);
  const bound = numberIn(target.slice(1));
  const isMet = target.startsWith("<") ? measured < bound : measured > bound;
  if (!isMet) return failed(`value '${value}' did not meet objective '${target}'`, value);
  return { value, status: "Succeeded", message: `value '${value}' met objective '${target}'` };
}

/** An objective of an old API version names a KeptnMetric only if its source says so. Others hold a query of their own. */
export function referenceOf(
  definition: EvaluationDefinition,
  objective: Objective,
  shared: string[],
): Parsed<MetricReference, string> {
  const { spec, object } = definition;
  const { keptnMetricRef, name = "" } = objective;
  const problem = foreignMetricProblem(object, keptnMetricRef, shared);
  if (problem) return { problem };
  if (keptnMetricRef || spec.source === "keptn-metric") return { value: keptnMetricRef ?? { name } };
  const source = JSON.stringify(spec.source ?? "");
  return {
    problem: `the source ${source} is not queried: put the query in a KeptnMetric, and name it in keptnMetricRef`,
  };
}

/** An evaluation shows the metric's value. So only the platform's own definitions may name a metric of another team. */
export function foreignMetricProblem(
  { metadata }: KubeObject,
  reference: MetricReference | undefined,
  shared: string[],
): string | undefined {
  const { namespace: own = "" } = metadata;
  const namespace = reference?.namespace;
  if (!namespace || namespace === own || shared.includes(namespace) || shared.includes(own)) return undefined;
  return `KeptnMetric ${namespace}/${reference.name} is another team's. Move it, or this definition, to ${shared[0]}`;
}

export function* metricOf(
  state: NamespaceState,
  reference: MetricReference | undefined,
): Steps<KubeObject | undefined> {
  if (reference?.namespace) return yield* state.get(kinds.KeptnMetric, reference.name, reference.namespace);
  return reference && (yield* state.getHereOrInKeptn(kinds.KeptnMetric, reference.name));
}

export function targetProblem(target: string): string | undefined {
  if (/^[<>]/.test(target) && !Number.isNaN(numberIn(target.slice(1)))) return undefined;
  return `evaluationTarget '${target}' is not < or > followed directly by a number`;
}
