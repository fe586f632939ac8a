import { once } from "node:events";
import { expect, test } from "vitest";
import { standInCrds } from "../../../scripts/sandbox/stand-ins.ts";
import { customResourceDefinitions } from "../../../shared/api/crds.ts";
import { kinds } from "../../../shared/api/kinds.ts";
import { MemoryClient } from "../../../shared/kube/memory-client.ts";
import { remove, updateField } from "../../../shared/kube/writes.ts";
import { isLongRun } from "../../rigs/rigs.ts";
import { onCluster } from "../../support/cluster.ts";
import { openShop, shopPolicy } from "../../support/data-plane/shop.ts";
import { kuadrant, LIMITADOR, object } from "../../support/objects.ts";

const POLICY = "RateLimitPolicy shop/p";

onCluster(
  "sluice run",
  (cluster) => {
    // For anyone else, the API server refuses an owner of a newly installed kind for up to 30 seconds.
    cluster.asAdmin = true;

    const maxima = async () => (await cluster.get(LIMITADOR)).spec.limits?.map(({ max_value }) => max_value);

    async function openShopWithCrds() {
      await cluster.sandbox.installCrds(standInCrds);
      await openShop(cluster);
    }

    test("a missing CRD is a status, and is noticed once installed", async () => {
      const kuadrantReady = () => cluster.conditionOf("Kuadrant kuadrant-system/kuadrant", "Ready");
      await cluster.apply(kuadrant(), shopPolicy(1));
      await expect
        .poll(() => cluster.conditionOf(POLICY, "Accepted"))
        .toContain("False MissingDependency: [Gateway API, Gateway API provider");
      await expect.poll(kuadrantReady).toContain("False MissingDependency");
      await expect.poll(() => cluster.conditionOf(LIMITADOR, "Ready")).toContain("True");
      await cluster.sandbox.installCrds(standInCrds);
      await expect.poll(kuadrantReady).toContain("True Ready");
      await expect.poll(() => cluster.conditionOf(POLICY, "Accepted")).toContain("TargetNotFound");
    });

    test.runIf(isLongRun)(
      "an API server that goes away and comes back needs no restart, and costs no limit",
      async () => {
        await openShopWithCrds();
        const filters = async () => (await cluster.list("WasmPlugin")).map(({ metadata }) => metadata.uid);
        const before = await filters();
        await cluster.sandbox.plane.stopProgram("apiServer");
        await fetch(`${cluster.sluice.url}/resync`, { method: "POST", body: '{"function":"rate-limits"}' });
        await expect.poll(() => cluster.log().some(({ outcome }) => outcome === "failed")).toBe(true);
        expect((await fetch(`${cluster.sluice.url}/healthz`)).status).toBe(200);
        await cluster.sandbox.plane.startApiServer();
        await expect.poll(() => cluster.apply(shopPolicy(2)).then(() => "applied")).toBe("applied");
        await expect.poll(maxima).toEqual([2]);
        expect(await filters()).toEqual(before);
      },
    );

    test("SIGTERM stops it cleanly, and the next start sees what was deleted meanwhile", async () => {
      await openShopWithCrds();
      cluster.sluice.process.kill("SIGTERM");
      expect(await once(cluster.sluice.process, "exit")).toEqual([0, null]);
      expect(cluster.log().at(-1).msg).toBe("stopped");
      await cluster.delete(POLICY);
      await cluster.startSluice();
      await expect.poll(maxima).toBeUndefined();
    });

    test("it resyncs on its period", async () => {
      await cluster.apply(object("Limitador shop/a"));
      await cluster.startSluice({ SLUICE_RESYNC_SECONDS: "1" });
      const resynced = () =>
        new Set(
          cluster
            .log()
            .filter(({ cause }) => cause === "periodic resync")
            .map(({ function: name, key }) => `${name} ${key}`),
        );
      await expect
        .poll(resynced)
        .toEqual(
          new Set(["tls Affected", "dns Affected", "kuadrant cluster", "rate-limits cluster", "limitador shop/a"]),
        );
    });

    test("without a token it listens on loopback only; with one, the trigger needs it", async () => {
      const address = () => cluster.log().find(({ msg }) => msg === "started").listening.address;
      await cluster.startSluice();
      expect(address()).toBe("127.0.0.1");
      await cluster.startSluice({ SLUICE_TOKEN: "secret" });
      expect(["::", "0.0.0.0"]).toContain(address());
      const post = async (token, body = "") =>
        (
          await fetch(`${cluster.sluice.url}/resync`, {
            method: "POST",
            headers: { authorization: `Bearer ${token}` },
            body,
          })
        ).status;
      expect([
        await post("wrong"),
        await post("secret"),
        await post("secret", "{"),
        await post("secret", " ".repeat(300_000)),
      ]).toEqual([401, 202, 400, 413]);
      await cluster.apply(object("Limitador shop/a"));
      await expect.poll(() => cluster.conditionOf("Limitador shop/a", "Ready")).toContain("True");
    });

    test.each(["live", "memory"])("the %s client refuses a write that is based on an old read", async (name) => {
      const client = name === "live" ? cluster.sandbox.client : new MemoryClient();
      const desired = object("ConfigMap shop/contested", { data: { a: "1" } });
      const old = await client.write({ action: "create", desired });
      const current = await client.write(updateField(old, ["data", "a"], "2"));
      const apply = { action: "apply", manager: "test", desired };
      for (const write of [
        { action: "create", desired },
        updateField(old, ["data", "a"], "3"),
        { ...apply, observed: old },
        remove(old),
      ]) {
        await expect(client.write(write)).rejects.toMatchObject({ code: 409 });
      }
      await client.write(remove(current));
      expect(await client.write(updateField(current, ["data", "a"], "4"))).toBeUndefined();
      await expect(client.write({ ...apply, observed: current })).rejects.toMatchObject({ code: 409 });
      expect([await client.get(desired), await client.list(kinds.ConfigMap, { name: "contested" })]).toEqual([
        undefined,
        [],
      ]);
    });

    test("a list has every page", async () => {
      await cluster.apply(object("Namespace many"));
      const names = Array.from({ length: 1010 }, (_, index) => `c${index}`);
      await Promise.all(
        [0, 1, 2, 3].map((lane) =>
          cluster.apply(
            ...names.filter((_, index) => index % 4 === lane).map((name) => object(`ConfigMap many/${name}`)),
          ),
        ),
      );
      expect((await cluster.list("ConfigMap", "many")).map(({ metadata }) => metadata.name)).toEqual(names.toSorted());
    });
  },
  { crds: customResourceDefinitions() },
);
