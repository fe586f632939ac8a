// The ConfigMaps from which Jobs mount their scripts.
import { keptnTaskDefinition } from "../../shared/api/keptn/checks.ts";
import { kinds } from "../../shared/api/kinds.ts";
import { controllerReference, type KubeObject, type OwnerReference } from "../../shared/api/object.ts";
import type { Write } from "../../shared/kube/writes.ts";
import { create, updateStatus } from "../../shared/kube/writes.ts";
import { withField } from "../../shared/util/json.ts";
import { codeIn, codeMapName, runtimeOf, scriptOf, TASK_LABEL } from "./runtimes.ts";
import type { TaskDefinition } from "./states.ts";
import type { Step } from "./steps.ts";
import { unfinishedTasks } from "./tasks.ts";
import type { World } from "./world.ts";

/** A definition owns its own code. A copy from the Keptn namespace is owned by the tasks that use it. */
export function keepCode(world: World): Step[] {
  const definitions = world.all(keptnTaskDefinition);
  const wanted = new Map<string, { code: string; owners: OwnerReference[] }>();
  for (const definition of definitions) {
    const code = scriptOf(definition)?.inline?.code;
    if (code) wanted.set(codeMapName(definition), { code, owners: [controllerReference(definition.object)] });
  }
  for (const task of unfinishedTasks(world)) {
    const run = runtimeOf(world, task.spec).value?.run;
    if (!run || !("source" in run) || !("code" in run.source) || run.source.code === undefined) continue;
    const { code, owners } = wanted.get(run.source.configMap) ?? { code: run.source.code, owners: [] };
    if (owners[0]?.controller) continue;
    const { apiVersion, kind, name, uid } = controllerReference(task.object);
    wanted.set(run.source.configMap, { code, owners: [...owners, { apiVersion, kind, name, uid }] });
  }
  return [
    ...[...wanted].map(([name, { code, owners }]) => codeMap(world, name, code, owners)),
    ...definitions.flatMap((definition) => reportCode(world, definition)),
  ];
}

function codeMap(world: World, name: string, code: string, ownerReferences: OwnerReference[]): Write {
  const observed = world.getLabelled(kinds.ConfigMap, TASK_LABEL, name);
  const labels = { ...observed?.metadata.labels, ...TASK_LABEL };
  const metadata = { namespace: world.namespace, name, ...observed?.metadata, labels, ownerReferences };
  const desired: KubeObject = withField({ ...kinds.ConfigMap, ...observed, metadata }, ["data", "code"], code);
  return observed ? { action: "update", observed, desired } : create(desired);
}

function reportCode(world: World, definition: TaskDefinition): Write[] {
  const { inline, configMapRef } = scriptOf(definition) ?? {};
  const name = inline?.code ? codeMapName(definition) : configMapRef?.name || undefined;
  if (name === definition.status?.function?.configMap) return [];
  const exists = name && codeIn(world.getLabelled(kinds.ConfigMap, TASK_LABEL, name)) !== undefined;
  if (!exists && !definition.status?.function?.configMap) return [];
  return [updateStatus(definition.object, { function: exists ? { configMap: name } : undefined })];
}
