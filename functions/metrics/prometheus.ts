// The query API that Prometheus, Thanos and Cortex share: https://prometheus.io/docs/prometheus/latest/querying/api/
import * as z from "zod";
import { type Metric, numberIn } from "../../shared/api/keptn/metrics.ts";
import { parseJsonAs } from "../../shared/api/parse.ts";
import { durationMs } from "../../shared/util/duration.ts";
import { aggregate } from "./aggregation.ts";

const LONGEST_QUOTE = 200;
/** How far the last point may be from the time that was asked for. A query frontend can round that time down to a whole step. */
const OLDEST_POINT_SECONDS = 60;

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
const sample = z.tuple([z.number(), sampleText]).transform(([time, text]) => ({ time, text }));

const envelope = z.object({
  status: z.string(),
  errorType: z.string().optional(),
  error: z.string().optional(),
  warnings: z.array(z.string()).nullish(),
  isPartial: z.boolean().optional(),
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

/** Only an aggregation needs a range of points. The last point of a range is the current result. */
export function queryOf({ query, range }: Metric["spec"], now: Date): Query {
  const seconds = (ms: number): string => String(Math.round(ms) / 1000);
  // Unless it is told not to, Thanos answers from those of its stores that it can reach.
  const always = { query, partial_response: "false" };
  const end = seconds(now.getTime());
  if (!range?.aggregation) return { path: "/api/v1/query", fields: { ...always, time: end } };
  const intervalMs = durationMs(range.interval) ?? 0;
  const stepMs = range.step ? (durationMs(range.step) ?? 0) : intervalMs;
  // Points are counted from the start, and the last one must fall on the end.
  const start = seconds(now.getTime() - intervalMs + (intervalMs % stepMs || 0));
  return { path: "/api/v1/query_range", fields: { ...always, start, end, step: seconds(stepMs) } };
}

export function readingOf({ range }: Metric["spec"], { status, body, secrets }: Reply, askedAt: Date): Reading {
  if (status >= 300 && status < 400) return { error: `the server answered ${status}, and redirects are not followed` };
  const reply = status < 300 || EXPLAINED.includes(status) ? parseJsonAs(envelope, body).value : undefined;
  if (reply?.status === "error") return { error: quote(`${reply.errorType}: ${reply.error}`, secrets) };
  if (status >= 500) return { error: `server_error: server error: ${status}` };
  if (status >= 400) return { error: `client_error: client error: ${status}` };
  if (reply?.status !== "success") return { error: "the reply is not that of a Prometheus query API" };

  const data = seriesByType.safeParse(reply.data).data;
  if (!data || (data.resultType === "matrix" ? !range : range?.aggregation)) return { error: "could not cast result" };
  const [points = [], ...more] = data.result;
  if (more.length > 0) return { error: "too many values in query result" };
  const last = points.at(-1);
  if (last === undefined) return { error: "no values in query result" };
  const ageSeconds = Math.round(askedAt.getTime() / 1000 - last.time);
  if (ageSeconds > OLDEST_POINT_SECONDS)
    return {
      error: `the last point is ${ageSeconds} s old, and at most ${OLDEST_POINT_SECONDS} s count. A shorter range.step may help`,
    };
  const warning = reply.warnings?.length ? quote(reply.warnings.join("; "), secrets) : undefined;
  // PromQL's own warnings are about the query. Any other comes from a store that did not answer in full.
  if (reply.isPartial || reply.warnings?.some((text) => !text.startsWith("PromQL ")))
    return { error: `the answer may be partial${warning ? `: ${warning}` : ""}` };
  if (!range?.aggregation) return { value: last.text, raw: last.text, warning };
  const raw = points.map(({ text }) => text);
  return { value: aggregate(range.aggregation, raw), raw, warning };
}

function quote(text: string, secrets: Reply["secrets"]): string {
  const hidden = secrets.reduce((rest: string, secret) => (secret ? rest.replaceAll(secret, "***") : rest), text);
  return hidden.slice(0, LONGEST_QUOTE).replace(/\p{Cc}|\p{Cs}/gu, " ");
}
