// Keptn's evaluations and their definitions.
import * as z from "zod";
import { type Definition, define, textColumns } from "../definition.ts";
import { int64, text, withRules } from "../fields.ts";
import { kinds } from "../kinds.ts";
import { duration, OLDER_VERSIONS, state, time, unusedStatus } from "./fields.ts";

const evaluationLimits = { retries: int64.default(10), retryInterval: duration.default("5s") };

const metricReference = z.object({ name: z.string(), namespace: text });

/** Up to `v1alpha2`, an objective has `name` and `query`, and its definition a `source`. */
const objective = withRules(
  z.object({ keptnMetricRef: metricReference.optional(), name: text, query: text, evaluationTarget: z.string() }),
  [
    {
      cel: "has(self.keptnMetricRef) || has(self.name)",
      holds: ({ keptnMetricRef, name }) => (keptnMetricRef ?? name) !== undefined,
      message: "keptnMetricRef is required",
    },
  ],
);
const objectiveResult = z.object({ value: z.string(), status: z.string(), message: text });

export type MetricReference = z.infer<typeof metricReference>;
export type Objective = z.infer<typeof objective>;
export type ObjectiveResult = z.infer<typeof objectiveResult>;

export const keptnEvaluationDefinition = define({
  kind: kinds.KeptnEvaluationDefinition,
  description: "A check that compares KeptnMetrics with targets.",
  olderVersions: OLDER_VERSIONS,
  spec: z.object({ objectives: z.array(objective), source: text, ...evaluationLimits }),
  status: unusedStatus,
  shortNames: ["ked"],
});

export const keptnEvaluation = define({
  kind: kinds.KeptnEvaluation,
  description: "One run of a KeptnEvaluationDefinition.",
  olderVersions: OLDER_VERSIONS,
  spec: z.object({
    evaluationDefinition: z.string(),
    checkType: text,
    appName: text,
    appVersion: text,
    workload: text,
    workloadVersion: z.string(),
    /** Up to `v1alpha3`. Nothing reads it. */
    failAction: text,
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
  columns: textColumns({
    AppName: ".spec.appName",
    AppVersion: ".spec.appVersion",
    WorkloadName: ".spec.workload",
    WorkloadVersion: ".spec.workloadVersion",
    RetryCount: ".status.retryCount",
    EvaluationStatus: ".status.evaluationStatus",
    OverallStatus: ".status.overallStatus",
  }),
});

export const definitions: Definition[] = [keptnEvaluationDefinition, keptnEvaluation];
