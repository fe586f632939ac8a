import { afterAll, beforeAll, expect, test } from "vitest";
import { freePort } from "../../../scripts/sandbox/processes.ts";
import { startPrometheus } from "../../rigs/prometheus.ts";
import { onCluster } from "../../support/cluster.ts";
import { evaluation, optedIn, podStates, provider, query, task, web } from "../../support/gates/keptn.ts";
import { localServer } from "../../support/local-server.ts";
import { object } from "../../support/objects.ts";

onCluster(
  "metrics from a real Prometheus",
  (cluster) => {
    let prometheus;
    const pods = async () => podStates(await cluster.list("Pod", "shop"));
    const results = async () =>
      Object.fromEntries(
        (await cluster.list("KeptnMetric")).map(({ metadata, status }) => [
          metadata.name,
          status?.errMsg ?? status?.value,
        ]),
      );
    const start = (...others) => cluster.startSluice({ SLUICE_METRICS_TARGETS: [prometheus.url, ...others].join() });

    beforeAll(async () => {
      prometheus = await startPrometheus(cluster.sandbox.plane.folder);
      await cluster.installRbac();
    });
    afterAll(() => prometheus?.stop());

    test("a pod is held by a real query, and released by a later one", async () => {
      await Promise.all([start(), prometheus.set("error_ratio", 0.01)]);
      const healthy = evaluation("healthy", [["errors", "<0.05"]], { retries: 1000, retryInterval: "200ms" });
      await cluster.apply(optedIn(), provider(prometheus.url), query("errors", "error_ratio"), healthy);
      await expect.poll(results).toEqual({ errors: "0.01" });

      // The stored value would pass, and its interval is not over.
      await prometheus.set("error_ratio", 0.5);
      await cluster.apply(web("1", { preEval: "healthy" }));
      const lastMessage = async () =>
        (await cluster.list("KeptnEvaluation"))[0]?.status?.evaluationStatus?.errors.message;
      await expect.poll(lastMessage).toBe("value '0.5' did not meet objective '<0.05'");
      expect(await pods()).toEqual(["1 held"]);

      await prometheus.set("error_ratio", 0.02);
      await expect.poll(pods).toEqual(["1 released"]);
      expect(await lastMessage()).toBe("value '0.02' met objective '<0.05'");
    });

    test("each form of query gives its value, or says why there is none", async () => {
      await Promise.all([start(), prometheus.set('load{zone="a"}', 1), prometheus.set('load{zone="b"}', 3)]);
      const over = (range) => ({ range: { interval: "100s", ...range } });
      await cluster.apply(
        provider(prometheus.url, { type: "thanos" }),
        query("sum", 'sum(load{zone=~"a|b"}) + 0.5'),
        query("scalar", "1 / 0"),
        query("nan", "vector(0 / 0)"),
        query("none", "absent_series"),
        query("several", "load"),
        query("typo", "sum(load"),
        query("newest", "vector(time())", over({ storedResults: 2 })),
        query("oldest", "vector(time())", over({ step: "10s", aggregation: "min" })),
      );
      await expect.poll(results).toEqual({
        sum: "4.5",
        scalar: "+Inf",
        nan: "NaN",
        none: "no values in query result",
        several: "too many values in query result",
        typo: expect.stringMatching(/^bad_data: .*unclosed left parenthesis/),
        newest: expect.stringMatching(/^\d/),
        oldest: expect.stringMatching(/^\d/),
      });
      const secondsAgo = async (name) => {
        const { value, lastUpdated } = (await cluster.get(`KeptnMetric shop/${name}`)).status;
        return Math.round((Date.parse(lastUpdated) / 1000 - value) / 100) * 100 + 0;
      };
      expect([await secondsAgo("newest"), await secondsAgo("oldest")]).toEqual([0, 100]);
      const { status } = await cluster.get("KeptnMetric shop/oldest");
      expect(JSON.parse(atob(status.rawValue))).toHaveLength(11);
    });

    test("servers that hang or are down delay no other metric and no pod", async () => {
      const hanging = await localServer(() => undefined);
      const down = `http://127.0.0.1:${await freePort()}`;
      await start(hanging.url, down);
      const slow = Array.from({ length: 20 }, (_, index) =>
        query(`slow${index}`, "up", { provider: { name: "slow" } }),
      );
      await cluster.apply(provider(hanging.url, {}, "slow"), provider(down, {}, "down"), ...slow);
      await expect.poll(() => hanging.requests.length).toBe(20);

      const checks = [task("check"), evaluation("e", [["quick", ">1"]]), web("1", { pre: "check", preEval: "e" })];
      const others = [query("quick", "2"), query("dead", "up", { provider: { name: "down" } })];
      await cluster.apply(optedIn(), provider(prometheus.url), ...others, ...checks);
      await expect.poll(pods).toEqual(["1 released"]);
      expect(await results()).toEqual({ quick: "2", dead: expect.stringContaining("ECONNREFUSED") });
    });

    test("nothing is fetched while Keptn's metrics-operator runs", async () => {
      await start();
      const renewTime = new Date().toISOString().replace("Z", "000Z");
      const lease = object("Lease kuadrant-system/3f8532ca.keptn.sh", {
        spec: { holderIdentity: "old", leaseDurationSeconds: 600, renewTime },
      });
      await cluster.apply(lease, provider(prometheus.url), query("m", "2"));
      await cluster.resync();
      expect(await results()).toEqual({});
      await cluster.delete(lease);
      await cluster.resync();
      await expect.poll(results).toEqual({ m: "2" });
    });
  },
  { startsSluice: false, needsRigs: true, servesWebhook: true },
);
