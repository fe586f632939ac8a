// Lists the checks that a version will get and what would keep each from running, before any has started.

import { keptnEvaluationDefinition } from "../../../shared/api/keptn/checks.ts";
import { keptnAppContext } from "../../../shared/api/keptn/versions.ts";
import { formatRef, type KubeObject } from "../../../shared/api/object.ts";
import { INVALID } from "../../../shared/api/parse.ts";
import { newProblem, type Problem } from "../../../shared/api/problem.ts";
import { type Steps, together } from "../../../shared/engine/steps.ts";
import { present } from "../../../shared/util/collections.ts";
import { declaredBy, type PodGroup } from "../pods/groups.ts";
import type { NamespaceState } from "../state.ts";
import { metricOf, targetProblem } from "./evaluations.ts";
import { runtimeOf } from "./runtimes.ts";

export interface DeclaredCheck {
  when: "pre" | "post" | "promotion";
  type: "task" | "evaluation";
  definition: string;
  /** The KeptnAppContext, for a check of the app. */
  context?: KubeObject;
  problems: Problem[];
}

export function* declaredChecks(state: NamespaceState, group: PodGroup): Steps<DeclaredCheck[]> {
  const context = yield* state.get(keptnAppContext.kind, group.app);
  const ofApp = context && state.parse(keptnAppContext, context).value?.spec;
  const listedIn = (lists: typeof ofApp, context?: KubeObject): Steps<DeclaredCheck>[] =>
    (["pre", "post"] as const).flatMap((when) => [
      ...(lists?.[`${when}DeploymentTasks`] ?? []).map((name) => review(when, "task", name, context)),
      ...(lists?.[`${when}DeploymentEvaluations`] ?? []).map((name) => review(when, "evaluation", name, context)),
    ]);
  function* review(
    when: DeclaredCheck["when"],
    type: DeclaredCheck["type"],
    definition: string,
    context?: KubeObject,
  ): Steps<DeclaredCheck> {
    const problems = yield* (type === "task" ? taskProblems : evaluationProblems)(state, definition);
    return { when, type, definition, context, problems };
  }
  const promotion = (state.settings.PROMOTION_TASKS_ENABLED && ofApp?.promotionTasks) || [];
  return yield* together([
    ...listedIn(ofApp, context),
    ...promotion.map((name) => review("promotion", "task", name, context)),
    ...listedIn(declaredBy(group)?.spec),
  ]);
}

function* taskProblems(state: NamespaceState, taskDefinition: string): Steps<Problem[]> {
  return present([(yield* runtimeOf(state, { taskDefinition })).problem]);
}

function* evaluationProblems(state: NamespaceState, name: string): Steps<Problem[]> {
  const { value: definition, problem } = yield* state.find(keptnEvaluationDefinition, name);
  if (!definition) return [problem];
  const { object, spec } = definition;
  const metrics = yield* together(spec.objectives.map((objective) => metricOf(state, objective)));
  return spec.objectives.flatMap(({ keptnMetricRef, evaluationTarget }, index) => {
    const at = (key: string, code: string, text: string): Problem =>
      newProblem(object, code, `${formatRef(object)}: ${text}`, { field: ["spec", "objectives", index, key] });
    const badTarget = targetProblem(evaluationTarget);
    return present([
      !metrics[index] &&
        at("keptnMetricRef", "NotFound", `there is no KeptnMetric ${JSON.stringify(keptnMetricRef.name)}`),
      badTarget !== undefined && at("evaluationTarget", INVALID, badTarget),
    ]);
  });
}
