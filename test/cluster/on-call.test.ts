// `status`, `usage` and `explain` on a real API server.
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { stringifyJson } from "../../shared/util/json.ts";
import { forwardingNode } from "../rigs/kubelet.ts";
import { onCluster } from "../support/cluster.ts";
import { yamlOf } from "../support/command.ts";
import { AUTH_ENFORCED, routeAuth, when } from "../support/data-plane/auth.ts";
import { cartFlag, featureFlag } from "../support/flags.ts";
import { asksForFlags, optedIn, task, web, workload } from "../support/gates/keptn.ts";
import { localServer } from "../support/local-server.ts";
import {
  ENFORCED,
  gateway,
  istioClass,
  kuadrant,
  LIMITADOR,
  limit,
  object,
  route,
  routePolicy,
  withMode,
} from "../support/objects.ts";

const KUADRANT = "Kuadrant kuadrant-system/kuadrant";

onCluster(
  "on call",
  (cluster) => {
    const { command: sluice, json } = cluster;
    const enforced = (reference = "RateLimitPolicy shop/a") => cluster.conditionOf(reference, "Enforced");

    async function open(...objects) {
      await cluster.apply(kuadrant(), istioClass(), gateway(), route("a"), ...objects);
      await expect.poll(enforced).toBe(ENFORCED);
      await cluster.expectRest();
    }

    test("usage names the counters by policy, masks their values, and says which pod it could not ask", async () => {
      const byKey = { counters: [{ expression: "request.headers['x-api-key']" }] };
      const trial = withMode(
        object("RateLimitPolicy shop/trial", { spec: routePolicy("a", { trial: limit(2) }).spec }),
      );
      await cluster.apply(kuadrant({ limitador: { replicas: 2 } }));
      await cluster.apply(
        istioClass(),
        gateway(),
        route("a"),
        routePolicy("a", { "per key": limit(10, byKey) }),
        trial,
      );
      await expect.poll(enforced).toMatch(/^True .*partially enforced: each of the 2 pods/);
      await cluster.expectRest();
      const { limits } = (await cluster.get(LIMITADOR)).spec;
      const counter = (name, remaining, value) => {
        const item = limits.find((one) => one.name === name);
        const set_variables = Object.fromEntries(item.variables.map((variable) => [variable, value]));
        return { limit: { ...item, id: null }, set_variables, remaining, expires_in_seconds: 7 };
      };
      // Limitador's `remaining` wraps round once a report has taken a counter past its limit.
      const counters = [
        counter("per key", 0, "secret"),
        counter("per key", 2, "k2"),
        counter("per key", 9, "k3"),
        counter("trial", 2n ** 64n - 3n),
      ];
      const limitador = await localServer(({ url }) => [
        200,
        stringifyJson(url === "/counters/shop%2Fa" ? counters : []),
      ]);
      const pods = await cluster.list("Pod", "kuadrant-system");
      const [good, bad] = pods.map(({ metadata }) => metadata.name);
      await forwardingNode(cluster.sandbox.connection, pods, (pod) => (pod === good ? limitador.port : 9));

      const [{ status, stdout, stderr }, shown] = await Promise.all([
        sluice(["usage"]),
        json("usage", "rlp/a", "-n", "shop", "--threshold=0", "--show-values"),
      ]);
      expect([status, stderr]).toEqual([
        1,
        `error: cannot read the counters of Pod kuadrant-system/${bad}: ECONNREFUSED\n`,
      ]);
      expect(stdout.replaceAll(`, resets in 7s, on pod ${good}`, "").split("\n")).toEqual([
        "RateLimitPolicy shop/trial, limit trial on shop/a: 2 requests per 10s, in shadow mode",
        "  everybody: 5 of 2, 3 requests would have been refused",
        "RateLimitPolicy shop/a, limit per key on shop/a: 10 requests per 10s",
        "  request.headers['x-api-key'] = sha256:2bb80d53: 10 of 10, refused from now on",
        expect.stringMatching(/ = sha256:\w{8}: 8 of 10$/),
        "3 of 4 counters are at 80% of their limit or more. Values are masked: --show-values prints them.",
        "",
      ]);
      const byValue = (value) => json("usage", "--value", value).then((all) => all.counters.map(({ used }) => used));
      expect(await Promise.all(["k3", "sha256:2bb80d53"].map(byValue))).toEqual([[1], [10]]);
      expect(shown.counters.map(({ values, used }) => [...Object.values(values), used])).toEqual([
        ["secret", 10],
        ["k2", 8],
        ["k3", 1],
      ]);
    });

    test("test checks what the cluster stores, and status names flags that are not accepted", async () => {
      await open(routePolicy("a", { l: limit(1) }), route("b"), featureFlag(cartFlag("of")));
      const testOf = (host) => ({
        name: host,
        requests: { hosts: [`${host}.example.com`] },
        expect: { limited: true },
      });
      const [tested, { clusters }] = await Promise.all([
        sluice(["test", "-"], yamlOf({ tests: [testOf("a"), testOf("b")] })),
        json("status"),
      ]);
      expect([tested.status, tested.stdout]).toEqual([
        1,
        expect.stringMatching(/not for GET http:..b.example.com.*1 passed, 1 failed/s),
      ]);
      expect(clusters[0].items).toEqual([
        {
          type: "FlagsNotAccepted",
          object: "FeatureFlag shop/cart",
          message: expect.stringContaining("defaultVariant"),
        },
      ]);
    });

    test("status lists a frozen gateway, held pods and a cluster that is down, and explain a refused pod", async () => {
      await open(routePolicy("a", { l: limit(1) }));
      expect(await sluice(["status"])).toMatchObject({
        status: 0,
        stdout: expect.stringMatching(/^\S+: nothing needs attention\n$/),
      });

      const bad = routePolicy("a", { l: limit(2, { when: when("oops") }) });
      await cluster.apply(
        bad,
        optedIn(),
        task("t", "false"),
        web("1", { pre: "t" }),
        workload("flags", asksForFlags("absent"), { replicas: 0 }),
      );
      await cluster.apply(
        kuadrant({ components: { developerPortal: { enabled: true } } }),
        gateway("other", "unreadable"),
      );
      await expect.poll(async () => (await cluster.list("KeptnWorkloadVersion"))[0]?.status?.status).toBe("Failed");
      await cluster.expectRest();
      expect((await cluster.list("Event", "kuadrant-system")).map(({ reason }) => reason)).toContain("FieldNotActedOn");

      const config = parse(readFileSync(cluster.sandbox.plane.kubeconfig, "utf8"));
      config.clusters.push({ name: "down", cluster: { server: "https://127.0.0.1:9" } });
      config.contexts.unshift({ name: "down", context: { ...config.contexts[0].context, cluster: "down" } });
      const file = join(cluster.sandbox.plane.folder, "two.kubeconfig");
      writeFileSync(file, yamlOf(config));
      const [{ clusters }, text, request, refused] = await Promise.all([
        json("status", `--kubeconfig=${file}`, "--all-contexts"),
        sluice(["status", `--kubeconfig=${file}`, ...config.contexts.map(({ name }) => `--context=${name}`)]),
        sluice(["explain", "http://a.example.com/"]),
        sluice(["explain", "deploy/shop/flags"]),
      ]);
      expect(clusters.map(({ items }) => items.map(({ type, object: name }) => `${type} ${name}`).sort())).toEqual([
        ["NotChecked undefined"],
        [
          "GatewayFrozen Gateway shop/other",
          "NotEnforced RateLimitPolicy shop/a",
          `Note ${KUADRANT}`,
          "PodsHeld KeptnWorkload shop/web-web",
          "StoredDiffers Gateway shop/gw",
        ],
      ]);
      expect([text.status, text.stdout]).toEqual([
        1,
        expect.stringMatching(
          /^down: 1 thing.*ECONNREFUSED.*shop\/web-web, for \d+s: 1 pod of version 1: .*failed in/s,
        ),
      ]);
      expect(request.stdout).toMatch(
        /counted by:\n +l: 1 per 10s\n.*is stored as 1 per 10s, and wanted as 2 per 10s, if oops\n +why: the rule keeps its last good/s,
      );
      expect(refused.stdout).toContain(
        "the webhook would refuse its pods: openfeature.dev/inprocessconfiguration: InProcessConfiguration shop/absent not found",
      );
    });

    test("status lists a policy that is enforced but counts nothing", async () => {
      await open(
        routePolicy("a", { l: limit(1, { counters: [{ expression: "auth.identity.user" }] }) }),
        routeAuth("a"),
      );
      const [{ items }] = (await json("status")).clusters;
      expect(items).toMatchObject([
        { type: "Degraded", object: "RateLimitPolicy shop/a", message: expect.stringContaining("counts nothing") },
      ]);
    });

    test("while Sluice is paused or stopped, explain says what is stored, and diff -f shows only its files' effect", async () => {
      await open(routePolicy("a", { l: limit(1) }), route("b"), routeAuth("a"));
      await expect.poll(() => enforced("AuthPolicy shop/a")).toBe(AUTH_ENFORCED);
      await cluster.patch(KUADRANT, { metadata: { annotations: { "sluice/paused": "true" } } });
      await cluster.expectRest();
      await cluster.apply(routePolicy("a", { l: limit(2) }), routeAuth("b"));
      await cluster.delete("AuthPolicy shop/a");
      const [{ gateways }, paused] = await Promise.all([json("explain", "http://a.example.com/"), json("status")]);
      expect(gateways).toMatchObject([
        {
          rule: "HTTPRoute shop/a#rule-1",
          authenticated: "yes",
          limits: [{ name: "l", counts: "yes", rates: [{ limit: 1 }] }],
          differences: [
            { change: "lost", subject: "auth" },
            { change: "changed", after: { rates: [{ limit: 2 }] } },
          ],
          causes: [expect.stringContaining("is paused")],
        },
      ]);
      expect(paused.clusters[0].items.map(({ type }) => type)).toEqual([
        "Paused",
        "NotEnforced",
        "NotEnforced",
        "StoredDiffers",
      ]);

      await cluster.stopSluice();
      await cluster.patch(KUADRANT, { metadata: { annotations: null } });
      const [ofRoute, stopped, diff] = await Promise.all([
        sluice(["explain", "httproute/b", "-n", "shop"]),
        sluice(["status"]),
        sluice(["diff", "-f", "-"], yamlOf(routePolicy("b", { m: limit(3) }))),
      ]);
      expect(ofRoute.stdout).toMatch(
        /no authentication\n.*authentication of shop\/b is wanted, but not stored: key \(apiKey\)\n +why: Sluice is not running/s,
      );
      expect([stopped.status, stopped.stdout]).toEqual([
        1,
        expect.stringContaining("Sluice is not running: Lease kuadrant-system/sluice"),
      ]);
      expect(diff.stdout.match(/^[+-].*max_value.*/gm).map((line) => line.replace(/ +/g, " "))).toEqual(
        expect.arrayContaining(["+ max_value: 3"]),
      );
      expect(diff.stdout).not.toMatch(/^[+-].*max_value: [12]|AuthConfig|topology/m);
      expect(diff.stderr).toMatch(/note: Sluice would change \d+ objects even without these files/);
    });
  },
  { servesWebhook: true },
);
