// Real requests through Envoy, the wasm module, Authorino and Limitador, for examples/authentication.yaml.
// Skipped unless SLUICE_TEST_GATEWAY names their folder.
import { readFileSync } from "node:fs";
import { describe, expect, onTestFinished, test } from "vitest";
import { hasAuthorino, startAuthorino, startGateway, writtenIn } from "../../rigs/gateway.ts";
import { forwardingNode } from "../../rigs/kubelet.ts";
import { documentsOf } from "../../rigs/rigs.ts";
import { onCluster } from "../../support/cluster.ts";
import { authPolicy, planPolicy } from "../../support/data-plane/auth.ts";
import { istioClass, kuadrant, limit, object, policy, route, targetRef } from "../../support/objects.ts";

const EXAMPLE = documentsOf(
  readFileSync("examples/authentication.yaml", "utf8")
    .replaceAll("name: api,", "name: gw,")
    .replaceAll("name: api }", "name: gw }"),
);

const ROUTE_NAMES = {
  "/orders": "shop.orders.0",
  "/search": "shop.orders.1",
  "/health": "shop.orders.2",
  "/": "shop.staff.0",
};

const keyOf = (user, labels = {}) =>
  object(`Secret kuadrant-system/${user}`, {
    metadata: { labels: { "authorino.kuadrant.io/managed-by": "authorino", app: "orders", ...labels } },
    stringData: { api_key: `key-of-${user}` },
  });

const hourly = (count, fields = {}) => limit(count, { rates: [{ limit: count, window: "1h" }], ...fields });

describe.skipIf(!hasAuthorino)("with a real Authorino", () =>
  onCluster("on a real gateway", (cluster) => {
    async function serve(...more) {
      await cluster.apply(
        kuadrant(),
        istioClass(),
        keyOf("ann", { tier: "gold" }),
        keyOf("bob"),
        keyOf("cat"),
        ...EXAMPLE,
        ...more,
      );
      await expect.poll(() => cluster.conditionOf("PlanPolicy shop/tiers", "Enforced")).toMatch(/^True/);
      await cluster.expectRest();
      const authorino = await startAuthorino(cluster.sandbox.plane);
      onTestFinished(authorino.stop);
      const stored = await Promise.all(["EnvoyFilter", "WasmPlugin", "ConfigMap"].map((kind) => cluster.list(kind)));
      const gateway = await startGateway(writtenIn(stored.flat()), {
        authorinoPort: authorino.port,
        routeNames: ROUTE_NAMES,
      });
      onTestFinished(gateway.stop);
      const ask = (path, user, host = "orders.example.com") =>
        gateway.observe({ host, path, headers: user ? { authorization: `APIKEY key-of-${user}` } : {} });
      const statuses = async (count, ...request) => {
        const answers = [];
        while (answers.length < count) answers.push((await ask(...request)).status);
        return answers;
      };
      await expect
        .poll(() => Promise.all(["/health", "/orders", "/search"].map(async (path) => (await ask(path)).status)))
        .toEqual([200, 401, 401]);
      return { ask, statuses, gateway, authorino };
    }

    test("a key is needed, each user has a limit, and each tier", async () => {
      const { ask, statuses, gateway, authorino } = await serve();
      for (const host of ["ORDERS.example.com", "orders.example.com:80"])
        expect((await ask("/x/../orders", "eve", host)).status).toBe(401);
      expect(await statuses(6, "/orders", "ann")).toEqual([200, 200, 200, 200, 200, 429]);
      expect(await ask("/orders", "bob")).toMatchObject({ status: 200, counted: ["per-user bob"] });
      expect([(await ask("/search", "ann")).counted, (await ask("/search", "bob")).counted]).toEqual([
        ["gold kuadrant-system/ann"],
        ["free kuadrant-system/bob"],
      ]);
      expect((await statuses(100, "/search", "bob")).slice(-2)).toEqual([200, 429]);
      expect((await ask("/search", "cat")).status).toBe(200);
      expect(await gateway.metrics()).toMatch(/^authorized_calls\{.*method="GET".*\} \d/m);
      await authorino.stop();
      expect((await ask("/search", "ann")).status).toBe(500);
    });

    test("a tier's predicate that fails counts as false, and an authorization rule's when that fails denies", async () => {
      const isGold = "auth.identity.metadata.labels.tier\n  == 'gold' // fails for bob";
      const plans = [isGold, "true"].map((predicate, index) => ({
        tier: `tier${index}`,
        predicate,
        limits: { daily: 9 },
      }));
      const authorization = {
        a: {
          when: [{ predicate: "request.headers['x-role'] == 'guest'" }],
          patternMatching: { patterns: [{ predicate: "false" }] },
        },
      };
      const { ask, gateway } = await serve(
        object("PlanPolicy shop/tiers", { spec: { targetRef: targetRef("HTTPRoute orders#search"), plans } }),
        route("staff", { hostnames: undefined }),
        authPolicy("staff", "HTTPRoute staff", { rules: { authorization } }),
      );
      expect([(await ask("/search", "ann")).counted, (await ask("/search", "bob")).counted]).toEqual([
        ["tier0 kuadrant-system/ann"],
        ["tier1 kuadrant-system/bob"],
      ]);
      const statusWith = async (headers) =>
        (await gateway.observe({ host: "orders.example.com", path: "/", headers })).status;
      expect([
        await statusWith({ "x-role": "staff" }),
        await statusWith({ "x-role": "guest" }),
        await statusWith({}),
      ]).toEqual([200, 403, 403]);
    });

    test("each kind of identity is its own caller", async () => {
      const authentication = { header: { plain: { selector: "request.headers.x-identity|@fromstr" } } };
      const { gateway } = await serve(
        route("staff", { hostnames: undefined }),
        authPolicy("staff", "HTTPRoute staff", { rules: { authentication } }),
        planPolicy("staff", "HTTPRoute staff", [{ tier: "all", predicate: "true", limits: { daily: 9 } }]),
      );
      const identities = [
        { iss: "https://sso", sub: "ann" },
        { user: { username: "bob" } },
        { CommonName: "cat" },
        { client_id: "dan" },
        "eve",
        { anonymous: true },
        7,
      ];
      const counted = [];
      for (const identity of identities)
        counted.push(
          ...(
            await gateway.observe({
              host: "orders.example.com",
              path: "/",
              headers: { "x-identity": JSON.stringify(identity) },
            })
          ).counted,
        );
      expect(counted).toEqual(
        ["https://sso ann", "bob", "cat", "dan", "eve", "anonymous", "anonymous"].map((caller) => `all ${caller}`),
      );
    });

    test("examples/llm-gateway gives each customer one budget of requests and one of tokens, across models and keys", async () => {
      const files = ["gateway", "policies", "keys"].map((name) =>
        readFileSync(`examples/llm-gateway/${name}.yaml`, "utf8"),
      );
      const example = files.flatMap((text) => documentsOf(text.replaceAll("namespace: llm", "namespace: shop")));
      const unlabelled = keyOf("nobody", { app: "llm" });
      await cluster.apply(
        kuadrant(),
        istioClass(),
        ...example,
        unlabelled,
        keyOf("initech", { app: "llm", customer: "initech" }),
      );
      for (const reference of ["PlanPolicy shop/tiers", "TokenRateLimitPolicy shop/tokens"])
        await expect.poll(() => cluster.conditionOf(reference, "Enforced")).toMatch(/^True/);
      await cluster.expectRest();
      const authorino = await startAuthorino(cluster.sandbox.plane);
      onTestFinished(authorino.stop);
      const stored = await Promise.all(["EnvoyFilter", "WasmPlugin", "ConfigMap"].map((kind) => cluster.list(kind)));
      const gateway = await startGateway(writtenIn(stored.flat(), "models"), {
        authorinoPort: authorino.port,
        routeNames: { "/small": "shop.small.0", "/large": "shop.large.0" },
        answer: (_request, response, body) => response.end(JSON.stringify({ usage: { total_tokens: Number(body) } })),
      });
      onTestFinished(gateway.stop);
      const ask = async (model, key, tokens = 1) => {
        const headers = key ? { authorization: `Bearer ${key}` } : {};
        return (
          await gateway.send({
            host: "llm.example.com",
            method: "POST",
            path: `/${model}/backend`,
            headers,
            body: `${tokens}`,
          })
        ).statusCode;
      };
      await expect
        .poll(() => Promise.all([ask("small"), ask("large", "wrong"), ask("large", "key-of-nobody")]))
        .toEqual([401, 401, 401]);

      const statuses = [];
      for (let round = 0; round < 6; round++)
        statuses.push(await ask("small", "replace-me-globex-web"), await ask("large", "replace-me-globex-batch"));
      expect(statuses).toEqual([...Array(10).fill(200), 429, 429]);

      expect([await ask("small", "key-of-initech", 12_000), await ask("large", "key-of-initech", 8000)]).toEqual([
        200, 200,
      ]);
      await expect.poll(gateway.hits).toContainEqual({ id: "free-tokens initech", count: 20_000 });
      expect([await ask("small", "key-of-initech"), await ask("large", "key-of-initech")]).toEqual([429, 429]);
      expect([await ask("small", "replace-me-acme", 30_000), await ask("large", "replace-me-acme")]).toEqual([
        200, 200,
      ]);

      // What the chart's alerts read.
      expect(await gateway.metrics()).toMatch(/^limited_calls\{limitador_namespace="shop\/\*"\} 4$/m);
      expect(await gateway.metrics()).toMatch(/^authorized_calls\{limitador_namespace="shop\/\*"\} /m);
      expect(await authorino.metrics()).toMatch(
        /^auth_server_authconfig_response_status\{authconfig="\w+".*status="UNAUTHENTICATED"/m,
      );

      await forwardingNode(
        cluster.sandbox.connection,
        await cluster.list("Pod", "kuadrant-system"),
        () => gateway.limitadorPort,
      );
      const customer = async (name) => {
        const { uses, quotas } = await cluster.json("explain", `secret/kuadrant-system/${name}`);
        return [uses[0].tier ?? uses[0].problem, ...quotas.map(({ limit, remaining }) => `${limit} ${remaining}`)];
      };
      expect([await customer("globex-batch"), await customer("acme"), await customer("nobody")]).toEqual([
        ["free", "free 0", "free-tokens 19990"],
        ["gold", "gold-tokens 4969999", "gold 598"],
        ["the override sub of AuthPolicy shop/api-keys fails for it"],
      ]);
    });

    test("auth does not wait behind a token limit, and a missing identity skips only the limits that read it", async () => {
      const tokens = object("TokenRateLimitPolicy shop/tokens", {
        spec: { targetRef: targetRef("HTTPRoute orders#orders"), limits: { tokens: hourly(1000) } },
      });
      const limits = { user: hourly(9, { counters: [{ expression: "auth.identity.user" }] }), all: hourly(1000) };
      const { ask } = await serve(tokens, policy("health", "HTTPRoute orders#health", { limits }));
      expect((await ask("/orders")).status).toBe(401);
      expect(await ask("/health")).toMatchObject({ status: 200, counted: ["all"] });
    });
  }),
);
