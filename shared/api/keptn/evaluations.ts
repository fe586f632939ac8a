// Keptn's evaluations and their definitions.
import * as z from "zod";
import { type Definition, define, textColumns } from "../definition.ts";
import { int64 } from "../fields.ts";
import { kinds } from "../kinds.ts";
import { duration, state, text, time, unusedStatus } from "./fields.ts";

const olderVersions = ["v1alpha1", "v1alpha2", "v1alpha3", "v1beta1"];

const evaluationLimits = { retries: int64.default(10), retryInterval: duration.default("5s") };

const objective = z.object({
  keptnMetricRef: z.object({ name: z.string(), namespace: text }),
  evaluationTarget: z.string(),
});
const objectiveResult = z.object({ value: z.string(), status: z.string(), message: text });

export type Objective = z.infer<typeof objective>;
export type ObjectiveResult = z.infer<typeof objectiveResult>;

export const keptnEvaluationDefinition = define({
  kind: kinds.KeptnEvaluationDefinition,
  description: "A check that compares KeptnMetrics with targets.",
  olderVersions,
  spec: z.object({ objectives: z.array(objective), ...evaluationLimits }),
  status: unusedStatus,
  shortNames: ["ked"],
});

export const keptnEvaluation = define({
  kind: kinds.KeptnEvaluation,
  description: "One run of a KeptnEvaluationDefinition.",
  olderVersions,
  spec: z.object({
    evaluationDefinition: z.string(),
    checkType: text,
    appName: text,
    appVersion: text,
    workload: text,
    workloadVersion: z.string(),
    ...evaluationLimits,
  }),
  status: z.object({
    overallStatus: state,
    retryCount: int64.default(0),
    evaluationStatus: z.record(z.string(), objectiveResult).optional(),
    startTime: time,
    endTime: time,
  }),
  shortNames: ["ke"],
  columns: [
    ...textColumns({
      AppName: ".spec.appName",
      AppVersion: ".spec.appVersion",
      WorkloadName: ".spec.workload",
      WorkloadVersion: ".spec.workloadVersion",
      OverallStatus: ".status.overallStatus",
    }),
    { name: "RetryCount", type: "integer", jsonPath: ".status.retryCount" },
  ],
});

export const definitions: Definition[] = [keptnEvaluationDefinition, keptnEvaluation];
