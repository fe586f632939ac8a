import { expect, test } from "vitest";
import { openCrd } from "../../scripts/sandbox/stand-ins.ts";
import { kinds } from "../../shared/api/kinds.ts";
import { onCluster } from "../support/cluster.ts";
import { sluice, yamlOf } from "../support/command.ts";
import { asKuadrantWrites, asLegacy, withTypedActions } from "../support/data-plane/kuadrant-configs.ts";
import { expectInForce, openShop, shopPolicy } from "../support/data-plane/shop.ts";
import { asksForFlags, optedIn, provider, task, web, workload } from "../support/gates/keptn.ts";
import {
  ENFORCED,
  ENVOY_FILTER_FORM,
  gateway,
  istioClass,
  kuadrant,
  LIMITADOR,
  limit,
  moduleSettingsOf,
  object,
  policy,
  route,
  wasmConfigOf,
} from "../support/objects.ts";

const settings = {
  ...ENVOY_FILTER_FORM,
  SLUICE_WASM_URL: "http://kuadrant-operator-wasm.kuadrant-system.svc:8082/plugin.wasm",
};

function lease(name, secondsAgo = 0) {
  const renewTime = new Date(Date.now() - secondsAgo * 1000).toISOString().replace("Z", "000Z");
  return object(`Lease kuadrant-system/${name}`, {
    spec: { holderIdentity: "old-pod", leaseDurationSeconds: 600, renewTime },
  });
}

onCluster(
  "taking over",
  (cluster) => {
    const command = (args, input = "") =>
      sluice([`--kubeconfig=${cluster.sandbox.plane.kubeconfig}`, ...args], { input });
    const versionsOfAll = async () =>
      (
        await Promise.all(
          ["Limitador", "RateLimitPolicy", "EnvoyFilter", "ConfigMap", "Event"].map((kind) =>
            cluster.list(kind, "shop"),
          ),
        )
      )
        .flat()
        .map(({ metadata }) => metadata.resourceVersion);

    test("diff shows nothing at rest, and what files would cause, and writes nothing", async () => {
      const checked = [optedIn(), task("a"), web("1", { pre: "a" })];
      await openShop(cluster);
      await cluster.apply(...checked);
      await expect.poll(async () => (await cluster.list("KeptnAppVersion"))[0]?.status?.status).toBe("Succeeded");
      await cluster.expectRest();
      const before = await versionsOfAll();
      expect(command(["diff"])).toMatchObject({ status: 0, stdout: "" });
      expect(command(["diff", "-f", "-"], yamlOf(route("a"), shopPolicy(1), ...checked))).toMatchObject({
        status: 0,
        stdout: "",
      });

      const { status, stdout } = command(
        ["diff", "-f", "-"],
        yamlOf(shopPolicy(7), route("b"), web("2", { pre: "a" })),
      );
      expect([status, await versionsOfAll()]).toEqual([1, before]);
      expect(stdout).toMatch(
        /--- live\/Limitador\/kuadrant-system\/limitador\n\+\+\+ .*\n@@ .*\n( .*\n)*- +max_value: 1\n\+ +max_value: 7\n/,
      );
      expect(stdout).toMatch(/^\+ +- b\.example\.com$/m);
      expect(stdout).toContain("--- /dev/null\n+++ planned/KeptnWorkloadVersion/shop/web-web-2\n");
      expect(stdout).not.toContain("planned/Deployment");
    });

    test("diff names the rules whose requests gain or lose a limit, and a newer Kuadrant's filter is taken over", async () => {
      const rules = [
        { name: "health", matches: [{ path: { value: "/toy/health" } }] },
        { name: "toy", matches: [{ path: { value: "/toy" } }] },
        { name: "rest" },
      ];
      const limits = { all: limit(1), each: limit(1, { counters: [{ expression: "request.headers['x-user']" }] }) };
      await cluster.apply(
        kuadrant(),
        istioClass(),
        gateway(),
        route("a", { rules }),
        policy("p", "HTTPRoute a#toy", { limits }),
      );
      await expect.poll(() => cluster.conditionOf("RateLimitPolicy shop/p", "Enforced")).toBe(ENFORCED);
      await cluster.expectRest();
      await cluster.stopSluice();
      const filter = await cluster.get("EnvoyFilter shop/kuadrant-gw");
      const written = wasmConfigOf(filter);
      const store = async (config, more = {}) => {
        moduleSettingsOf(filter).configuration.value = JSON.stringify(config);
        await cluster.apply(object("EnvoyFilter shop/kuadrant-gw", { spec: { ...filter.spec, ...more } }));
      };
      await cluster.patch("EnvoyFilter shop/kuadrant-ratelimiting-gw", [
        { op: "remove", path: "/spec/configPatches/1" },
      ]);
      const changes = () =>
        /^Requests that gain.*\n((?: .*\n)*)/m
          .exec(command(["diff"]).stderr)?.[1]
          .trimEnd()
          .split("\n");

      await store(asKuadrantWrites(asLegacy(written)));
      expect(changes()).toEqual([
        "  HTTPRoute shop/a#health on Gateway shop/gw",
        "    GET http://a.example.com/toy/health -H 'x-user: x' loses all, each",
        "  HTTPRoute shop/a#rest on Gateway shop/gw",
        "    GET http://a.example.com/toyx -H 'x-user: x' loses all, each",
        "  HTTPRoute shop/a#toy on Gateway shop/gw",
        "    GET http://a.example.com/toy gains all",
        "    GET http://A.EXAMPLE.COM/toy -H 'x-user: x' gains each",
      ]);

      const workloadSelector = { labels: { "gateway.networking.k8s.io/gateway-name": "gw" } };
      await store(withTypedActions(asKuadrantWrites(asLegacy(written))), { targetRefs: undefined, workloadSelector });
      expect(changes()).toContain("  HTTPRoute shop/a#rest on Gateway shop/gw");
      await cluster.startSluice(settings);
      await expect.poll(async () => wasmConfigOf(await cluster.get("EnvoyFilter shop/kuadrant-gw"))).toEqual(written);
      expect(Object.keys((await cluster.get("EnvoyFilter shop/kuadrant-gw")).spec)).toEqual([
        "configPatches",
        "targetRefs",
      ]);
      expect(cluster.writes()).not.toContain(`configured ${LIMITADOR}`);
    });

    test("a function writes nothing while its old operator holds a Lease, and the others go on", async () => {
      await openShop(cluster);
      await cluster.apply(lease("f139389e.kuadrant.io"), lease("3745a16e.kuadrant.io", 601));
      await cluster.resync();
      await cluster.apply(shopPolicy(2), object("Limitador shop/a"));
      await expect.poll(() => cluster.conditionOf("Limitador shop/a", "Ready")).toMatch(/^True/);
      await cluster.resync();
      expect((await cluster.get(LIMITADOR)).spec.limits[0].max_value).toBe(1);
      expect(cluster.log().flatMap(({ warnings = [] }) => warnings)).toContainEqual(
        expect.stringContaining("kuadrant-operator is running: old-pod"),
      );
      expect(command(["diff"])).toMatchObject({
        status: 1,
        stderr: expect.stringContaining("kuadrant-operator is running"),
      });

      await cluster.delete(lease("f139389e.kuadrant.io"));
      await expectInForce(cluster, 2);
    });

    test("explain and topology read the cluster", async () => {
      await openShop(cluster);
      await cluster.apply(optedIn(), task("slow", "sleep"), web("1", { pre: "slow" }, { replicas: 2 }));
      await expect.poll(async () => (await cluster.list("KeptnTask"))[0]?.status?.status).toBe("Progressing");
      const [{ metadata }] = await cluster.list("Job");
      await expect
        .poll(() => command(["explain", "deploy/web", "-n", "shop"]).stdout)
        .toMatch(
          new RegExp(
            `2 pods held since 20.* ago\\)\\n.*waits in WorkloadPreDeployTasks.*\\n +kubectl logs --namespace shop job/${metadata.name}\\n`,
          ),
        );
      expect(command(["explain", "http://a.example.com/"]).stdout).toMatch(
        /counted by:\n +l: 1 per 10s\n +from RateLimitPolicy shop\/p: Enforced/,
      );
      expect(command(["topology", "-n", "shop"]).stdout).toMatch(
        /^Kuadrant .*Gateway shop\/gw.*RateLimitPolicy shop\/p/s,
      );
      expect(command(["--context=absent", "diff"])).toMatchObject({
        status: 2,
        stderr: expect.stringContaining('no context "absent"'),
      });
    });

    test("diff lists each kind of blocker", async () => {
      await openShop(cluster);
      const crd = openCrd({ apiVersion: "core.openfeature.dev/v1alpha2", kind: "FeatureFlagConfiguration" });
      const clientConfig = { url: "https://127.0.0.1:9/" };
      const conversion = { strategy: "Webhook", webhook: { clientConfig, conversionReviewVersions: ["v1"] } };
      const schema = { openAPIV3Schema: { type: "object" } };
      const converting = { ...crd, spec: { ...crd.spec, conversion, versions: [{ ...crd.spec.versions[0], schema }] } };
      await cluster.sandbox.installCrds([converting, openCrd(kinds.ThreatPolicy), openCrd(kinds.Analysis)]);
      await cluster.apply(
        object("ThreatPolicy shop/auth", { spec: { targetRef: { kind: "Gateway", name: "gw" } } }),
        object("MutatingWebhookConfiguration old", {
          webhooks: [{ name: "mpod.keptn.sh", clientConfig, sideEffects: "None", admissionReviewVersions: ["v1"] }],
        }),
        workload("flags", asksForFlags("other/one"), { replicas: 0 }),
        ...["3f8532ca.keptn.sh", "f9d59293.keptn.sh"].map((name) => lease(name)),
        provider("https://a.example.com", { type: "datadog" }, "dog"),
        provider("https://a.example.com"),
        object("Analysis shop/score"),
        object("ValidatingWebhookConfiguration old", {
          webhooks: [{ name: "vanalysis.kb.io", clientConfig, sideEffects: "None", admissionReviewVersions: ["v1"] }],
        }),
        object("HorizontalPodAutoscaler shop/web", {
          spec: {
            scaleTargetRef: { apiVersion: "apps/v1", kind: "Deployment", name: "web" },
            maxReplicas: 2,
            metrics: [
              {
                type: "Object",
                object: {
                  describedObject: { apiVersion: "metrics.keptn.sh/v1", kind: "KeptnMetric", name: "m" },
                  metric: { name: "m" },
                  target: { type: "Value", value: "1" },
                },
              },
            ],
          },
        }),
        object("APIService v1beta2.custom.metrics.k8s.io", {
          spec: {
            group: "custom.metrics.k8s.io",
            version: "v1beta2",
            groupPriorityMinimum: 100,
            versionPriority: 100,
            service: { namespace: "shop", name: "metrics-operator-service" },
          },
        }),
      );
      expect(command(["diff"]).stderr.trim().split("\n").sort()).toEqual(
        [
          /^ {2}APIService v1beta2.custom.metrics.k8s.io is served by metrics-operator/,
          /^ {2}CustomResourceDefinition featureflagconfigurations.* converts/,
          /^ {2}EnvoyFilter shop\/kuadrant-gw downloads its module from the old operator's pod/,
          /^ {2}HorizontalPodAutoscaler shop\/web scales on a KeptnMetric/,
          /^ {2}Keptn's certificate-operator is running/,
          /^ {2}MutatingWebhookConfiguration old calls the old operator/,
          /^ {2}Sluice does not serve Analysis shop\/score/,
          /^ {2}Sluice does not serve ThreatPolicy shop\/auth/,
          /^ {2}ValidatingWebhookConfiguration old calls the old operator/,
          /^ {2}metrics-operator is running/,
          /^ {2}the metrics of KeptnMetricsProvider shop\/dog .*: provider datadog not supported/,
          /^ {2}the metrics of KeptnMetricsProvider shop\/prometheus .* is not in SLUICE_METRICS_TARGETS/,
          /^ {2}the pods of Deployment shop\/flags would be refused: .*SLUICE_FLAGS_SHARED_NAMESPACES/,
          /^What blocks a take-over/,
        ].map((pattern) => expect.stringMatching(pattern)),
      );
    });
  },
  { settings, servesWebhook: true },
);
