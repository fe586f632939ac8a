// The query API that Prometheus, Thanos and Cortex share: https://prometheus.io/docs/prometheus/latest/querying/api/
import * as z from "zod";
import { type Metric, numberIn } from "../../shared/api/keptn/metrics.ts";
import { parseJsonAs } from "../../shared/api/parse.ts";
import { durationMs } from "../../shared/util/duration.ts";
import { aggregate } from "./aggregation.ts";

const LONGEST_QUOTE = 200;

/** Prometheus explains these failures in its reply. */
const EXPLAINED = [400, 422];

export type Query = { path: string; fields: Record<string, string> };

/** `secrets` are what was sent to log in. No text that is taken from the body may repeat them. */
export type Reply = { status: number; body: string; secrets: (string | undefined)[] };

export type Reading =
  { value: string; raw: string | string[]; warning?: string; error?: undefined } | { value?: undefined; error: string };

const sampleText = z
  .string()
  .max(400)
  .refine((text) => text === "NaN" || !Number.isNaN(numberIn(text)));
const sample = z.tuple([z.number(), sampleText]).transform(([, text]) => text);

const envelope = z.object({
  status: z.string(),
  errorType: z.string().optional(),
  error: z.string().optional(),
  warnings: z.array(z.string()).nullish(),
  data: z.unknown().optional(),
});

/** A series of native histograms has other fields, and so does not parse. */
const seriesByType = z.union([
  z.object({ resultType: z.literal("scalar"), result: sample.transform((one) => [[one]]) }),
  z.object({
    resultType: z.literal("vector"),
    result: z.array(z.object({ value: sample }).transform(({ value }) => [value])),
  }),
  z.object({
    resultType: z.literal("matrix"),
    result: z.array(
      z.object({ values: z.array(sample), histograms: z.never().optional() }).transform(({ values }) => values),
    ),
  }),
]);

export function queryOf({ query, range }: Metric["spec"], now: Date): Query {
  const seconds = (ms: number): string => String(Math.round(ms) / 1000);
  if (!range) return { path: "/api/v1/query", fields: { query, time: seconds(now.getTime()) } };
  const intervalMs = durationMs(range.interval) ?? 0;
  const start = seconds(now.getTime() - intervalMs);
  const end = seconds(now.getTime());
  const step = seconds(range.step ? (durationMs(range.step) ?? 0) : intervalMs);
  return { path: "/api/v1/query_range", fields: { query, start, end, step } };
}

export function readingOf({ range }: Metric["spec"], { status, body, secrets }: Reply): Reading {
  if (status >= 300 && status < 400) return { error: `the server answered ${status}, and redirects are not followed` };
  const reply = status < 300 || EXPLAINED.includes(status) ? parseJsonAs(envelope, body).value : undefined;
  if (reply?.status === "error") return { error: quote(`${reply.errorType}: ${reply.error}`, secrets) };
  if (status >= 500) return { error: `server_error: server error: ${status}` };
  if (status >= 400) return { error: `client_error: client error: ${status}` };
  if (reply?.status !== "success") return { error: "the reply is not that of a Prometheus query API" };

  const data = seriesByType.safeParse(reply.data).data;
  if (!data || (data.resultType === "matrix") !== Boolean(range)) return { error: "could not cast result" };
  const [points = [], ...more] = data.result;
  if (more.length > 0) return { error: "too many values in query result" };
  const last = points.at(-1);
  if (last === undefined) return { error: "no values in query result" };
  const warning = reply.warnings?.length ? quote(reply.warnings.join("; "), secrets) : undefined;
  if (!range?.aggregation) return { value: last, raw: last, warning };
  return { value: aggregate(range.aggregation, points), raw: points, warning };
}

function quote(text: string, secrets: Reply["secrets"]): string {
  const hidden = secrets.reduce((rest: string, secret) => (secret ? rest.replaceAll(secret, "***") : rest), text);
  return hidden.slice(0, LONGEST_QUOTE).replace(/\p{Cc}|\p{Cs}/gu, " ");
}
