import * as z from "zod";
import { type Definition, define, textColumns } from "../definition.ts";
import { int64 } from "../fields.ts";
import { kinds } from "../kinds.ts";
import { text, time } from "./fields.ts";

const metricRange = z.object({
  interval: z.string().default("5m"),
  step: text,
  aggregation: z.enum(["p90", "p95", "p99", "max", "min", "avg", "median"]).optional(),
  storedResults: int64.optional(),
});

const keptnMetric = define({
  kind: kinds.KeptnMetric,
  description: "A measured value. Sluice only reads it: something else must fill in its status.",
  spec: z.object({
    provider: z.object({ name: z.string() }),
    query: z.string(),
    fetchIntervalSeconds: int64,
    range: metricRange.optional(),
  }),
  status: z.object({
    value: text,
    rawValue: z.string().meta({ format: "byte" }).optional(),
    lastUpdated: time,
    errMsg: text,
    intervalResults: z
      .array(z.object({ value: z.string(), range: metricRange, lastUpdated: time, errMsg: text }))
      .optional(),
  }),
  columns: textColumns({ Provider: ".spec.provider.name", Query: ".spec.query", Value: ".status.value" }),
});

export const definitions: Definition[] = [keptnMetric];
