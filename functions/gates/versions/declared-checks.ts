// Lists the checks that a version will get and what would keep each from running, before any has started.
import { keptnEvaluationDefinition } from "../../../shared/api/keptn/evaluations.ts";
import { keptnApp, keptnAppContext } from "../../../shared/api/keptn/versions.ts";
import { formatRef, type KubeObject } from "../../../shared/api/object.ts";
import { INVALID } from "../../../shared/api/parse.ts";
import { newProblem, type Problem } from "../../../shared/api/problem.ts";
import { type Steps, together } from "../../../shared/engine/steps.ts";
import { present } from "../../../shared/util/collections.ts";
import { tasks } from "../checks/kinds.ts";
import { metricOf, referenceOf, targetProblem } from "../checks/objectives.ts";
import { runtimeOf } from "../checks/runtimes.ts";
import type { PodGroup } from "../pods/groups.ts";
import type { NamespaceState } from "../state.ts";
import { appCheckLists } from "./app-versions.ts";
import { APP_PHASES, type CheckLists, isEnabled, isPreCheck } from "./phases.ts";

export interface DeclaredCheck {
  type: "task" | "evaluation";
  definition: string;
  holdsPods: boolean;
  /** For a check of the app: its KeptnAppContext, or else the KeptnApp. */
  context?: KubeObject;
  problems: Problem[];
}

export function* declaredChecks(state: NamespaceState, group: PodGroup): Steps<DeclaredCheck[]> {
  const context = yield* state.get(keptnAppContext.kind, group.app);
  const app = yield* state.get(keptnApp.kind, group.app);
  const ofContext = context && state.parse(keptnAppContext, context).value?.spec;
  const ofApp = yield* checksIn(state, appCheckLists(app && state.parse(keptnApp, app).value?.spec, ofContext));
  return [
    ...ofApp.map((check) => ({ ...check, context: context ?? app })),
    ...(yield* checksIn(state, group.declared)),
  ];
}

/** An app has every check phase that a workload has, so its phases serve for both. */
function* checksIn(state: NamespaceState, lists: CheckLists = {}): Steps<DeclaredCheck[]> {
  const checks: DeclaredCheck[] = [];
  for (const phase of APP_PHASES) {
    if (!phase.checks || !isEnabled(phase, state.settings)) continue;
    const type = phase.checks === tasks ? "task" : "evaluation";
    for (const definition of lists[phase.listField] ?? []) {
      const problems = yield* (type === "task" ? taskProblems : evaluationProblems)(state, definition);
      checks.push({ type, definition, holdsPods: isPreCheck(phase), problems });
    }
  }
  return checks;
}

function* taskProblems(state: NamespaceState, taskDefinition: string): Steps<Problem[]> {
  return present([(yield* runtimeOf(state, { taskDefinition })).problem]);
}

function* evaluationProblems(state: NamespaceState, name: string): Steps<Problem[]> {
  const { value: definition, problem } = yield* state.find(keptnEvaluationDefinition, name);
  if (!definition) return [problem];
  const { object, spec } = definition;
  const references = spec.objectives.map((objective) => referenceOf(definition, objective));
  const metrics = yield* together(references.map(({ value }) => metricOf(state, value)));
  return spec.objectives.flatMap(({ evaluationTarget }, index) => {
    const { value: reference, problem } = references[index] ?? {};
    const at = (key: string, code: string, text: string): Problem =>
      newProblem(object, code, `${formatRef(object)}: ${text}`, { field: ["spec", "objectives", index, key] });
    const badTarget = targetProblem(evaluationTarget);
    return present([
      !metrics[index] &&
        at("keptnMetricRef", "NotFound", problem ?? `there is no KeptnMetric ${JSON.stringify(reference?.name)}`),
      badTarget !== undefined && at("evaluationTarget", INVALID, badTarget),
    ]);
  });
}
