// `sluice history`, and what `status`, the Events and the metrics make of it.
import { expect, test } from "vitest";
import { onCluster } from "../support/cluster.ts";
import { AUTH_ENFORCED, routeAuth } from "../support/data-plane/auth.ts";
import { describeEvent, metric, optedIn, task, web } from "../support/gates/keptn.ts";
import { gateway, istioClass, kuadrant, limit, route, routePolicy } from "../support/objects.ts";

const HISTORY = "ConfigMap kuadrant-system/sluice-history";

onCluster(
  "the history",
  (cluster) => {
    const told = async (...args) => (await cluster.command(["history", ...args])).stdout.replace(/^\S+Z {2}/gm, "");
    const gauge = async (name) =>
      new RegExp(`^sluice_${name} (.*)`, "m").exec(await (await fetch(`${cluster.sluice.url}/metrics`)).text())[1];
    const attention = async () =>
      (await cluster.json("status")).clusters[0].items.map(({ type, object }) => `${type} ${object}`);

    test("an edit costs one more write, and lost authentication is an Event, a status and a metric until it is back", async () => {
      await cluster.apply(
        kuadrant(),
        istioClass(),
        gateway(),
        route("a"),
        routePolicy("a", { l: limit(1) }),
        routeAuth("a"),
      );
      await expect.poll(() => cluster.conditionOf("AuthPolicy shop/a", "Enforced")).toBe(AUTH_ENFORCED);
      await cluster.expectRest();
      const written = () => cluster.writes().filter((one) => one.endsWith(HISTORY)).length;
      const before = written();
      await cluster.patch("RateLimitPolicy shop/a", { spec: { limits: { l: limit(2) } } }, { manager: "argocd" });
      await expect.poll(written).toBe(before + 1);
      await cluster.expectRest();
      expect([written(), await told("argocd", "--since", "5m")]).toEqual([
        before + 1,
        "RateLimitPolicy shop/a was written by argocd\n  changed limit l on HTTPRoute shop/a#rule-1: from rates: 1 per 10s to rates: 2 per 10s\n",
      ]);

      await cluster.delete("AuthPolicy shop/a");
      await expect
        .poll(async () => (await cluster.list("Event", "shop")).map(describeEvent))
        .toContainEqual(
          expect.stringMatching(
            /Warning AuthenticationLost.*not needed on HTTPRoute shop.a#rule-1, since AuthPolicy shop.a was deleted/,
          ),
        );
      await cluster.startSluice();
      await expect.poll(() => gauge("rules_lost_authentication")).toBe("1");
      expect(await Promise.all([attention(), told("--until", "1h")])).toEqual([
        ["AuthenticationLost HTTPRoute shop/a#rule-1"],
        expect.stringMatching(/^No change is recorded/),
      ]);
      await cluster.apply(routeAuth("a"));
      await expect.poll(() => gauge("rules_lost_authentication")).toBe("0");
    });

    test("releases are in it, and status names one that failed late and a metric that cannot be fetched", async () => {
      const resultOf = async (version) =>
        (await cluster.get(`KeptnWorkloadVersion shop/web-web-${version}`))?.status?.status;
      await cluster.apply(optedIn(), task("smoke", "false"), metric("errors"), web("1"));
      await expect.poll(() => resultOf(1)).toBe("Succeeded");
      await cluster.patch("Deployment shop/web", { spec: web("2", { post: "smoke" }).spec }, { manager: "helm" });
      await expect.poll(() => resultOf(2)).toBe("Failed");
      await expect.poll(() => Promise.all(["releases_failed", "metrics_failing"].map(gauge))).toEqual(["1", "1"]);
      expect(await attention()).toEqual([
        "ReleaseFailed KeptnWorkloadVersion shop/web-web-2",
        "MetricFailing KeptnMetric shop/errors",
      ]);

      await cluster.patch("Deployment shop/web", [{ op: "add", path: "/spec", value: web("1").spec }]);
      await expect.poll(() => gauge("releases_failed")).toBe("0");
      await cluster.expectRest();
      const { items } = await cluster.json("history", "-n", "shop");
      expect(items.map(({ name, before, after, manager }) => [name, before, after, manager])).toEqual(
        expect.arrayContaining([
          ["version of web-web", "1", "2", "helm"],
          ["result", "Progressing", "Failed in WorkloadPostDeployTasks", undefined],
          ["rollback of web-web", "2", "1", undefined],
        ]),
      );
    });
  },
  { servesWebhook: true },
);
