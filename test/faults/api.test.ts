// An API server that misbehaves, under the built command.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { saysEnforced } from "../../shared/gateway-api/policy-status.ts";
import { ApiClient } from "../../shared/kube/api-client.ts";
import { Connection } from "../../shared/kube/connection.ts";
import { localKubeconfig } from "../../shared/kube/local-kubeconfig.ts";
import { gateway, limit, object, route, routePolicy } from "../support/objects.ts";
import { edit, open, randomFrom, SEEDS, underFaults } from "./scenario.ts";

const GROUPS = [
  ["409", "429", "500 on a read", "500 on a write"],
  ["reset before the work", "reset after the write"],
  ["500 on page two", "410 on page two"],
];

const isSecondPage = ({ url }) => url.searchParams.has("continue");

/** The calls that each fault can hit, its chance on each, and what it does. */
const FAULTS = {
  409: [({ isWrite }) => isWrite, 0.2, (call) => call.fail(409)],
  429: [() => true, 0.02, (call) => call.fail(429, { "retry-after": "1" })],
  "500 on a read": [({ isWrite }) => !isWrite, 0.02, (call) => call.fail(500)],
  "500 on a write": [({ isWrite }) => isWrite, 0.2, (call) => call.fail(500)],
  "reset before the work": [() => true, 0.03, (call) => call.reset()],
  "reset after the write": [({ isWrite }) => isWrite, 0.3, (call) => call.forward(call.reset)],
  "500 on page two": [isSecondPage, 0.05, (call) => call.fail(500)],
  "410 on page two": [isSecondPage, 0.05, (call) => call.fail(410)],
};
/** The most times that one fault hits in a run. More would only wait out longer backoffs. */
const MOST_STRIKES = 12;
/** The most failed reconciles of one key in a row. The backoff doubles with each, and would outlast the wait for the result. */
const MOST_IN_A_ROW = 4;

function hasLongBackoff(log) {
  const latest = new Map(log.filter(({ outcome }) => outcome).map((line) => [`${line.function} ${line.key}`, line]));
  return [...latest.values()].some(({ outcome, attempt }) => outcome === "failed" && attempt + 1 >= MOST_IN_A_ROW);
}

async function surviveApiFaults(cluster, stage, names, seed) {
  const [random, struck] = [randomFrom(seed), []];
  stage.proxy.intercept = (call) => {
    if (call.url.searchParams.has("limit") && names[0].includes("page")) call.url.searchParams.set("limit", "1");
    const name = names.find((candidate) => {
      const [applies, chance] = FAULTS[candidate];
      return applies(call) && struck.filter((item) => item === candidate).length < MOST_STRIKES && random() < chance;
    });
    if (!name || hasLongBackoff(cluster.log())) return call.forward();
    struck.push(name);
    return FAULTS[name][2](call);
  };
  await stage.survive();
  expect(struck.length).toBeGreaterThan(0);
}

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

  test("a warm edit reads its policy, and lists no kind that it has cached", async () => {
    await open(cluster);
    async function editTo(count) {
      await cluster.apply(routePolicy("a", { l: limit(count) }));
      await expect.poll(async () => saysEnforced(await cluster.get("RateLimitPolicy shop/a"))).toBe(true);
    }
    // A resync empties the cache, and the first edit fills it.
    await cluster.expectRest();
    await editTo(2);
    await sleep(4000);
    const lists = [];
    stage.proxy.intercept = (call) => {
      const { pathname, searchParams } = call.url;
      if (/(ratelimitpolicies|httproutes)$/.test(pathname)) lists.push(searchParams.get("fieldSelector"));
      // What follows the limits is another reconcile's.
      if (call.isWrite && pathname.endsWith("limitadors/limitador")) stage.proxy.mend();
      return call.forward();
    };
    await editTo(3);
    expect(new Set(lists)).toEqual(new Set(["metadata.name=a"]));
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
