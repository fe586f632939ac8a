// Lists the checks that a version will get and what would keep each from running, before any has started.

import { keptnEvaluationDefinition } from "../../../shared/api/keptn/evaluations.ts";
import { keptnApp, keptnAppContext } from "../../../shared/api/keptn/versions.ts";
import { kinds } from "../../../shared/api/kinds.ts";
import { formatRef, type KubeObject } from "../../../shared/api/object.ts";
import { INVALID } from "../../../shared/api/parse.ts";
import { newProblem, type Problem } from "../../../shared/api/problem.ts";
import { type Steps, together } from "../../../shared/engine/steps.ts";
import { present } from "../../../shared/util/collections.ts";
import { type Delta, deltasBetween } from "../../../shared/util/deltas.ts";
import { fieldAt } from "../../../shared/util/json.ts";
import { tasks } from "../checks/kinds.ts";
import { metricOf, referenceOf, targetProblem } from "../checks/objectives.ts";
import { codeIn, runtimeOf } from "../checks/runtimes.ts";
import { readConfig } from "../config.ts";
import type { PodGroup } from "../pods/groups.ts";
import type { NamespaceState } from "../state.ts";
import { appCheckLists } from "./app-versions.ts";
import { APP_PHASES, type CheckLists, isEnabled, isPreCheck } from "./phases.ts";

export interface DeclaredCheck {
  type: "task" | "evaluation";
  definition: string;
  /** The field of a spec that lists it, such as `preDeploymentTasks`. */
  list: string;
  holdsPods: boolean;
  /** Whether pods stay gated if it fails. */
  isBlocking: boolean;
  /** What it runs or tests. Undefined if its definition is missing or unusable. */
  content?: unknown;
  /** For a check of the app: its KeptnAppContext, or else the KeptnApp. */
  context?: KubeObject;
  problems: Problem[];
}

export type CheckChange = { subject: "check" } & Delta<DeclaredCheck>;

type Definition = Pick<DeclaredCheck, "content" | "problems">;

/**
 * A check that moves from the workload to its app is no change. One that no longer blocks is lost, and one that tests
 * something else may be.
 */
export function checkChanges(before: DeclaredCheck[] = [], after: DeclaredCheck[] = []): CheckChange[] {
  const keyOf = ({ list, definition, isBlocking }: DeclaredCheck): string => `${list} ${definition} ${isBlocking}`;
  return deltasBetween(before, after, keyOf, ({ content }) => content).map((delta) => ({
    subject: "check",
    ...delta,
    ...(delta.change === "changed" && { change: "lost", isUncertain: true }),
  }));
}

export function* declaredChecks(state: NamespaceState, group: PodGroup): Steps<DeclaredCheck[]> {
  const context = yield* state.get(keptnAppContext.kind, group.app);
  const app = yield* state.get(keptnApp.kind, group.app);
  const ofContext = context && state.parse(keptnAppContext, context).value?.spec;
  const ofApp = yield* describeChecks(state, appCheckLists(app && state.parse(keptnApp, app).value?.spec, ofContext));
  return [
    ...ofApp.map((check) => ({ ...check, context: context ?? app })),
    ...(yield* describeChecks(state, group.declared)),
  ];
}

/** An app has every check phase that a workload has, so its phases serve for both. */
function* describeChecks(state: NamespaceState, lists: CheckLists = {}): Steps<DeclaredCheck[]> {
  const checks: DeclaredCheck[] = [];
  const { blocksDeployment } = yield* readConfig(state);
  for (const phase of APP_PHASES) {
    if (!phase.checks || !isEnabled(phase, state.settings)) continue;
    const type = phase.checks === tasks ? "task" : "evaluation";
    for (const definition of lists[phase.listField] ?? []) {
      const found = yield* (type === "task" ? taskDefinitionOf : evaluationDefinitionOf)(state, definition);
      const holdsPods = isPreCheck(phase);
      checks.push({
        type,
        definition,
        list: phase.listField,
        holdsPods,
        isBlocking: holdsPods && blocksDeployment,
        ...found,
      });
    }
  }
  return checks;
}

function* taskDefinitionOf(state: NamespaceState, taskDefinition: string): Steps<Definition> {
  const { value, problem } = yield* runtimeOf(state, { taskDefinition });
  if (!value) return { problems: [problem] };
  // `run` has the script, wherever that comes from.
  const { deno, python, function: script, ...settings } = value.definition.spec;
  const source = "source" in value.run ? value.run.source : undefined;
  const mounted =
    source && "configMap" in source && !source.code ? yield* state.get(kinds.ConfigMap, source.configMap) : undefined;
  return { content: { ...settings, ...value.run, code: codeIn(mounted) }, problems: [] };
}

function* evaluationDefinitionOf(state: NamespaceState, name: string): Steps<Definition> {
  const { value: definition, problem } = yield* state.find(keptnEvaluationDefinition, name);
  if (!definition) return { problems: [problem] };
  const { object, spec } = definition;
  const references = spec.objectives.map((objective) => referenceOf(definition, objective, state.sharedNamespaces));
  const metrics = yield* together(references.map(({ value }) => metricOf(state, value)));
  const problems = spec.objectives.flatMap(({ evaluationTarget }, index) => {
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
  const providers = yield* together(metrics.map((metric) => providerOf(state, metric)));
  const objectives = spec.objectives.map((one, index) => ({
    ...one,
    metric: metrics[index]?.spec,
    provider: providers[index]?.spec,
  }));
  return { content: { ...spec, objectives }, problems };
}

function* providerOf(state: NamespaceState, metric: KubeObject | undefined): Steps<KubeObject | undefined> {
  const name = fieldAt(metric?.spec, ["provider", "name"]);
  return typeof name === "string"
    ? yield* state.get(kinds.KeptnMetricsProvider, name, metric?.metadata.namespace)
    : undefined;
}
