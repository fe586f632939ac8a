import type { TaskContainer, TaskContext } from "../../../shared/api/keptn/checks.ts";
import { kinds } from "../../../shared/api/kinds.ts";
import { controllerReference, type KubeObject } from "../../../shared/api/object.ts";
import type { Settings } from "../../../shared/runtime/settings.ts";
import { present, sortBy, unique, unlessEmpty } from "../../../shared/util/collections.ts";
import type { JsonRecord } from "../../../shared/util/json.ts";
import type { Task } from "../objects.ts";
import { TASK_LABEL } from "../resources.ts";
import type { Runtime, ScriptRun } from "./runtimes.ts";

/** Keeps a Job from being cleaned up before its task has the result. */
export const JOB_FINALIZER = "sluice/verdict";

const CONTEXT = "KEPTN_CONTEXT";
const CODE_VOLUME = "function-mount";

/**
 * The Python image's own entry point pipes a download into the interpreter. If that fails, an empty script runs and passes.
 * The URL is only ever a variable's value, and the script is read from standard input as it is there.
 */
const DOWNLOAD_AND_RUN = [
  'code=`curl --fail --silent --show-error --location --globoff --url "$SCRIPT"` || exit 1',
  'case $code in *[![:space:]]*) ;; *) echo "$SCRIPT is empty" >&2; exit 1 ;; esac',
  `printf '%s\\n' "$code" | python3 $CMD_ARGS -`,
].join("\n");

type PodParts = { containers: [JsonRecord]; volumes: JsonRecord[] | undefined };

export function jobFor(task: Task, name: string, runtime: Runtime, timeoutMs: number, settings: Settings): KubeObject {
  const { namespace, labels, annotations } = task.object.metadata;
  const { run, definition } = runtime;
  const context = contextOf(task);
  const { appName = "", appVersion = "", workloadName, workloadVersion = "" } = context;
  return {
    ...kinds.Job,
    metadata: {
      namespace,
      name,
      labels: { ...labels, ...TASK_LABEL },
      annotations: {
        ...annotations,
        "keptn.sh/app": appName,
        "keptn.sh/version": workloadName ? workloadVersion : appVersion,
        "keptn.sh/task-name": task.name,
        ...(workloadName && { "keptn.sh/workload": workloadName }),
      },
      finalizers: [JOB_FINALIZER],
      ownerReferences: [controllerReference(task.object)],
    },
    spec: {
      backoffLimit: task.spec.retries,
      activeDeadlineSeconds: Math.floor(timeoutMs / 1000),
      ttlSecondsAfterFinished: definition.spec.ttlSecondsAfterFinished,
      template: {
        metadata: { labels, annotations },
        spec: {
          restartPolicy: "OnFailure",
          serviceAccountName: definition.spec.serviceAccount?.name,
          automountServiceAccountToken: definition.spec.automountServiceAccountToken?.type,
          imagePullSecrets: definition.spec.imagePullSecrets,
          ...("container" in run ? ownContainer(run.container, context) : scriptRunner(run, context, settings)),
        },
      },
    },
  };
}

/** Scripts get every field, in this order. */
function contextOf({ spec }: Task): TaskContext {
  const { context = {} } = spec;
  return {
    workloadName: context.workloadName || spec.workload || "",
    appName: context.appName || spec.app || "",
    appVersion: context.appVersion || spec.appVersion || "",
    workloadVersion: context.workloadVersion || spec.workloadVersion || "",
    taskType: context.taskType ?? "",
    objectType: context.objectType ?? "",
    metadata: context.metadata,
  };
}

/** The kubelet expands `$(NAME)` and `$$` in a value. A dollar from an annotation is escaped, so it stays text. */
function jsonVariable(name: string, content: JsonRecord): { name: string; value: string } {
  return { name, value: JSON.stringify(content).replace(/\$(?=[$(])/g, "\\u0024") };
}

function ownContainer(container: TaskContainer, context: JsonRecord): PodParts {
  const given = container.env ?? [];
  const variable = jsonVariable(CONTEXT, context);
  const replaced = given.map((entry) => (entry.name === CONTEXT ? variable : entry));
  const env = replaced.includes(variable) ? replaced : [...given, variable];
  const emptyDir = { medium: "Memory", sizeLimit: container.resources?.limits?.memory ?? "1Gi" };
  const mounted = unique((container.volumeMounts ?? []).map(({ name }) => name));
  return { containers: [{ ...container, env }], volumes: unlessEmpty(mounted.map((name) => ({ name, emptyDir }))) };
}

function scriptRunner(run: ScriptRun, context: JsonRecord, settings: Settings): PodParts {
  const { language, source, secret } = run;
  const mountPath = language === "deno" ? "/var/data/function.ts" : "/var/data/function.py";
  const parameters = sortBy(Object.entries(run.parameters), ([name]) => name);
  const runner = {
    name: "keptn-function-runner",
    image: language === "deno" ? settings.FUNCTION_RUNNER_IMAGE : settings.PYTHON_RUNNER_IMAGE,
    imagePullPolicy: "IfNotPresent",
    env: present([
      parameters.length > 0 && jsonVariable("DATA", Object.fromEntries(parameters)),
      jsonVariable(CONTEXT, context),
      { name: "CMD_ARGS", value: run.commandArguments || undefined },
      secret ? { name: "SECURE_DATA", valueFrom: { secretKeyRef: { name: secret, key: "SECURE_DATA" } } } : undefined,
      { name: "SCRIPT", value: "url" in source ? source.url : mountPath },
    ]),
  };
  if ("url" in source) {
    const command = language === "python" ? ["/bin/sh", "-c", DOWNLOAD_AND_RUN] : undefined;
    return { containers: [{ ...runner, command }], volumes: undefined };
  }
  return {
    containers: [{ ...runner, volumeMounts: [{ name: CODE_VOLUME, mountPath, subPath: "code", readOnly: true }] }],
    volumes: [{ name: CODE_VOLUME, configMap: { name: source.configMap } }],
  };
}
