// Works out from a task's definition what its Job runs.
import { keptnTaskDefinition, type Script, type TaskContainer } from "../../../shared/api/keptn/checks.ts";
import { kinds } from "../../../shared/api/kinds.ts";
import { withSuffix } from "../../../shared/api/names.ts";
import { formatRef, type KubeObject } from "../../../shared/api/object.ts";
import type { Parsed } from "../../../shared/api/parse.ts";
import { newProblem, type Problem } from "../../../shared/api/problem.ts";
import type { Steps } from "../../../shared/engine/steps.ts";
import { fieldAt } from "../../../shared/util/json.ts";
import type { Task, TaskDefinition } from "../objects.ts";
import { CONFIG_MAP_UNAVAILABLE } from "../reports.ts";
import type { NamespaceState } from "../state.ts";

/** `code` is given if Sluice must put it into that ConfigMap. */
type Source = { url: string; code?: undefined } | { configMap: string; code?: string };

export interface ScriptRun {
  language: "deno" | "python";
  source: Source;
  parameters: Record<string, string>;
  secret?: string;
  commandArguments?: string;
}

export interface Runtime {
  definition: TaskDefinition;
  run: { container: TaskContainer } | ScriptRun;
}

export function scriptOf({ spec }: TaskDefinition): Script | undefined {
  return spec.deno ?? spec.function ?? spec.python;
}

export function codeMapName({ name }: TaskDefinition): string {
  return withSuffix(`keptnfn-${name}`, "");
}

export function codeIn(configMap: KubeObject | undefined): string | undefined {
  const code = fieldAt(configMap, ["data", "code"]);
  return typeof code === "string" ? code : undefined;
}

export function* runtimeOf(
  state: NamespaceState,
  spec: Pick<Task["spec"], "taskDefinition" | "parameters" | "secureParameters">,
): Steps<Parsed<Runtime>> {
  const { value: definition, problem } = yield* state.find(keptnTaskDefinition, spec.taskDefinition);
  if (!definition) return { problem };
  const { container } = definition.spec;
  if (container) return { value: { definition, run: { container } } };

  const own = scriptOf(definition);
  const reference = own?.functionRef?.name;
  const provider = reference ? yield* state.find(keptnTaskDefinition, reference) : { value: definition };
  if (!provider.value) {
    const problem = scriptProblem(definition, ["functionRef"], `functionRef: ${provider.problem.message}`);
    return { problem: { ...problem, cause: provider.problem } };
  }
  const source = yield* sourceOf(state, provider.value);
  if (!source.value) return source;

  const provided = scriptOf(provider.value);
  const run: ScriptRun = {
    language: provider.value.spec.python ? "python" : "deno",
    source: source.value,
    parameters: { ...spec.parameters?.map, ...provided?.parameters?.map, ...own?.parameters?.map },
    secret: spec.secureParameters?.secret || own?.secureParameters?.secret || provided?.secureParameters?.secret,
    commandArguments: own?.cmdParameters || provided?.cmdParameters,
  };
  return { value: { definition, run } };
}

function* sourceOf(state: NamespaceState, definition: TaskDefinition): Steps<Parsed<Source>> {
  const { inline, configMapRef, httpRef } = scriptOf(definition) ?? {};
  if (inline?.code) return { value: { configMap: codeMapName(definition), code: inline.code } };

  const { namespace } = definition.object.metadata;
  const name = configMapRef?.name;
  const code = name ? codeIn(yield* state.get(kinds.ConfigMap, name, namespace)) : undefined;
  if (name && code !== undefined) {
    // A Job can mount only what is in its own namespace.
    const isHere = namespace === state.namespace;
    return { value: isHere ? { configMap: name } : { configMap: codeMapName(definition), code } };
  }
  if (httpRef?.url) return { value: { url: httpRef.url } };
  if (!name) return { problem: scriptProblem(definition, [], "it has no inline code, configMapRef or httpRef") };
  const text = `configMapRef: there is no ConfigMap ${JSON.stringify(name)} with the key "code" in ${namespace}`;
  return { problem: { ...scriptProblem(definition, ["configMapRef"], text), code: CONFIG_MAP_UNAVAILABLE } };
}

function scriptProblem({ object, spec }: TaskDefinition, path: string[], text: string): Problem {
  const field = ["spec", spec.function ? "function" : spec.deno ? "deno" : "python", ...path];
  return newProblem(object, "CodeUnavailable", `${formatRef(object)}: ${text}`, { field });
}
