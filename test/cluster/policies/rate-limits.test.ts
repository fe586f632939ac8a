import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { openCrd } from "../../../scripts/sandbox/stand-ins.ts";
import { kinds } from "../../../shared/api/kinds.ts";
import { controllerReference } from "../../../shared/api/object.ts";
import { collectionPath } from "../../../shared/kube/requests.ts";
import { onCluster } from "../../support/cluster.ts";
import { ruleSetsOf } from "../../support/data-plane/kuadrant-configs.ts";
import { outcomeOf } from "../../support/data-plane/module.ts";
import {
  conditionOf,
  ENFORCED,
  ENVOY_FILTER_FORM,
  gateway,
  istioClass,
  kuadrant,
  LIMITADOR,
  limit,
  object,
  policy,
  route,
  routePolicy,
  targetRef,
  wasmConfigOf,
} from "../../support/objects.ts";

const FILTER = "EnvoyFilter shop/kuadrant-gw";
const CLUSTER_FILTER = "EnvoyFilter shop/kuadrant-ratelimiting-gw";

onCluster(
  "rate-limits",
  (cluster) => {
    const enforced = (name = "a") => cluster.conditionOf(`RateLimitPolicy shop/${name}`, "Enforced");
    const limits = async () =>
      (await cluster.get(LIMITADOR)).spec.limits.map(({ name, max_value }) => `${name} ${max_value}`);

    async function openShop() {
      await cluster.apply(
        kuadrant(),
        istioClass(),
        gateway(),
        ...["a", "b"].flatMap((name) => [route(name), routePolicy(name, { [name]: limit(1) })]),
      );
      await expect
        .poll(async () => {
          const pods = await cluster.list("Pod", "kuadrant-system");
          return [
            pods.map(({ metadata }) => metadata.labels["sidecar.istio.io/inject"]),
            await cluster.resync(),
            await enforced("a"),
            await enforced("b"),
          ];
        })
        .toEqual([["false"], [], ENFORCED, ENFORCED]);
    }

    test("the annotation alone switches a policy into shadow mode and back", async () => {
      await openShop();
      const setMode = (mode) =>
        cluster.patch("RateLimitPolicy shop/a", { metadata: { annotations: { "sluice/mode": mode } } });
      const services = async () => ruleSetsOf(await cluster.get(FILTER)).map(({ actions }) => actions[0].service);
      await setMode("shadow");
      await expect.poll(enforced).toMatch(/^False Shadow: .* refuses nothing/);
      expect(await services()).toEqual(["shadow-ratelimit-report-service", "ratelimit-service"]);
      await setMode(null);
      await expect.poll(enforced).toBe(ENFORCED);
      expect(await services()).toEqual(["ratelimit-service", "ratelimit-service"]);
    });

    test("a policy edit ends in the limits file and on the pod, in six writes", async () => {
      await openShop();
      const before = cluster.writes().length;
      await cluster.apply(routePolicy("a", { a: limit(77) }));
      await expect.poll(enforced).toBe(ENFORCED);
      await cluster.expectRest();
      const file = await cluster.get("ConfigMap kuadrant-system/limitador-limits-config-limitador");
      const [pod] = await cluster.list("Pod", "kuadrant-system");
      expect(file.data["limitador-config.yaml"]).toContain("max_value: 77");
      expect(pod.metadata.annotations["limits-cm-resource-version"]).toBe(file.metadata.resourceVersion);
      expect(cluster.writes().slice(before)).toHaveLength(6);
      expect(cluster.log()).toContainEqual(
        expect.objectContaining({
          function: "rate-limits",
          key: "cluster",
          outcome: "changed",
          changes: expect.arrayContaining([`configured ${LIMITADOR}`]),
        }),
      );
    });

    test("edited and deleted filters come back, with the labels that others added", async () => {
      await openShop();
      const specs = async () => [(await cluster.get(FILTER))?.spec, (await cluster.get(CLUSTER_FILTER))?.spec];
      const before = await specs();
      await cluster.patch(FILTER, {
        metadata: { labels: { team: "a", "kuadrant.io/wasm": null } },
        spec: { priority: 3, configPatches: [] },
      });
      await cluster.delete(CLUSTER_FILTER);
      await expect.poll(specs).toEqual(before);
      expect((await cluster.get(FILTER)).metadata.labels).toEqual({
        team: "a",
        "kuadrant.io/managed": "true",
        "kuadrant.io/wasm": "true",
      });
    });

    test("the cluster filter follows the Limitador's port, and both filters go with the Kuadrant", async () => {
      await openShop();
      await cluster.apply(
        object("EnvoyFilter shop/theirs", { metadata: { labels: { "kuadrant.io/managed": "true" } } }),
      );
      await cluster.patch(LIMITADOR, { spec: { listener: { grpc: { port: 9001 } } } });
      await expect
        .poll(async () => JSON.stringify((await cluster.get(CLUSTER_FILTER)).spec))
        .toContain('"port_value":9001');
      await cluster.delete(kuadrant());
      await expect
        .poll(async () => (await cluster.list("EnvoyFilter")).map(({ metadata }) => metadata.name))
        .toEqual(["theirs"]);
    });

    test("a refused filter keeps the limits that it uses, is reported, and is retried", async () => {
      await openShop();
      const allow = await cluster.refuse("envoyfilters", "false", FILTER);
      await cluster.apply(routePolicy("a", { renamed: limit(2) }));
      await expect
        .poll(enforced)
        .toMatch(/\[EnvoyFilter \(shop\/gw\)\]; cannot update EnvoyFilter shop\/kuadrant-gw: .*not today/);
      expect([await limits(), await enforced("b")]).toEqual([["a 1", "renamed 2", "b 1"], ENFORCED]);
      await allow();
      await expect.poll(async () => [await enforced(), await limits()]).toEqual([ENFORCED, ["renamed 2", "b 1"]]);
    });

    test("refused limits keep the filter that uses the old ones, are reported, and are retried", async () => {
      await openShop();
      const { spec } = await cluster.get(FILTER);
      const allow = await cluster.refuse("limitadors", "false", LIMITADOR);
      await cluster.apply(routePolicy("a", { renamed: limit(2) }));
      await expect.poll(enforced).toMatch(/cannot update Limitador kuadrant-system\/limitador: .*not today/);
      expect([(await cluster.get(FILTER)).spec, await enforced("b")]).toEqual([spec, ENFORCED]);
      await allow();
      await expect.poll(async () => [await enforced(), await limits()]).toEqual([ENFORCED, ["renamed 2", "b 1"]]);
    });

    /** The owner must exist, or the garbage collector would delete the Limitador. */
    async function foreignOwner() {
      await cluster.apply(object("ConfigMap kuadrant-system/theirs"));
      return controllerReference(await cluster.get("ConfigMap kuadrant-system/theirs"));
    }
    const NOT_OWNED = /^False .*Limitador kuadrant-system\/limitador is controlled by ConfigMap theirs/;

    test("while another controller owns the Limitador, the filter keeps to the limits that are stored", async () => {
      await openShop();
      const { spec } = await cluster.get(FILTER);
      await cluster.patch(LIMITADOR, { metadata: { ownerReferences: [await foreignOwner()] } });
      await cluster.expectRest();
      await cluster.apply(routePolicy("a", { renamed: limit(2) }));
      await expect.poll(enforced).toMatch(NOT_OWNED);
      await cluster.expectRest();
      expect([(await cluster.get(FILTER)).spec, await limits()]).toEqual([spec, ["a 1", "b 1"]]);

      await cluster.patch(LIMITADOR, { metadata: { ownerReferences: null } });
      await expect.poll(async () => [await enforced(), await limits()]).toEqual([ENFORCED, ["renamed 2", "b 1"]]);
      expect(JSON.stringify(wasmConfigOf(await cluster.get(FILTER)))).toContain("limit.renamed");
    });

    test("a Limitador that another controller owned from the start gets no filter, until Sluice makes its own", async () => {
      await cluster.apply(object(LIMITADOR, { metadata: { ownerReferences: [await foreignOwner()] }, spec: {} }));
      await cluster.apply(kuadrant(), istioClass(), gateway(), route("a"), routePolicy("a", { a: limit(1) }));
      await expect.poll(enforced).toMatch(NOT_OWNED);
      await cluster.expectRest();
      expect([await cluster.get(FILTER), (await cluster.get(LIMITADOR)).spec.limits]).toEqual([undefined, undefined]);

      await cluster.delete(LIMITADOR);
      await expect.poll(enforced).toBe(ENFORCED);
      expect(await limits()).toEqual(["a 1"]);
      expect(JSON.stringify(wasmConfigOf(await cluster.get(FILTER)))).toContain("limit.a");
    });

    test("other controllers' items in a route's status stay as they are", async () => {
      await openShop();
      const theirs = {
        controllerName: "example.com/other",
        parentRef: { name: "x", extra: 1 },
        conditions: [{ type: "Odd", status: "Unknown", extra: 2 }],
      };
      await cluster.patch("HTTPRoute shop/a", [{ op: "add", path: "/status/parents/-", value: theirs }], {
        subresource: "/status",
      });
      const parents = async () => (await cluster.get("HTTPRoute shop/a")).status.parents;
      const notOurs = (await parents()).filter(
        ({ controllerName }) => controllerName !== "kuadrant.io/policy-controller",
      );
      expect(await parents()).toHaveLength(3);
      await cluster.delete("RateLimitPolicy shop/a");
      await expect.poll(parents).toEqual(notOurs);
    });

    test("a ThreatPolicy whose CRD comes later closes its own route, and the others go on", async () => {
      await openShop();
      await cluster.sandbox.installCrds([openCrd(kinds.ThreatPolicy)]);
      await cluster.apply(object("ThreatPolicy shop/login", { spec: { targetRef: targetRef("HTTPRoute b") } }));
      const request = { method: "GET", path: "/", headers: [], port: 80 };
      const answers = async () => {
        const { actionSets } = wasmConfigOf(await cluster.get(FILTER));
        return ["a", "b"].map(
          (name) => outcomeOf(actionSets, { ...request, host: `${name}.example.com`, route: `shop.${name}.0` }).denied,
        );
      };
      await expect.poll(answers).toEqual([undefined, 403]);
      await cluster.delete("RateLimitPolicy shop/a");
      await expect.poll(limits).toEqual(["b 1"]);
      await cluster.delete("ThreatPolicy shop/login");
      await expect.poll(answers).toEqual([undefined, undefined]);
    });

    test("mTLS comes and goes, and the topology is kept current", async () => {
      await openShop();
      const state = async () => [
        (await cluster.get("PeerAuthentication kuadrant-system/default"))?.spec.mtls.mode,
        (await cluster.get("Deployment kuadrant-system/limitador-limitador")).spec.template.metadata.labels[
          "sidecar.istio.io/inject"
        ],
        (await cluster.get("Kuadrant kuadrant-system/kuadrant")).status.mtlsLimitador,
      ];
      await cluster.apply(kuadrant({ mtls: { enable: true } }));
      await expect.poll(state).toEqual(["STRICT", "true", true]);
      await cluster.apply(
        kuadrant(),
        object("GRPCRoute shop/rpc", { spec: { parentRefs: [{ name: "gw" }] } }),
        policy("gw", "Gateway gw", { limits: { l: limit(1) } }),
      );
      await expect.poll(state).toEqual([undefined, "false", false]);
      await cluster.expectRest();
      expect((await cluster.get("ConfigMap kuadrant-system/topology")).data.topology).toContain("shop/rpc");
    });

    const limitedHosts = async (filter = FILTER) =>
      ruleSetsOf(await cluster.get(filter))?.flatMap((set) => set.routeRuleConditions.hostnames);

    test("a fresh install becomes enforced once, and a Limitador without replicas takes that back", async () => {
      const seen = [];
      const query = { watch: "true", resourceVersion: "0", fieldSelector: "metadata.name=a" };
      const watch = await cluster.sandbox.connection.open({
        path: collectionPath(kinds.RateLimitPolicy),
        query,
        silenceMs: 180_000,
      });
      createInterface({ input: watch })
        .on("error", () => {})
        .on("line", (line) => seen.push(JSON.parse(line).object));
      await openShop();
      // The API server's cache may still have had an earlier test's policy of this name.
      const { uid } = (await cluster.get("RateLimitPolicy shop/a")).metadata;
      const statuses = () =>
        seen.flatMap((one) => (one.metadata.uid === uid ? [conditionOf(one, "Enforced")?.split(" ")[0]] : []));
      await expect.poll(() => statuses().at(-1)).toBe("True");
      watch.destroy();
      expect(statuses().slice(statuses().indexOf("True"))).toEqual(["True"]);

      await cluster.patch(LIMITADOR, { spec: { replicas: 0 } });
      await expect.poll(enforced).toMatch(/^False .*Limitador kuadrant-system\/limitador is scaled to zero replicas$/);
      await cluster.patch(LIMITADOR, { spec: { replicas: 1 } });
      await expect.poll(enforced).toBe(ENFORCED);
    });

    test("a Namespace's labels decide whether its route is limited", async () => {
      await openShop();
      const allowedRoutes = { namespaces: { from: "Selector", selector: { matchLabels: { tier: "gold" } } } };
      await cluster.apply(gateway("gw", [{ name: "http", port: 80, allowedRoutes }]));
      await expect.poll(limitedHosts).toBeUndefined();
      await cluster.patch("Namespace shop", { metadata: { labels: { tier: "gold" } } });
      await expect.poll(limitedHosts).toEqual(["a.example.com", "b.example.com"]);
      await cluster.patch("Namespace shop", { metadata: { labels: { tier: null } } });
      await expect.poll(enforced).toBe("False Unknown: RateLimitPolicy is not in the path to any existing routes");
    });

    test("a ListenerSet whose CRD comes later brings its routes to the gateway", async () => {
      await openShop();
      await cluster.sandbox.installCrds([openCrd(kinds.XListenerSet)]);
      await cluster.patch("Gateway shop/gw", { spec: { allowedListeners: { namespaces: { from: "Same" } } } });
      const parent = { group: "gateway.networking.x-k8s.io", kind: "XListenerSet", name: "more" };
      await cluster.apply(route("c", { parentRefs: [parent] }), routePolicy("c", { c: limit(1) }));
      await cluster.expectRest();
      const listeners = [{ name: "c", hostname: "c.example.com", port: 80, protocol: "HTTP" }];
      await cluster.apply(object("XListenerSet shop/more", { spec: { parentRef: { name: "gw" }, listeners } }));
      await expect.poll(limitedHosts).toEqual(["a.example.com", "b.example.com", "c.example.com"]);
    });

    test("a gateway with the longest name gets its objects", async () => {
      const name = "g".repeat(253);
      await cluster.apply(kuadrant(), istioClass(), gateway(name), route("a", { parentRefs: [{ name }] }));
      await cluster.apply(routePolicy("a", { a: limit(1) }));
      await expect.poll(enforced).toBe(ENFORCED);
      expect((await cluster.list("EnvoyFilter")).map(({ metadata }) => metadata.name)).toEqual([
        expect.stringMatching(/^kuadrant-g{235}-\w{8}$/),
        expect.stringMatching(/^kuadrant-ratelimiting-g{222}-\w{8}$/),
      ]);
    });

    test("a new policy is enforced while others keep editing the Limitador, the filter and another policy", async () => {
      await openShop();
      let edits = 0;
      let isOver = false;
      const churn = (async () => {
        while (!isOver) {
          const metadata = { annotations: { seen: `${edits++}` } };
          await Promise.all([LIMITADOR, FILTER].map((one) => cluster.patch(one, { metadata })));
          await cluster.patch("RateLimitPolicy shop/b", { spec: { limits: { b: limit(edits + 1) } } });
          await sleep(100);
        }
      })();
      await cluster.apply(route("c"), routePolicy("c", { c: limit(1) }));
      await expect
        .poll(() => enforced("c"))
        .toBe(ENFORCED)
        .finally(() => (isOver = true));
      await churn;
      expect(await limitedHosts()).toContain("c.example.com");
    });

    test("a gateway changes form new object first, and keeps its configuration", async () => {
      await openShop();
      const config = wasmConfigOf(await cluster.get(FILTER));
      await cluster.startSluice({ SLUICE_WASM_FORM: "WasmPlugin" });
      const moves = () => cluster.writes().filter((change) => change.endsWith("shop/kuadrant-gw"));
      await expect.poll(moves).toEqual(["created WasmPlugin shop/kuadrant-gw", `deleted ${FILTER}`]);
      expect(wasmConfigOf(await cluster.get("WasmPlugin shop/kuadrant-gw"))).toEqual(config);
      await cluster.startSluice(ENVOY_FILTER_FORM);
    });
  },
  { settings: ENVOY_FILTER_FORM },
);
