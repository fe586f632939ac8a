// Keptn's tasks and their definitions.
import * as z from "zod";
import { type Definition, define, textColumns } from "../definition.ts";
import { int32, KEEPS_UNKNOWN_FIELDS, quantity, text, withRules } from "../fields.ts";
import { kinds } from "../kinds.ts";
import { localReference } from "../pod-fields.ts";
import { duration, OLDER_VERSIONS, state, textMap, time } from "./fields.ts";

const NO_RUNTIME = "Forbidden! Either Container, Python, or Deno field must be defined";

/** Keeps unknown fields. The API server validates the rest of a container when its Job is created. */
function open<Shape extends z.ZodRawShape>(shape: Shape): z.ZodObject<Shape, z.core.$loose> {
  return z.looseObject(shape).meta({ ...KEEPS_UNKNOWN_FIELDS, additionalProperties: undefined });
}

const container = open({
  name: z.string(),
  image: text,
  env: z.array(open({ name: z.string() })).optional(),
  volumeMounts: z.array(open({ name: z.string(), mountPath: z.string() })).optional(),
  resources: open({ limits: z.record(z.string(), quantity).optional() }).optional(),
});

const parameters = {
  parameters: z.object({ map: textMap }).optional(),
  secureParameters: z.object({ secret: text }).optional(),
};

const script = z.object({
  inline: z.object({ code: text }).optional(),
  configMapRef: z.object({ name: text }).optional(),
  httpRef: z.object({ url: text }).optional(),
  functionRef: z.object({ name: text }).optional(),
  cmdParameters: text,
  ...parameters,
});

const taskLimits = { retries: int32.default(10), timeout: duration.default("5m") };

const taskContext = z
  .object({
    workloadName: z.string(),
    appName: z.string(),
    appVersion: z.string(),
    workloadVersion: z.string(),
    taskType: z.string(),
    objectType: z.string(),
    metadata: textMap,
  })
  .partial();

export type TaskContainer = z.infer<typeof container>;
export type Script = z.infer<typeof script>;
export type TaskContext = z.infer<typeof taskContext>;

export const keptnTaskDefinition = define({
  kind: kinds.KeptnTaskDefinition,
  description: "A check that runs as a Job: a container, or a Deno or Python script.",
  olderVersions: OLDER_VERSIONS,
  spec: withRules(
    z.object({
      container: container.optional(),
      deno: script.optional(),
      /** What `deno` was called up to `v1beta1`. */
      function: script.optional(),
      python: script.optional(),
      ...taskLimits,
      ttlSecondsAfterFinished: int32.default(300),
      serviceAccount: z.object({ name: z.string() }).optional(),
      automountServiceAccountToken: z.object({ type: z.boolean() }).optional(),
      imagePullSecrets: z.array(localReference).optional(),
    }),
    [
      {
        cel: "has(self.container) || has(self.deno) || has(self.python) || has(self.function)",
        holds: (spec) => Boolean(spec.container ?? spec.deno ?? spec.python ?? spec.function),
        message: NO_RUNTIME,
      },
      {
        cel: "[has(self.container), has(self.deno), has(self.python), has(self.function)].filter(given, given).size() <= 1",
        holds: (spec) => [spec.container, spec.deno, spec.python, spec.function].filter(Boolean).length <= 1,
        message: "Forbidden! Only one of Container, Python, or Deno field can be defined",
      },
    ],
  ),
  rules: [{ rule: "has(self.spec)", message: NO_RUNTIME }],
  status: z.object({ function: z.object({ configMap: text }).optional() }),
});

export const keptnTask = define({
  kind: kinds.KeptnTask,
  description: "One run of a KeptnTaskDefinition.",
  olderVersions: OLDER_VERSIONS,
  spec: z.object({
    taskDefinition: z.string(),
    checkType: text,
    context: taskContext.optional(),
    // Up to `v1alpha2`, these four stand beside the context.
    app: text,
    appVersion: text,
    workload: text,
    workloadVersion: text,
    ...parameters,
    ...taskLimits,
  }),
  status: z.object({ status: state, jobName: text, reason: text, message: text, startTime: time, endTime: time }),
  columns: textColumns({
    AppName: ".spec.context.appName",
    AppVersion: ".spec.context.appVersion",
    WorkloadName: ".spec.context.workloadName",
    WorkloadVersion: ".spec.context.workloadVersion",
    "Job Name": ".status.jobName",
    Status: ".status.status",
  }),
});

export const definitions: Definition[] = [keptnTaskDefinition, keptnTask];
