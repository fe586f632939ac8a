// No request is served more freely than its policies allow, though the gateway's configuration is out of date or cannot be had.
import { describe, expect, test } from "vitest";
import { decide, traceRequest } from "../../../functions/data-plane/inspect.ts";
import { createReconcilers } from "../../../functions/index.ts";
import { CONTROLLERS } from "../../../shared/kuadrant/providers.ts";
import { readSettings } from "../../../shared/runtime/settings.ts";
import { withField } from "../../../shared/util/json.ts";
import { ANONYMOUS, apiKey, authPolicy, groupOf } from "../../support/data-plane/auth.ts";
import { outcomeOf } from "../../support/data-plane/module.ts";
import { changesOf, memoryCluster } from "../../support/memory.ts";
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
  route,
  routePolicy,
  wasmConfigOf,
} from "../../support/objects.ts";

const rule = (name, value = `/${name}`) => ({ name, matches: [{ path: { value } }] });
const keys = (name, target) => authPolicy(name, target, { rules: apiKey(name) });
const classOf = (controllerName, spec) => object("GatewayClass istio", { spec: { controllerName, ...spec } });

async function shopWith(objects, settings) {
  const cluster = memoryCluster([kuadrant(), istioClass(), gateway(), ...objects], { settings });
  await cluster.settle();
  const wasm = () => cluster.client.all().find(({ metadata }) => metadata.name === "kuadrant-gw");
  const outcome = (path, more) =>
    outcomeOf(wasmConfigOf(wasm())?.actionSets ?? [], {
      method: "GET",
      host: "a.example.com",
      path,
      headers: [],
      port: 80,
      ...more,
    });
  /** The group whose keys a request needs, or else `open` or the status of its denial. */
  const meets = async (...request) => {
    const { auth, denied } = outcome(...request);
    return denied ?? (auth && groupOf(await cluster.get(`AuthConfig kuadrant-system/${auth}`))) ?? "open";
  };
  const enforced = async (reference = "RateLimitPolicy shop/a") =>
    conditionOf(await cluster.get(reference), "Enforced");
  return Object.assign(cluster, { wasm, outcome, meets, enforced });
}

describe("a request that no known rule serves", () => {
  test("is denied under an AuthPolicy that no route uses yet, and meets it once one does", async () => {
    const shop = await shopWith([keys("staff", "Gateway gw")]);
    expect(await shop.meets("/", { host: "new.test" })).toBe(403);
    await shop.settle(route("a"));
    expect(await shop.meets("/", { host: "new.test" })).toBe("staff");
    await shop.settle(authPolicy("open", "HTTPRoute a", { rules: ANONYMOUS }));
    expect([await shop.meets("/", { host: "new.test" }), await shop.meets("/")]).toEqual([403, "open"]);
  });

  test("meets the AuthPolicy of the listener that it came through", async () => {
    const listeners = [
      { name: "inner", port: 8080 },
      { name: "outer", port: 80 },
      { name: "admin", port: 80, hostname: "*.admin.test" },
    ];
    const shop = await shopWith([
      gateway("gw", listeners),
      route("a"),
      keys("staff", "Gateway gw#inner"),
      keys("admins", "Gateway gw#admin"),
    ]);
    const requests = [
      ["new.test", 8080],
      ["new.test", 80],
      ["x.admin.test", 80],
      ["x.admin.test", 8080],
    ];
    expect(await Promise.all(requests.map(([host, port]) => shop.meets("/", { host, port })))).toEqual([
      "staff",
      "open",
      403,
      "staff",
    ]);
  });
});

describe("an AuthPolicy whose section is gone", () => {
  const withRules = (...rules) => route("a", { rules: [...rules, rule("rest", "/")] });
  const protectedShop = () => shopWith([withRules(rule("admin")), keys("staff", "HTTPRoute a#admin")]);

  test("goes on protecting the renamed rule, with its edits, until it is deleted", async () => {
    const shop = await protectedShop();
    await shop.settle(withRules(rule("console", "/admin")));
    expect([await shop.meets("/admin"), await shop.meets("/"), changesOf(await shop.settle())]).toEqual([
      "staff",
      "open",
      [],
    ]);
    expect(conditionOf(await shop.get("AuthPolicy shop/staff"), "Accepted")).toMatch(/^False TargetNotFound/);
    await shop.settle(
      authPolicy("staff", "HTTPRoute a#admin", { rules: apiKey("owners") }),
      withRules(rule("third", "/admin")),
    );
    expect(await shop.meets("/admin")).toBe("owners");
    shop.client.remove(object("AuthPolicy shop/staff"));
    await shop.settle();
    expect(await shop.meets("/admin")).toBe("open");
  });

  test.each([
    ["retargeted", keys("staff", "HTTPRoute a#rest"), "open"],
    ["replaced by a policy for the new name", keys("owners", "HTTPRoute a#console"), "owners"],
  ])("gives way once it is %s", async (_, policy, expected) => {
    const shop = await protectedShop();
    await shop.settle(withRules(rule("console", "/admin")));
    await shop.settle(policy);
    expect(await shop.meets("/admin")).toBe(expected);
  });

  test("protects the requests of a rule that is removed, and the rule that comes back under another name", async () => {
    const shop = await protectedShop();
    await shop.settle(withRules());
    expect([await shop.meets("/admin"), await shop.meets("/"), changesOf(await shop.settle())]).toEqual([
      "staff",
      "open",
      [],
    ]);
    await shop.settle(withRules(rule("users", "/admin/users")));
    expect(await shop.meets("/admin/users")).toBe("staff");
  });

  test("follows its listener, and leaves the other listener open", async () => {
    const listeners = (name) =>
      gateway("gw", [
        { name, port: 8080 },
        { name: "outer", port: 80 },
      ]);
    const shop = await shopWith([listeners("inner"), route("a"), keys("staff", "Gateway gw#inner")]);
    await shop.settle(listeners("private"));
    expect([await shop.meets("/", { port: 8080 }), await shop.meets("/")]).toEqual(["staff", "open"]);
  });
});

describe("a gateway keeps its stored configuration", () => {
  const limited = [route("a"), routePolicy("a", { l: limit(1) })];

  test("while its controller is unknown, until a setting names that or its policies are gone", async () => {
    const shop = await shopWith([classOf(CONTROLLERS.envoyGateway), ...limited]);
    const before = shop.wasm();
    await shop.settle(classOf("example.com/edge"));
    expect([shop.wasm(), await shop.enforced()]).toEqual([
      before,
      expect.stringContaining("example.com/edge is in neither"),
    ]);
    const usual = shop.functions;
    shop.functions = createReconcilers(readSettings({ ENVOY_GATEWAY_GATEWAY_CONTROLLER_NAMES: "example.com/edge" }));
    await shop.settle();
    expect(await shop.enforced()).toBe(ENFORCED);
    shop.functions = usual;
    shop.client.remove(object("RateLimitPolicy shop/a"));
    await shop.settle();
    expect(shop.wasm()).toBeUndefined();
  });

  test.each([
    { RELATED_IMAGE_WASMSHIM: "example.com/wasm-shim:v0.12.3" },
    { ...ENVOY_FILTER_FORM, SLUICE_WASM_URL: "https://example.com/v0.9.0/plugin.wasm" },
  ])("rather than get typed actions with a module that lacks them: %j", async (settings) => {
    const shop = await shopWith(limited);
    const before = shop.wasm();
    shop.functions = createReconcilers(readSettings(settings));
    await shop.settle();
    expect([shop.wasm(), await shop.enforced()]).toEqual([before, expect.stringContaining("is older than v0.14")]);
  });
});

test("explain does not trust the record of actions that someone has changed, and a reconcile restores them", async () => {
  const shop = await shopWith([route("a"), keys("staff", "HTTPRoute a")]);
  const request = { method: "GET", host: "a.example.com", path: "/", headers: new Map(), port: 80 };
  const isChecked = async () =>
    traceRequest(await decide(shop.client, readSettings({})), request)[0].auth !== undefined;
  const changed = structuredClone(shop.wasm());
  changed.spec.pluginConfig.actionSets[1].actions[0].predicate = "false";
  const before = await isChecked();
  shop.client.put(changed);
  expect([before, await isChecked()]).toEqual([true, false]);
  await shop.settle();
  expect([await isChecked(), await shop.meets("/")]).toEqual([true, "staff"]);
});

describe("an EnvoyProxy", () => {
  const withProxy = (spec) =>
    shopWith([
      classOf(CONTROLLERS.envoyGateway, { parametersRef: { kind: "EnvoyProxy", namespace: "edge", name: "p" } }),
      object("EnvoyProxy edge/p", { spec }),
      route("a", { rules: [rule("wide", "/a"), rule("narrow", "/a/b")] }),
      keys("staff", "HTTPRoute a#wide"),
      routePolicy("a", { l: limit(1) }),
    ]);

  test("with preserveRouteOrder gives a request the policies of the first rule that matches", async () => {
    const shops = [await withProxy({}), await withProxy({ preserveRouteOrder: true })];
    expect(await Promise.all(shops.map((shop) => shop.meets("/a/b")))).toEqual(["open", "staff"]);
  });

  test("with mergeGateways makes failed calls refuse requests, and is named as the cause", async () => {
    const shop = await withProxy({ mergeGateways: true });
    expect(await shop.enforced()).toMatch(/^False .*EnvoyProxy edge\/p sets mergeGateways/);
    expect(Object.values(wasmConfigOf(shop.wasm()).services).map(({ failureMode }) => failureMode)).toEqual([
      "deny",
      "deny",
    ]);
  });
});

test("Authorino's cluster has the cluster's domain, and TLS if its listener does", async () => {
  const shop = await shopWith([route("a"), keys("staff", "HTTPRoute a")], { SLUICE_CLUSTER_DOMAIN: "corp.internal" });
  const cluster = async () => (await shop.get("EnvoyFilter shop/kuadrant-auth-gw")).spec.configPatches[0].patch.value;
  const host = "authorino-authorino-authorization.kuadrant-system.svc.corp.internal";
  expect([JSON.stringify(await cluster()), (await cluster()).transport_socket]).toEqual([
    expect.stringContaining(host),
    undefined,
  ]);
  const authorino = await shop.get("Authorino kuadrant-system/authorino");
  await shop.settle(
    withField(authorino, ["spec", "listener", "tls"], { enabled: true, certSecretRef: { name: "cert" } }),
  );
  expect((await cluster()).transport_socket.typed_config.sni).toBe(host);
});

test("a window is rounded up, the lower of two rates with one window holds, and an IPv6 client counts by its whole address", async () => {
  const rates = [
    [10, "1h"],
    [1, "500ms"],
    [2, "60m"],
  ].map(([count, window]) => ({ limit: count, window }));
  const shop = await shopWith([
    route("a"),
    routePolicy("a", { l: { rates, counters: [{ expression: "source.remote_address" }] } }),
  ]);
  expect((await shop.get(LIMITADOR)).spec.limits.map(({ max_value, seconds }) => [max_value, seconds])).toEqual([
    [2, 3600],
    [1, 1],
  ]);
  expect(shop.outcome("/", { address: "[2001:db8::1]:4000" }).entries.at(-1)).toEqual({
    key: "source.remote_address",
    value: "2001:db8::1",
  });
});
