// The ConfigMaps from which Jobs mount their scripts.
import { keptnTask, keptnTaskDefinition } from "../../../shared/api/keptn/checks.ts";
import { kinds } from "../../../shared/api/kinds.ts";
import { controllerReference, type KubeObject, type OwnerReference } from "../../../shared/api/object.ts";
import { type Steps, together, write } from "../../../shared/engine/steps.ts";
import { createOrUpdate, updateStatus } from "../../../shared/kube/writes.ts";
import { groupBy } from "../../../shared/util/collections.ts";
import { withField } from "../../../shared/util/json.ts";
import { isRunning, type Task, type TaskDefinition } from "../objects.ts";
import { TASK_LABEL } from "../resources.ts";
import type { NamespaceState } from "../state.ts";
import { codeIn, codeMapName, type Runtime, runtimeOf, scriptOf } from "./runtimes.ts";

type Copy = { configMap: string; code: string; owner: OwnerReference };

/** Keeps the inline code of each definition in a ConfigMap that the definition owns. */
export function* storeInlineCode(state: NamespaceState): Steps {
  yield* together(state.all(keptnTaskDefinition).map((definition) => storeCodeOf(state, definition)));
}

function* storeCodeOf(state: NamespaceState, definition: TaskDefinition): Steps {
  const { object, status } = definition;
  const { inline, configMapRef } = scriptOf(definition) ?? {};
  if (inline?.code) yield* writeCode(state, codeMapName(definition), inline.code, [controllerReference(object)]);
  const name = inline?.code ? codeMapName(definition) : configMapRef?.name || undefined;
  if (name === status?.function?.configMap) return;
  const exists = name && codeIn(yield* state.getLabelled(kinds.ConfigMap, name)) !== undefined;
  if (!exists && !status?.function?.configMap) return;
  yield* write([updateStatus(object, { function: exists ? { configMap: name } : undefined })]);
}

/** Copies the code that these tasks need from the Keptn namespace. Every running task that uses a copy owns it. */
export function* copyCode(state: NamespaceState, tasks: Task[]): Steps {
  if ((yield* copiesFor(state, tasks)).length > 0) yield* state.shared(writeCopies);
}

function* writeCopies(state: NamespaceState): Steps {
  const byName = groupBy(yield* copiesFor(state, state.all(keptnTask).filter(isRunning)), (copy) => copy.configMap);
  const ownersOf = (copies: Copy[]): OwnerReference[] => copies.map(({ owner }) => owner);
  yield* together([...byName].map(([name, copies]) => writeCode(state, name, copies[0]?.code ?? "", ownersOf(copies))));
}

function* copiesFor(state: NamespaceState, tasks: Task[]): Steps<Copy[]> {
  const runtimes = yield* together(tasks.map(({ spec }) => runtimeOf(state, spec)));
  const isOwnedByDefinition = (name: string): boolean =>
    state.where(keptnTaskDefinition, inlineCodeMapOf, name).length > 0;
  return tasks.flatMap((task, index) => {
    const source = managedSourceOf(runtimes[index]?.value);
    const { controller, blockOwnerDeletion, ...owner } = controllerReference(task.object);
    return source && !isOwnedByDefinition(source.configMap) ? { ...source, owner } : [];
  });
}

function inlineCodeMapOf(definition: TaskDefinition): string | undefined {
  return scriptOf(definition)?.inline?.code ? codeMapName(definition) : undefined;
}

/** The ConfigMap that a Job mounts and the code that belongs in it, if it is Sluice that must put the code there. */
export function managedSourceOf(runtime: Runtime | undefined): { configMap: string; code: string } | undefined {
  const source = runtime && "source" in runtime.run ? runtime.run.source : undefined;
  return source?.code === undefined ? undefined : { configMap: source.configMap, code: source.code };
}

function* writeCode(state: NamespaceState, name: string, code: string, ownerReferences: OwnerReference[]): Steps {
  const observed = yield* state.getLabelled(kinds.ConfigMap, name);
  const labels = { ...observed?.metadata.labels, ...TASK_LABEL };
  const metadata = { namespace: state.namespace, name, ...observed?.metadata, labels, ownerReferences };
  const desired: KubeObject = withField({ ...kinds.ConfigMap, ...observed, metadata }, ["data", "code"], code);
  yield* write([createOrUpdate(observed, desired)]);
}
