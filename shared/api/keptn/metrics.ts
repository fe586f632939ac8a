// Keptn's metrics and their providers.
import * as z from "zod";
import { DURATION_PATTERN } from "../../util/duration.ts";
import { AGE, type Definition, define, textColumns } from "../definition.ts";
import { int64, text, withRules } from "../fields.ts";
import { kinds } from "../kinds.ts";
import type { ObjectOf } from "../parse.ts";
import { OLDER_VERSIONS, time, unusedStatus } from "./fields.ts";

/** Bounds the cost that the API server estimates for a rule. */
const shortText = z.string().max(64);

const range = z.object({
  interval: shortText.default("5m"),
  step: shortText.optional(),
  aggregation: z.enum(["p90", "p95", "p99", "max", "min", "avg", "median"]).optional(),
  storedResults: int64
    .refine((count) => count <= 255, "must be 255 at most")
    .meta({ type: "integer", format: "int64", maximum: 255 })
    .optional(),
});

const HAS_STEP = "(has(self.step) && self.step != '')";
const isDurationInCel = (field: string): string => `self.${field}.matches(r'${DURATION_PATTERN.source}')`;

const checkedRange = withRules(range, [
  {
    cel: `${isDurationInCel("interval")} && (!${HAS_STEP} || ${isDurationInCel("step")})`,
    holds: ({ interval, step }) => DURATION_PATTERN.test(interval) && (!step || DURATION_PATTERN.test(step)),
    message: "Forbidden! The time interval cannot be parsed. Please check for suitable conventions",
  },
  {
    cel: `!${HAS_STEP} || has(self.aggregation)`,
    holds: ({ step, aggregation }) => !step || aggregation !== undefined,
    message: "Forbidden! Aggregation field is required if defining the step field",
  },
  {
    cel: `${HAS_STEP} || !has(self.aggregation)`,
    holds: ({ step, aggregation }) => Boolean(step) || aggregation === undefined,
    message: "Forbidden! Step interval is required for the aggregation to work",
  },
]);

export const keptnMetric = define({
  kind: kinds.KeptnMetric,
  description: "A value that is fetched from a provider, for evaluations to compare with their targets.",
  olderVersions: OLDER_VERSIONS,
  spec: z.object({
    provider: z.object({ name: z.string() }),
    query: z.string(),
    fetchIntervalSeconds: int64,
    range: checkedRange.optional(),
  }),
  status: z.object({
    value: text,
    rawValue: z.string().meta({ format: "byte" }).optional(),
    lastUpdated: time,
    errMsg: text,
    intervalResults: z.array(z.object({ value: z.string(), range, lastUpdated: time, errMsg: text })).optional(),
  }),
  columns: textColumns({
    Provider: ".spec.provider.name",
    Query: ".spec.query",
    Interval: ".spec.range.interval",
    Value: ".status.value",
    Step: ".spec.range.step",
    Aggregation: ".spec.range.aggregation",
  }),
});

export const keptnMetricsProvider = define({
  kind: kinds.KeptnMetricsProvider,
  description: "A server from which KeptnMetrics are fetched. Sluice can query Prometheus, Thanos and Cortex.",
  olderVersions: ["v1alpha2", "v1alpha3", "v1beta1"],
  spec: z.object({
    type: z
      .string()
      .regex(/cortex|datadog|dql|dynatrace|prometheus|elastic|thanos/)
      .optional(),
    targetServer: z.string(),
    secretKeyRef: z.object({ name: text, key: z.string(), optional: z.boolean().optional() }).optional(),
    insecureSkipTlsVerify: z.boolean().default(false),
  }),
  status: unusedStatus,
  shortNames: ["kmp"],
  columns: [...textColumns({ Type: ".spec.type", Server: ".spec.targetServer" }), AGE],
});

export const definitions: Definition[] = [keptnMetric, keptnMetricsProvider];

export type Metric = ObjectOf<typeof keptnMetric>;
export type MetricRange = z.infer<typeof range>;

export function missingProviderMessage(name: unknown): string {
  return `there is no KeptnMetricsProvider ${JSON.stringify(name)} in this namespace`;
}

/** This is stricter than `Number`, which reads blanks as 0. Prometheus writes infinity as `+Inf`. */
export function numberIn(value: string): number {
  if (/^[+-]?inf(inity)?$/i.test(value)) return value.startsWith("-") ? -Infinity : Infinity;
  return /^[+-]?(\d+(\.\d*)?|\.\d+)(e[+-]?\d+)?$/i.test(value) ? Number(value) : Number.NaN;
}
