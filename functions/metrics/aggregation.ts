import { type MetricRange, numberIn } from "../../shared/api/keptn/metrics.ts";
import { sumOf } from "../../shared/util/collections.ts";

type Aggregation = NonNullable<MetricRange["aggregation"]>;

const mean = (numbers: number[]): number => sumOf(numbers, (one) => one) / numbers.length;
const percentile = (rank: number) => (sorted: number[]) => sorted[Math.ceil((sorted.length * rank) / 100) - 1];

const REDUCERS: Record<Aggregation, (sorted: number[]) => number | undefined> = {
  p90: percentile(90),
  p95: percentile(95),
  p99: percentile(99),
  min: (sorted) => sorted[0],
  max: (sorted) => sorted.at(-1),
  avg: mean,
  median: (sorted) => mean(sorted.slice(Math.ceil(sorted.length / 2) - 1, Math.floor(sorted.length / 2) + 1)),
};

/** Takes and gives numbers as Prometheus writes them. One NaN makes the result NaN, which meets no objective. */
export function aggregate(aggregation: Aggregation, points: string[]): string {
  const numbers = points.map(numberIn);
  if (numbers.some(Number.isNaN)) return "NaN";
  const result = REDUCERS[aggregation](numbers.sort((left, right) => left - right || 0)) ?? Number.NaN;
  return String(result)
    .replace(/^Infinity/, "+Inf")
    .replace("-Infinity", "-Inf");
}
