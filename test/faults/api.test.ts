// An API server that misbehaves, under the built command.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { ApiClient } from "../../shared/kube/api-client.ts";
import { Connection } from "../../shared/kube/connection.ts";
import { localKubeconfig } from "../../shared/kube/local-kubeconfig.ts";
import { gateway, limit, object, route, routePolicy } from "../support/objects.ts";
import { surviveApiFaults } from "./injections.ts";
import { edit, open, randomFrom, SEEDS, underFaults } from "./scenario.ts";

const GROUPS = [
  ["409", "429", "500 on a read", "500 on a write"],
  ["reset before the work", "reset after the write"],
  ["500 on page two", "410 on page two"],
];

underFaults("a faulty API server", (cluster, stage) => {
  test.each(SEEDS.flatMap((seed) => GROUPS.map((names) => [names.join(", "), seed, names])))(
    "%s (seed %i)",
    (_, seed, names) => surviveApiFaults(cluster, stage, names, seed),
  );

  test.each(SEEDS)("watches that lag, are reset, and expire with a 410 (seed %i)", async (seed) => {
    const random = randomFrom(seed);
    const from = cluster.log().length;
    stage.proxy.holdWatch = () => sleep(random() * 100);
    const breaking = setInterval(() => {
      for (const watch of stage.proxy.watches) if (random() < 0.05) watch[random() < 0.5 ? "expire" : "reset"]();
    }, 300);
    await stage.survive().finally(() => clearInterval(breaking));
    expect(cluster.log().slice(from)).toContainEqual(
      expect.objectContaining({ msg: "watch lost", error: "injected 410" }),
    );
  });

  test("a route whose watch is behind its gateway's keeps its limit", async () => {
    const moved = [{ name: "next", port: 81 }];
    const on = (...sections) =>
      route("a", { parentRefs: sections.map((sectionName) => ({ name: "gw", sectionName })) });
    await stage.start();
    await stage.survive(async () => {
      await open(cluster);
      await cluster.apply(on("http"));
      await cluster.expectRest();
      let catchUp;
      const behind = new Promise((resolve) => {
        catchUp = resolve;
      });
      stage.proxy.holdWatch = ({ url }) => url.pathname.endsWith("httproutes") && behind;
      const from = cluster.writes().length;
      await cluster.apply(on("http", "next"), gateway("gw", moved));
      await expect.poll(() => cluster.writes().slice(from)).toContain("configured WasmPlugin shop/kuadrant-gw");
      catchUp();
      await cluster.apply(route("a"), gateway());
      await edit(cluster);
    });
  });

  test("a write outlives a connection that was closed while its process was frozen", async () => {
    const client = new ApiClient(
      new Connection(localKubeconfig(stage.proxy.kubeconfigFrom(cluster.sandbox.plane.kubeconfig))),
    );
    const desired = object("ConfigMap shop/large", { data: { text: "x".repeat(900_000) } });
    await client.get(desired);
    await sleep(100);
    // In the same turn as the write, so that the client cannot have noticed.
    stage.proxy.server.closeIdleConnections();
    expect((await client.write({ action: "create", desired })).data).toEqual(desired.data);
  });

  test("a retry waits for Retry-After", async () => {
    await open(cluster);
    await cluster.expectRest();
    const from = cluster.log().length;
    // Every write is refused, since a late event may wake the key before its retry is due.
    stage.proxy.intercept = (call) => (call.isWrite ? call.fail(429, { "retry-after": "3" }) : call.forward());
    await cluster.apply(routePolicy("a", { l: limit(2) }));
    const passes = () =>
      cluster.log().filter((line, index) => index >= from && line.outcome && line.function === "rate-limits");
    await expect.poll(() => passes().map(({ cause }) => cause)).toContain("retry");
    const retry = passes().findIndex(({ cause }) => cause === "retry");
    expect(Date.parse(passes()[retry].time) - Date.parse(passes()[retry - 1].time)).toBeGreaterThanOrEqual(2990);
  });

  test.skipIf(cluster.asAdmin)("a token that expires, and is renewed in its file", async () => {
    const tokenFile = join(cluster.sandbox.plane.folder, "token");
    const expiring = await cluster.tokenOf("sluice");
    writeFileSync(tokenFile, expiring);
    const user = { "auth-provider": { name: "tokenFile", config: { tokenFile } } };
    await cluster.startSluice({ KUBECONFIG: stage.proxy.kubeconfigFrom(cluster.sandbox.plane.kubeconfig, user) });
    await stage.survive(async () => {
      await open(cluster);
      // The API server issues no token for less than ten minutes, so it is shown a spoilt one.
      stage.proxy.intercept = (call) => {
        if (call.headers.authorization.endsWith(expiring)) call.headers.authorization += "x";
        return call.forward();
      };
      await edit(cluster);
      await expect.poll(() => JSON.stringify(cluster.log())).toContain("Unauthorized");
      writeFileSync(tokenFile, await cluster.tokenOf("sluice"));
      await expect
        .poll(() => cluster.writes())
        .toContain("created PersistentVolumeClaim kuadrant-system/limitador-limitador");
    });
    await stage.start();
  });

  test.each(SEEDS)("the API server restarts in the middle of the work (seed %i)", async (seed) => {
    await stage.survive(async () => {
      await open(cluster);
      await edit(cluster);
      await sleep(randomFrom(seed)() * 500);
      const { plane } = cluster.sandbox;
      // Left running, Kubernetes' own controllers would back off for minutes after a few such restarts.
      await Promise.all([plane.stopProgram("apiServer"), plane.stopProgram("controllerManager")]);
      await plane.startApiServer();
      plane.startControllers();
    });
    // A fresh log: a server that is starting forbids everything, which is no missing right.
    await stage.start();
  });
});
