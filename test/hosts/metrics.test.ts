import { execFileSync } from "node:child_process";
import { existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { parse } from "yaml";
import { PrometheusMetrics } from "../../infra/hosts/prometheus.ts";
import { embeddedMetrics, METRICS, recordReconcile } from "../../shared/runtime/metrics.ts";
import { hasRigs, PROMTOOL, renderChart } from "../rigs/rigs.ts";

const alerts = parse(readFileSync("infra/chart/alerts.yaml", "utf8"));
const dashboard = readFileSync("infra/chart/dashboard.json", "utf8");
const queries = JSON.parse(dashboard).panels.map(({ targets }) => targets[0].expr);
const gated = (key, age) => ({
  outcome: "unchanged",
  measures: { function: "gates", key, writes: 0, seconds: 0.1, gauges: { oldest_gated_pod_age_seconds: age } },
});

test("the oldest gated pod is the oldest of any namespace, ages between reconciles, and is forgotten once stale", async () => {
  vi.useFakeTimers();
  onTestFinished(() => vi.useRealTimers());
  const metrics = new PrometheusMetrics(100_000);
  const age = async () => (await metrics.exposition()).text.match(/^sluice_oldest_gated_pod_age_seconds (.*)/m)[1];
  for (const receipt of [gated("a", 50), gated("b", 5)]) recordReconcile(metrics, receipt);
  vi.advanceTimersByTime(10_000);
  expect(await age()).toBe("60");
  recordReconcile(metrics, gated("a", 0));
  expect(await age()).toBe("15");
  vi.advanceTimersByTime(100_000);
  expect(await age()).toBe("0");
});

test("each embedded metric has its dimensions and its value in its own line, and never a key", () => {
  const lines = [];
  recordReconcile(
    embeddedMetrics((line) => lines.push(JSON.parse(line))),
    gated("shop", 5),
  );
  expect(lines).toHaveLength(4);
  expect(lines[0]).toEqual({
    _aws: {
      Timestamp: expect.any(Number),
      CloudWatchMetrics: [
        {
          Namespace: "Sluice",
          Dimensions: [["function", "outcome"]],
          Metrics: [{ Name: "passes_total", Unit: "Count" }],
        },
      ],
    },
    function: "gates",
    outcome: "unchanged",
    passes_total: 1,
  });
  expect(JSON.stringify(lines)).not.toContain("shop");
});

test("a named cluster has its own series in Prometheus, and in CloudWatch only while it is in trouble", async () => {
  const lines = [];
  const all = [new PrometheusMetrics(100_000), embeddedMetrics((line) => lines.push(JSON.parse(line)))];
  const measures = { function: "rate-limits", key: "cluster", writes: 0, seconds: 0.1 };
  for (const [cluster, outcome, count] of [
    ["a", "changed", 2],
    ["b", "failed", 3],
    ["c", "changed", 0],
  ]) {
    const receipt = { outcome, measures: { ...measures, cluster, gauges: { policies_not_enforced: count } } };
    for (const metrics of all) recordReconcile(metrics, receipt);
  }
  expect((await all[0].exposition()).text.match(/(?<=^sluice_policies_not_enforced).*/gm)).toEqual([
    " 0",
    '{cluster="a"} 2',
    '{cluster="b"} 3',
  ]);
  const series = lines.flatMap(
    ({
      _aws: {
        CloudWatchMetrics: [{ Dimensions, Metrics }],
      },
      cluster,
    }) =>
      Dimensions.filter((names) => names.includes("cluster")).map((names) => `${cluster} ${Metrics[0].Name} ${names}`),
  );
  expect(series).toEqual([
    "a policies_not_enforced cluster",
    "b passes_total cluster,outcome",
    "b policies_not_enforced cluster",
  ]);
});

test("the alerts and the dashboard use metrics that exist, and the operations page has every alert and metric", () => {
  const page = readFileSync("docs/guides/operations.md", "utf8");
  const rules = alerts.groups.flatMap((group) => group.rules);
  const texts = [...rules.map(({ expr }) => expr), ...queries].join();
  const used = Array.from(texts.matchAll(/sluice_(\w+?)(_bucket)?\b/g), ([, name]) => name);
  expect(used.filter((name) => !METRICS[name])).toEqual([]);
  expect([...rules.map(({ alert }) => alert), ...Object.keys(METRICS)].filter((name) => !page.includes(name))).toEqual(
    [],
  );
});

test.skipIf(!existsSync(PROMTOOL))(
  "promtool accepts the rules and the exposition, and each alert fires when it should",
  async () => {
    const promtool = (args, input = "") => execFileSync(PROMTOOL, args, { input, encoding: "utf8" });
    const metrics = new PrometheusMetrics(1000);
    recordReconcile(metrics, gated("a", 5));
    expect(promtool(["check", "metrics"], (await metrics.exposition()).text)).toBe("");
    expect(promtool(["check", "rules", "infra/chart/alerts.yaml"])).toContain("14 rules found");
    const rules = queries.map((expr, index) => ({ record: `panel${index}`, expr }));
    const file = join(mkdtempSync(join(tmpdir(), "sluice-panels-")), "rules.yaml");
    onTestFinished(() => rmSync(dirname(file), { recursive: true }));
    writeFileSync(file, JSON.stringify({ groups: [{ name: "panels", rules }] }));
    expect(promtool(["check", "rules", file])).toContain("12 rules found");
    expect(promtool(["test", "rules", "test/alerts.yaml"])).toContain("SUCCESS");
  },
);

test.skipIf(!hasRigs)("the chart ships the monitor and the rules only when asked", () => {
  const monitoring = (values) => renderChart(values).filter(({ apiVersion }) => apiVersion.startsWith("monitoring."));
  expect(monitoring({})).toEqual([]);
  expect(renderChart({ "monitoring.dashboard": true }).find(({ kind }) => kind === "ConfigMap")).toMatchObject({
    metadata: { labels: { grafana_dashboard: "1" } },
    data: { "sluice.json": dashboard },
  });
  expect(
    monitoring({ "monitoring.serviceMonitor": true, "monitoring.alerts": true, "monitoring.labels.release": "a" }),
  ).toMatchObject([
    { kind: "PrometheusRule", metadata: { labels: { release: "a" } }, spec: alerts },
    { kind: "ServiceMonitor", spec: { endpoints: [{ port: "http", path: "/metrics" }] } },
  ]);
});
