import { Counter, Gauge, Histogram, Registry } from "prom-client";
import { METRICS, type MetricName, type Metrics } from "../../shared/runtime/metrics.ts";
import { groupBy, sumOf } from "../../shared/util/collections.ts";

const BUCKETS = [0.001, 0.005, 0.025, 0.1, 0.25, 1, 2.5, 10, 30, 120];

type Recorder = (value: number, labels: Record<string, string>, source: string) => void;

export class PrometheusMetrics implements Metrics {
  readonly #registry = new Registry();
  readonly #recorders = new Map<string, Recorder>();

  /** A key's gauge value is dropped after `staleMs` without an update, since another replica must be running it. */
  constructor(private readonly staleMs: number) {
    for (const [name, { type, labels, help }] of Object.entries(METRICS)) {
      const options = { name: `sluice_${name}`, help, labelNames: ["cluster", ...labels], registers: [this.#registry] };
      if (type === "counter") {
        const counter = new Counter<string>(options);
        this.#recorders.set(name, (value, given) => counter.inc(given, value));
      } else if (type === "histogram") {
        const histogram = new Histogram<string>({ ...options, buckets: BUCKETS });
        this.#recorders.set(name, (value, given) => histogram.observe(given, value));
      } else {
        this.#recorders.set(name, this.#gauge(options));
      }
    }
  }

  record(name: MetricName, value: number, labels: Record<string, string> = {}, source = ""): void {
    this.#recorders.get(name)?.(value, labels, source);
  }

  async exposition(): Promise<{ text: string; type: string }> {
    return { text: await this.#registry.metrics(), type: this.#registry.contentType };
  }

  #gauge(options: { name: string; help: string; labelNames: string[]; registers: Registry[] }): Recorder {
    const readings = new Map<string, { value: number; at: number; cluster: string | undefined }>();
    const isAge = options.name.endsWith("_age_seconds");
    const collect = (): void => {
      const now = Date.now();
      for (const [source, { at }] of readings) if (now - at > this.staleMs) readings.delete(source);
      gauge.reset();
      // The series must exist while all is well, since the alert SluiceDown fires when it is absent.
      gauge.set(0);
      for (const [cluster, all] of groupBy(readings.values(), (reading) => reading.cluster)) {
        // An age is recorded once for each reconcile, so the time since then is added when it is scraped.
        const oldest = Math.max(...all.map(({ value, at }) => value + (now - at) / 1000));
        gauge.set(cluster ? { cluster } : {}, isAge ? oldest : sumOf(all, ({ value }) => value));
      }
    };
    const gauge = new Gauge({ ...options, collect });
    return (value, { cluster }, source) =>
      value > 0 ? readings.set(source, { value, at: Date.now(), cluster }) : readings.delete(source);
  }
}
