// What a version will be checked by, and which of those checks cannot run, before any has started.
import { keptnEvaluationDefinition } from "../../shared/api/keptn/checks.ts";
import { keptnAppContext } from "../../shared/api/keptn/versions.ts";
import { formatRef, type KubeObject } from "../../shared/api/object.ts";
import { present } from "../../shared/util/collections.ts";
import { metricOf, targetProblem } from "./evaluations.ts";
import { type Cohort, cohortsOf, declaredBy } from "./pods.ts";
import { runtimeOf } from "./runtimes.ts";
import type { World } from "./world.ts";
import { parseAs } from "./world.ts";

export interface DeclaredCheck {
  when: "pre" | "post" | "promotion";
  /** Such as `task migrate`. */
  label: string;
  /** The KeptnAppContext, for a check of the app. */
  context?: KubeObject;
  problems: string[];
}

export function checksOf(world: World, pod: KubeObject): { cohort: Cohort; checks: DeclaredCheck[] } | undefined {
  const [cohort] = cohortsOf(world, [pod]);
  if (!cohort) return undefined;
  const context = world.get(keptnAppContext.kind, cohort.app);
  const ofApp = context && parseAs(keptnAppContext, context).value?.spec;
  const tasks = (when: DeclaredCheck["when"], names: string[] = []): DeclaredCheck[] =>
    names.map((taskDefinition) => ({
      when,
      label: `task ${taskDefinition}`,
      problems: present([runtimeOf(world, { taskDefinition }).problem]),
    }));
  const listedIn = (lists: typeof ofApp): DeclaredCheck[] =>
    (["pre", "post"] as const).flatMap((when) => [
      ...tasks(when, lists?.[`${when}DeploymentTasks`]),
      ...(lists?.[`${when}DeploymentEvaluations`] ?? []).map((name) => ({
        when,
        label: `evaluation ${name}`,
        problems: evaluationProblems(world, name),
      })),
    ]);
  const promotion = world.settings.PROMOTION_TASKS_ENABLED ? tasks("promotion", ofApp?.promotionTasks) : [];
  const appChecks = [...listedIn(ofApp), ...promotion].map((check) => ({ ...check, context }));
  return { cohort, checks: [...appChecks, ...listedIn(declaredBy(cohort)?.spec)] };
}

function evaluationProblems(world: World, name: string): string[] {
  const { value: definition, problem } = world.find(keptnEvaluationDefinition, name);
  if (!definition) return [problem];
  return definition.spec.objectives.flatMap(({ keptnMetricRef, evaluationTarget }) =>
    present([
      !metricOf(world, keptnMetricRef) && `there is no KeptnMetric ${JSON.stringify(keptnMetricRef.name)}`,
      targetProblem(evaluationTarget),
    ]).map((found) => `${formatRef(definition.object)}: ${found}`),
  );
}
