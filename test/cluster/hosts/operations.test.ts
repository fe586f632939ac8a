import { expect, test } from "vitest";
import { openCrd } from "../../../scripts/sandbox/stand-ins.ts";
import { kinds } from "../../../shared/api/kinds.ts";
import { onCluster } from "../../support/cluster.ts";
import { sluice } from "../../support/command.ts";
import { expectInForce, openShop, shopPolicy } from "../../support/data-plane/shop.ts";
import { describeEvent, optedIn, web } from "../../support/gates/keptn.ts";
import { ENFORCED, limit, object, policy, routePolicy, targetRef } from "../../support/objects.ts";

onCluster(
  "operating Sluice",
  (cluster) => {
    const eventsOn = async (reference) => {
      const { uid, namespace } = (await cluster.get(reference)).metadata;
      return (await cluster.list("Event", namespace))
        .filter(({ involvedObject }) => involvedObject.uid === uid)
        .map(describeEvent);
    };
    const scrape = async () => (await fetch(`${cluster.sluice.url}/metrics`)).text();
    const gauge = async (name) => Number((await scrape()).match(new RegExp(`^sluice_${name} (.*)`, "m"))[1]);

    test("Events tell of each change and failure once, and one id follows a change to its reconcile", async () => {
      await openShop(cluster);
      await cluster.apply(policy("p", "Gateway gw", { limits: { l: limit(2, { when: [{ predicate: "a ==" }] }) } }));
      await expect
        .poll(() => cluster.conditionOf("RateLimitPolicy shop/p", "Enforced"))
        .toContain("InvalidCelExpression");
      await cluster.expectRest();
      expect((await eventsOn("RateLimitPolicy shop/p")).slice(-2)).toEqual([
        expect.stringMatching(/Normal Enforced: /),
        expect.stringMatching(/Warning InvalidCelExpression: .*spec.limits.l.when\[0\].predicate/),
      ]);
      expect(await eventsOn("Kuadrant kuadrant-system/kuadrant")).toContainEqual(
        expect.stringMatching(/Reconciled: .*created WasmPlugin shop\/kuadrant-gw/),
      );

      const allow = await cluster.refuse("wasmplugins", "false", "WasmPlugin shop/kuadrant-gw");
      await cluster.apply(policy("p", "Gateway gw", { limits: { renamed: limit(2) } }));
      await expect.poll(() => cluster.log().filter(({ attempt }) => attempt > 1)).not.toEqual([]);
      const failed = sluice(["resync", "rate-limits", "--wait", `--url=${cluster.sluice.url}`]);
      expect(failed).toMatchObject({
        status: 1,
        stdout: expect.stringMatching(/^failed rate-limits cluster: .*not today/),
      });
      expect(
        (await eventsOn("Kuadrant kuadrant-system/kuadrant")).filter((event) => event.includes("WriteFailed")),
      ).toHaveLength(1);
      await allow();

      const log = cluster.log();
      const ids = new Set(log.filter(({ msg }) => msg === "change").map(({ id }) => id));
      const caused = log.filter(({ msg, cause }) => msg === "pass" && cause.startsWith("RateLimitPolicy shop/p"));
      expect([caused.length > 0, caused.every(({ id }) => ids.has(id))]).toEqual([true, true]);
    });

    test("the metrics count what happened, under no label that names an object", async () => {
      await openShop(cluster);
      await cluster.apply(optedIn(), routePolicy("absent", { l: limit(1) }), web("1", { pre: "absent" }));
      await expect.poll(() => gauge("policies_not_enforced")).toBe(1);
      await expect.poll(() => gauge("oldest_gated_pod_age_seconds")).toBeGreaterThan(0);
      const text = await scrape();
      for (const series of [
        'passes_total{function="gates",outcome="changed"}',
        'writes_total{function="limitador"}',
        ...["pass_duration", "event_to_write", "queue_lag"].map(
          (name) => `${name}_seconds_count{function="rate-limits"}`,
        ),
        'admission_duration_seconds_count{outcome="allowed"}',
      ]) {
        expect(Number(text.split(`\nsluice_${series} `)[1]?.split("\n")[0]), series).toBeGreaterThan(0);
      }
      expect(text).not.toContain("shop");
      await cluster.delete("Deployment shop/web");
      await expect.poll(() => gauge("oldest_gated_pod_age_seconds")).toBe(0);
    });

    test("a paused Kuadrant says so, and resync --wait returns with the reconcile's outcome", async () => {
      const pause = (value) =>
        cluster.patch("Kuadrant kuadrant-system/kuadrant", { metadata: { annotations: { "sluice/paused": value } } });
      await openShop(cluster);
      await pause("true");
      await expect
        .poll(() => cluster.conditionOf("Kuadrant kuadrant-system/kuadrant", "Paused"))
        .toMatch(/^True Paused/);
      await cluster.apply(shopPolicy(2));
      const waited = sluice(["resync", "rate-limits", "--wait", `--url=${cluster.sluice.url}`]);
      expect(waited).toEqual({ status: 0, stdout: "unchanged rate-limits cluster\n", stderr: "" });
      expect((await cluster.get("Limitador kuadrant-system/limitador")).spec.limits[0].max_value).toBe(1);
      await pause(null);
      await expectInForce(cluster, 2);
    });

    test("a token policy is enforced on Envoy Gateway", async () => {
      await openShop(cluster);
      await cluster.apply(
        object("GatewayClass eg", { spec: { controllerName: "gateway.envoyproxy.io/gatewayclass-controller" } }),
        object("TokenRateLimitPolicy shop/t", {
          spec: { targetRef: targetRef("HTTPRoute a"), limits: { l: limit(500) } },
        }),
      );
      await cluster.sandbox.installCrds([openCrd(kinds.EnvoyPatchPolicy), openCrd(kinds.EnvoyExtensionPolicy)]);
      await cluster.patch("Gateway shop/gw", { spec: { gatewayClassName: "eg" } });
      const enforced = () => cluster.conditionOf("TokenRateLimitPolicy shop/t", "Enforced");
      await expect.poll(enforced).toMatch(/sync: \[EnvoyPatchPolicy \(shop\/gw\) EnvoyExtensionPolicy \(shop\/gw\)\]$/);
      for (const [reference, type] of [
        ["EnvoyPatchPolicy shop/kuadrant-ratelimiting-gw", "Programmed"],
        ["EnvoyPatchPolicy shop/kuadrant-filters-gw", "Programmed"],
        ["EnvoyExtensionPolicy shop/kuadrant-gw", "Accepted"],
      ]) {
        await cluster.patch(
          reference,
          { status: { ancestors: [{ conditions: [{ type, status: "True" }] }] } },
          { subresource: "/status" },
        );
      }
      await expect.poll(enforced).toBe(ENFORCED.replace("RateLimit", "TokenRateLimit"));
      await cluster.expectRest();
      expect([await cluster.list("WasmPlugin"), await cluster.list("EnvoyFilter")]).toEqual([[], []]);
    });
  },
  { servesWebhook: true, isLong: true },
);
