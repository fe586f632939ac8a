// From a task's definition to what its Job runs.
import { keptnTaskDefinition, type Script, type TaskContainer } from "../../shared/api/keptn/checks.ts";
import { kinds } from "../../shared/api/kinds.ts";
import { withSuffix } from "../../shared/api/names.ts";
import { formatRef, type KubeObject } from "../../shared/api/object.ts";
import type { Parsed } from "../../shared/api/parse.ts";
import { fieldAt } from "../../shared/util/json.ts";
import type { Task, TaskDefinition } from "./states.ts";
import type { World } from "./world.ts";

/** On the Jobs and ConfigMaps that Sluice makes for tasks, so that it need read no others. */
export const TASK_LABEL = { "sluice/task": "true" };

/** `code` is given if Sluice must put it into that ConfigMap. */
export type Source = { url: string } | { configMap: string; code?: string };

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
  return spec.deno ?? spec.python;
}

export function codeMapName({ name }: TaskDefinition): string {
  return withSuffix(`keptnfn-${name}`, "");
}

export function codeIn(configMap: KubeObject | undefined): string | undefined {
  const code = fieldAt(configMap, ["data", "code"]);
  return typeof code === "string" ? code : undefined;
}

export function runtimeOf(
  world: World,
  spec: Pick<Task["spec"], "taskDefinition" | "parameters" | "secureParameters">,
): Parsed<Runtime, string> {
  const { value: definition, problem } = world.find(keptnTaskDefinition, spec.taskDefinition);
  if (!definition) return { problem };
  const { container } = definition.spec;
  if (container) return { value: { definition, run: { container } } };

  const own = scriptOf(definition);
  const reference = own?.functionRef?.name;
  const provider = reference ? world.find(keptnTaskDefinition, reference) : { value: definition };
  if (!provider.value) return { problem: `${formatRef(definition.object)}: functionRef: ${provider.problem}` };
  const source = sourceOf(world, provider.value);
  if (!source.value) return source;

  const provided = scriptOf(provider.value);
  const run: ScriptRun = {
    language: provider.value.spec.deno ? "deno" : "python",
    source: source.value,
    parameters: { ...spec.parameters?.map, ...provided?.parameters?.map, ...own?.parameters?.map },
    secret: spec.secureParameters?.secret || own?.secureParameters?.secret || provided?.secureParameters?.secret,
    commandArguments: own?.cmdParameters || provided?.cmdParameters,
  };
  return { value: { definition, run } };
}

function sourceOf(world: World, definition: TaskDefinition): Parsed<Source, string> {
  const { inline, configMapRef, httpRef } = scriptOf(definition) ?? {};
  if (inline?.code) return { value: { configMap: codeMapName(definition), code: inline.code } };

  const { namespace } = definition.object.metadata;
  const name = configMapRef?.name;
  const code = name ? codeIn(world.get(kinds.ConfigMap, name, namespace)) : undefined;
  if (name && code !== undefined) {
    // A Job can mount only what is in its own namespace.
    return {
      value: namespace === world.namespace ? { configMap: name } : { configMap: codeMapName(definition), code },
    };
  }
  if (httpRef?.url) return { value: { url: httpRef.url } };
  const lack = name
    ? `configMapRef: there is no ConfigMap ${JSON.stringify(name)} with the key "code" in ${namespace}`
    : "it has no inline code, configMapRef or httpRef";
  return { problem: `${formatRef(definition.object)}: ${lack}` };
}
