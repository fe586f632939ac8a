import { expect, test } from "vitest";
import { onCluster } from "../../support/cluster.ts";
import { kuadrant, LIMITADOR } from "../../support/objects.ts";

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

  test("kuadrant-operator's finalizer does not hold a deletion", async () => {
    await reach({});
    await cluster.patch(KUADRANT, { metadata: { finalizers: ["kuadrant.io/developerportal"] } });
    await cluster.delete(KUADRANT);
    await expect.poll(async () => [await cluster.get(KUADRANT), await spec()]).toEqual([undefined, undefined]);
  });
});
