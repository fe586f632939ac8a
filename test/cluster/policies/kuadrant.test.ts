import { expect, test } from "vitest";
import { formatRef, nameOf } from "../../../shared/api/object.ts";
import { onCluster } from "../../support/cluster.ts";
import { routeAuth } from "../../support/data-plane/auth.ts";
import { gateway, istioClass, kuadrant, LIMITADOR, object, route } from "../../support/objects.ts";

const KUADRANT = "Kuadrant kuadrant-system/kuadrant";
const READY = "True Ready: Kuadrant is ready";
const OWNED = { metricLabelsDefault: "descriptors[1]" };

onCluster("kuadrant", (cluster) => {
  const spec = async () => (await cluster.get(LIMITADOR))?.spec;
  const ready = () => cluster.conditionOf(KUADRANT, "Ready");

  async function reach(wanted) {
    await cluster.apply(kuadrant(wanted));
    await expect.poll(ready).toBe(READY);
    await cluster.expectRest();
  }

  test("Partial restores the fields that are set, whole, and Full also resets the others", async () => {
    await reach({ limitador: { storage: { disk: {} } } });
    await cluster.patch(LIMITADOR, {
      spec: { storage: { disk: { optimize: "disk" } }, verbosity: 2, image: "mine", metricLabelsDefault: "x" },
    });
    await expect.poll(spec).toEqual({ ...OWNED, storage: { disk: {} }, verbosity: 2, image: "mine" });
    await reach({ limitador: { telemetry: "basic" } });
    expect(await spec()).toEqual({ ...OWNED, storage: { disk: {} }, verbosity: 2, image: "mine", telemetry: "basic" });
    await reach({ limitador: { telemetry: "basic" }, limitadorManagement: "Full" });
    expect(await spec()).toEqual({ ...OWNED, image: "mine", telemetry: "basic" });
    await cluster.delete(LIMITADOR);
    await expect.poll(spec).toEqual({ ...OWNED, telemetry: "basic" });
  });

  test("a merge that the API server refuses shows in the status until it is mended", async () => {
    await reach({});
    await cluster.patch(LIMITADOR, { spec: { replicas: 3 } });
    await cluster.apply(kuadrant({ limitador: { storage: { disk: {} } } }));
    await expect
      .poll(ready)
      .toMatch(/^False LimitadorNotReady: spec.limitador: .*disk storage does not allow multiple replicas/);
    await cluster.patch(LIMITADOR, { spec: { replicas: 1 } });
    await expect.poll(ready).toBe(READY);
  });

  test("the tracing endpoint follows the Kuadrant until a user sets their own", async () => {
    const tracing = (defaultEndpoint) => ({ observability: { tracing: { defaultEndpoint } } });
    for (const endpoint of ["rpc://a", undefined, "rpc://b"]) {
      await reach(tracing(endpoint));
      expect((await spec()).tracing).toEqual(endpoint && { endpoint });
    }
    await cluster.patch(LIMITADOR, { spec: { tracing: { endpoint: "rpc://mine" } } });
    for (const endpoint of ["rpc://c", undefined]) {
      await reach(tracing(endpoint));
      expect((await spec()).tracing).toEqual({ endpoint: "rpc://mine" });
    }
  });

  const envoyGateway = [
    object("GatewayClass eg", { spec: { controllerName: "gateway.envoyproxy.io/gatewayclass-controller" } }),
    object("Gateway kuadrant-system/edge", {
      spec: { gatewayClassName: "eg", listeners: [{ name: "http", port: 80 }] },
    }),
  ];

  test("the monitors follow the gateways, are mended, and go with the switch, but a user's own stay", async () => {
    const monitors = async () =>
      [...(await cluster.list("PodMonitor")), ...(await cluster.list("ServiceMonitor"))].map(nameOf).sort();
    const usersOwn = object("ServiceMonitor kuadrant-system/dns-operator-monitor", { spec: { endpoints: [] } });
    await cluster.apply(istioClass(), gateway(), ...envoyGateway, usersOwn);
    await reach({ observability: { enable: true } });
    const ofServers = [
      "authorino-operator",
      "dns-operator",
      "envoy-stats",
      "kuadrant-authorino",
      "kuadrant-limitador",
    ].map((name) => `kuadrant-system/${name}-monitor`);
    expect(await monitors()).toEqual([...ofServers, "shop/istio-pod-monitor"]);
    expect((await cluster.list("Event", "kuadrant-system")).map(({ message }) => message)).toContainEqual(
      expect.stringContaining("dns-operator-monitor lacks the label"),
    );

    const reference = "PodMonitor kuadrant-system/kuadrant-limitador-monitor";
    const { spec: wanted } = await cluster.get(reference);
    await cluster.patch(reference, {
      metadata: { labels: { release: "prometheus" } },
      spec: { podMetricsEndpoints: [] },
    });
    await expect.poll(async () => (await cluster.get(reference)).spec).toEqual(wanted);
    expect((await cluster.get(reference)).metadata.labels.release).toBe("prometheus");

    await cluster.delete(gateway());
    await expect.poll(monitors).toEqual(ofServers);
    await reach({});
    expect([await monitors(), (await cluster.get(formatRef(usersOwn))).spec]).toEqual([
      [nameOf(usersOwn)],
      usersOwn.spec,
    ]);
  });

  test("where Kuadrant has isolated the servers, the namespace of a new gateway may reach them", async () => {
    const admitted = async () =>
      (await cluster.list("NetworkPolicy")).flatMap(({ spec: { ingress = [] } }) =>
        ingress.map(({ from, ports }) =>
          [ports[0].port, ...from[0].namespaceSelector.matchExpressions[0].values].join(" "),
        ),
      );
    await cluster.apply(istioClass(), gateway());
    await reach({});
    expect(await admitted()).toEqual([]);
    const denial = object("NetworkPolicy kuadrant-system/kuadrant-operator-default-deny-all", {
      spec: { podSelector: {} },
    });
    await cluster.apply(denial);
    await expect.poll(admitted).toEqual(["50051 shop", "8081 shop"]);
    await cluster.apply(...envoyGateway);
    await expect
      .poll(admitted)
      .toEqual([50051, 8081].map((port) => `${port} envoy-gateway-system kuadrant-system shop`));
    await cluster.expectRest();
    await cluster.delete(denial);
    await expect.poll(admitted).toEqual([]);
  });

  test("the annotations of kuadrant-operator's last trace are taken off the Limitador and the AuthConfigs", async () => {
    await cluster.apply(istioClass(), gateway(), route("a"), routeAuth("a"));
    await reach({});
    await expect.poll(() => cluster.list("AuthConfig")).toHaveLength(1);
    const traced = [LIMITADOR, formatRef((await cluster.list("AuthConfig"))[0])];
    for (const reference of traced)
      await cluster.patch(reference, {
        metadata: { annotations: { traceparent: "00-1", tracestate: "a=b", trace: "mine" } },
      });
    const keysOf = async (reference) =>
      Object.keys((await cluster.get(reference)).metadata.annotations).filter((key) => key.startsWith("trace"));
    await expect.poll(() => Promise.all(traced.map(keysOf))).toEqual([["trace"], ["trace"]]);
  });

  test("kuadrant-operator's finalizer does not hold a deletion", async () => {
    await reach({});
    await cluster.patch(KUADRANT, { metadata: { finalizers: ["kuadrant.io/developerportal"] } });
    await cluster.delete(KUADRANT);
    await expect.poll(async () => [await cluster.get(KUADRANT), await spec()]).toEqual([undefined, undefined]);
  });
});
