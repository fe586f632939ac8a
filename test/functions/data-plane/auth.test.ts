// A missing auth action lets everybody in. These are the faults, delays and size limits that must not remove or delay one.

import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { createReconcilers } from "../../../functions/index.ts";
import { kinds } from "../../../shared/api/kinds.ts";
import { runReconcile } from "../../../shared/engine/run.ts";
import { ApiError } from "../../../shared/kube/client.ts";
import { targetOf } from "../../../shared/kube/writes.ts";
import { readSettings } from "../../../shared/runtime/settings.ts";
import { withField } from "../../../shared/util/json.ts";
import {
  AUTH_ENFORCED,
  apiKey,
  authActionsOn,
  authPolicy,
  groupOf,
  isProtected,
  routeAuth,
  secretGrant,
  telemetryPolicy,
  when,
} from "../../support/data-plane/auth.ts";
import { asLegacy } from "../../support/data-plane/kuadrant-configs.ts";
import { outcomeOf } from "../../support/data-plane/module.ts";
import { changesOf, memoryCluster, NOW } from "../../support/memory.ts";
import {
  conditionOf,
  ENFORCED,
  ENVOY_FILTER_FORM,
  gateway,
  istioClass,
  kuadrant,
  limit,
  object,
  route,
  routePolicy,
  wasmConfigOf,
} from "../../support/objects.ts";
import { check } from "../../support/properties.ts";

/** Routes `a` and `b`, of which `a` has a key and a limit. */
async function protectedShop(...more) {
  const missingKinds = [];
  const base = [
    kuadrant(),
    istioClass(),
    gateway(),
    route("a"),
    route("b"),
    routeAuth("a"),
    routePolicy("a", { l: limit(1) }),
  ];
  const cluster = memoryCluster([...base, ...more], { missingKinds });
  await cluster.settle();
  const plugin = () => cluster.get("WasmPlugin shop/kuadrant-gw");
  const dataPlane = cluster.functions.find(({ name }) => name === "rate-limits");
  return {
    ...cluster,
    missingKinds,
    plugin,
    put: (...objects) => objects.map((item) => cluster.client.put(item)),
    all: (kind) => cluster.client.all().filter((item) => item.kind === kind),
    protects: async (name) => isProtected(await plugin(), `${name}.example.com`),
    said: async (reference, type = "Enforced") => conditionOf(await cluster.get(reference), type),
    reconcile: (options = {}) => runReconcile(dataPlane, "cluster", cluster.client, { now: NOW, ...options }),
    /** `before` may throw, or take its time. */
    intercept(before) {
      const write = Object.getPrototypeOf(cluster.client).write.bind(cluster.client);
      cluster.client.write = async (one) => {
        await before(targetOf(one), one);
        return write(one);
      };
    },
  };
}

const refusing = (isRefused) => (target) => {
  if (isRefused(target)) throw new ApiError(422, "not today");
};

const named = (count, prefix = "r") => Array.from({ length: count }, (_, index) => `${prefix}${index}`);

describe("what is stored", () => {
  const stored = async (rules, patterns = undefined) => {
    const shop = await protectedShop(secretGrant(), authPolicy("a", "HTTPRoute a", { rules, patterns }));
    return { shop, config: shop.all("AuthConfig")[0] };
  };
  const common = { priority: 0, metrics: false };

  test("empty fields are left out as kuadrant-operator leaves them out", async () => {
    const { config } = await stored({
      authentication: {
        pods: {
          kubernetesTokenReview: { audiences: [] },
          credentials: {},
          when: [],
          defaults: {},
          cache: { key: { value: "" }, ttl: 0 },
        },
        opaque: {
          oauth2Introspection: { endpoint: "", credentialsRef: {} },
          credentials: { authorizationHeader: { prefix: "" } },
        },
      },
      metadata: {},
      response: {
        unauthorized: {},
        success: {
          filters: {},
          headers: { name: { wristband: { issuer: "i", signingKeyRefs: [], tokenDuration: 0 } } },
        },
      },
    });
    expect(config.spec).toEqual({
      hosts: [config.metadata.name],
      authentication: {
        pods: { ...common, kubernetesTokenReview: {}, cache: { key: { value: "" }, ttl: 60 } },
        opaque: {
          ...common,
          oauth2Introspection: { endpoint: "", credentialsRef: {} },
          credentials: { authorizationHeader: {} },
        },
      },
      response: {
        unauthorized: {},
        success: { headers: { name: { ...common, wristband: { issuer: "i", signingKeyRefs: [], tokenDuration: 0 } } } },
      },
    });
  });

  test("the empty objects that kuadrant-operator adds are no reason to write", async () => {
    const review = { user: { value: "u" }, resourceAttributes: { verb: { value: "get" } } };
    const rules = {
      ...apiKey(),
      authorization: { rbac: { kubernetesSubjectAccessReview: review } },
      response: { unauthorized: { code: 404 } },
    };
    const { shop, config } = await stored(rules);
    const added = [
      ["authentication", "key", "credentials"],
      ["authorization", "rbac", "kubernetesSubjectAccessReview", "resourceAttributes", "name"],
      ["response", "success"],
    ];
    shop.put(added.reduce((item, field) => withField(item, ["spec", ...field], {}), config));
    expect(changesOf(await shop.settle())).toEqual([]);
  });

  const nested = (depth) => (depth === 0 ? { predicate: "true" } : { any: [nested(depth - 1)] });

  test.each([
    [
      apiKey("users", { when: [{ any: [{ selector: "a", operator: "eq", value: 80 }] }] }),
      undefined,
      "when[0].any[0].value: ",
    ],
    [
      apiKey("users", { when: [{ all: [{ selector: "a", operator: "equals" }] }] }),
      undefined,
      "when[0].all[0].operator: ",
    ],
    [apiKey("users", { when: [nested(60)] }), undefined, "nested deeper than the limit of 100 levels"],
    [
      { ...apiKey(), authorization: JSON.parse('{"__proto__": {"opa": {}}}') },
      undefined,
      "nothing can be named __proto__",
    ],
    [apiKey(), { "": { allOf: [] } }, "a pattern needs a name"],
  ])(
    "a policy that Authorino would misread is invalid, and its route is denied (%#)",
    async (rules, patterns, message) => {
      const { shop, config } = await stored(rules, patterns);
      expect([await shop.said("AuthPolicy shop/a", "Accepted"), await shop.protects("a"), config]).toEqual([
        expect.stringContaining(message),
        true,
        undefined,
      ]);
    },
  );

  test("a stored when that waits for the body is not kept as a last good one", async () => {
    const shop = await protectedShop();
    const [plugin, bad] = [structuredClone(await shop.plugin()), "responseBodyJSON('/a') == 1"];
    plugin.spec.pluginConfig = asLegacy(plugin.spec.pluginConfig);
    plugin.spec.pluginConfig.actionSets[0].actions.at(-1).predicates = [bad];
    plugin.spec.pluginConfig.requestData = { "metrics.labels.a": "requestBodyJSON('/a')" };
    await shop.settle(
      plugin,
      routeAuth("a", "users", { when: when(bad) }),
      telemetryPolicy("t", { a: "requestBodyJSON('/a')" }),
    );
    expect([await shop.protects("a"), JSON.stringify((await shop.plugin()).spec)]).toEqual([
      true,
      expect.not.stringContaining("BodyJSON"),
    ]);
  });

  test.each([
    ["(", "not a regular expression: missing closing ): `(`"],
    [String.raw`\C`, String.raw`cannot match single bytes with \C`],
  ])("the requests of a rule with the pattern %s are denied, and its policy says why", async (value, ending) => {
    const rules = [{ matches: [{ path: { type: "RegularExpression", value } }] }];
    const shop = await protectedShop(route("b", { rules }), routeAuth("b"));
    expect((await shop.said("AuthPolicy shop/b")).slice(-ending.length)).toBe(ending);
    const request = { method: "GET", host: "b.example.com", path: "/", headers: [], port: 80 };
    expect(outcomeOf(wasmConfigOf(await shop.plugin()).actionSets, request).denied).toBe(403);
  });

  test("an invalid route keeps its auth action and its AuthConfig", async () => {
    const shop = await protectedShop(routeAuth("b", "staff"));
    await shop.settle(route("b", { rules: "none" }), routeAuth("a", "admins"));
    expect([await shop.protects("b"), shop.all("AuthConfig").map(groupOf)]).toEqual([true, ["admins", "staff"]]);
  });

  test("a Kuadrant in a newly chosen namespace takes the AuthConfigs along", async () => {
    const shop = await protectedShop();
    shop.client.remove(kuadrant());
    shop.functions.splice(0, Infinity, ...createReconcilers(readSettings({ SLUICE_KUADRANT_NAMESPACE: "shop" })));
    await shop.settle(object("Kuadrant shop/kuadrant", { spec: {} }));
    expect([
      shop.all("AuthConfig").map(({ metadata }) => metadata.namespace),
      await shop.said("AuthPolicy shop/a"),
    ]).toEqual([["shop"], AUTH_ENFORCED]);
  });
});

describe("a CRD that is missing", () => {
  test.each(["AuthConfig", "Authorino", "AuthPolicy"])(
    "without that of %s, stored auth actions stay and limits go on",
    async (kind) => {
      const shop = await protectedShop(route("c"), routeAuth("c"));
      shop.missingKinds.push(kinds[kind]);
      const moved = route("c", { rules: [{ name: "renamed" }] });
      await shop.settle(moved, routeAuth("b"), ...["a", "c"].map((name) => routePolicy(name, { renamed: limit(2) })));
      const [first] = authActionsOn(await shop.plugin(), "c.example.com");
      expect([
        await shop.protects("a"),
        await shop.protects("b"),
        Boolean(first),
        shop.all("AuthConfig").length,
      ]).toEqual([true, false, true, 2]);
      expect(await shop.said("RateLimitPolicy shop/a")).toBe(ENFORCED);
      if (kind === "AuthPolicy") return;
      const missing = expect.stringContaining("MissingDependency: [Authorino Operator] is not installed");
      expect([
        await shop.said("AuthPolicy shop/b", "Accepted"),
        await shop.said("Kuadrant kuadrant-system/kuadrant", "Ready"),
      ]).toEqual([missing, missing]);
    },
  );

  test("without Limitador's, stored limits stay and auth goes on", async () => {
    const shop = await protectedShop();
    shop.missingKinds.push(kinds.Limitador);
    await shop.settle(routeAuth("b"));
    expect([await shop.said("AuthPolicy shop/b"), JSON.stringify((await shop.plugin()).spec)]).toEqual([
      AUTH_ENFORCED,
      expect.stringContaining("limit.l__"),
    ]);
  });
});

describe("a write that fails or comes late", () => {
  test("a reconcile whose time is up still gives a rule its first auth action, and does nothing else", async () => {
    const shop = await protectedShop();
    shop.put(routeAuth("b"), routePolicy("b", { l: limit(1) }));
    const { outcome, changes } = await shop.reconcile({ mustStop: () => true });
    expect([outcome, changes, await shop.protects("b")]).toEqual([
      "interrupted",
      ["configured WasmPlugin shop/kuadrant-gw"],
      true,
    ]);
    expect(JSON.stringify((await shop.plugin()).spec)).not.toContain('"scope":"shop/b"');
  });

  test("a rule that is only renamed waits for its AuthConfig instead", async () => {
    const shop = await protectedShop();
    shop.put(route("a", { rules: [{ name: "renamed" }] }));
    expect((await shop.reconcile({ mustStop: () => true })).changes).toEqual([]);
  });

  test("a first auth action goes ahead of AuthConfigs that are slow to be written", async (context) => {
    const shop = await protectedShop();
    const [order, realNow] = [[], Date.now];
    context.onTestFinished(() => Object.assign(Date, { now: realNow }));
    shop.put(...named(30).flatMap((name) => [route(name), routeAuth(name)]));
    Date.now = () => realNow() + 500 * order.length;
    shop.intercept(({ kind }) => ["AuthConfig", "WasmPlugin"].includes(kind) && order.push(kind));
    expect((await shop.reconcile()).outcome).toBe("changed");
    expect(order.join(" ")).toMatch(/^(AuthConfig ){1,12}WasmPlugin( AuthConfig)+$/);
    expect(order).toHaveLength(31);
  });

  test("a conflict on the limits holds no auth action back", async () => {
    const shop = await protectedShop();
    shop.put(routeAuth("b"), routePolicy("b", { l: limit(1) }));
    shop.intercept(({ kind }) => kind === "Limitador" && Promise.reject(new ApiError(409, "changed")));
    expect([(await shop.reconcile()).outcome, await shop.protects("b")]).toEqual(["conflict", true]);
  });

  test("without the cluster that brings the Lua filter, hosts with capitals are refused", async () => {
    const shop = await protectedShop();
    shop.client.remove(routePolicy("a", {}));
    shop.client.remove(object("EnvoyFilter shop/kuadrant-auth-gw"));
    shop.intercept(refusing(({ metadata }) => metadata.name === "kuadrant-auth-gw"));
    await shop.settle();
    const request = { method: "GET", host: "A.example.com", path: "/", headers: [], port: 80, isUnfiltered: true };
    expect(outcomeOf(wasmConfigOf(await shop.plugin()).actionSets, request).denied).toBe(400);
    expect(await shop.said("AuthPolicy shop/a")).toMatch(/^False .*EnvoyFilter \(shop\/gw\).*not today/);
  });

  test("whichever writes fail, a rule that should stay protected does, by an AuthConfig that stays", async () => {
    const edits = fc.subarray([
      route("a", { rules: [{ name: "renamed" }] }),
      route("a", { rules: [{ matches: [{ path: { value: "/new" } }] }, {}] }),
      gateway("gw", [{ name: "renamed", port: 80 }]),
      routeAuth("a", "admins", { when: when("(") }),
      routeAuth("a", "admins", { rules: apiKey("admins", { when: [{ patternRef: "absent" }] }) }),
      routePolicy("a", { renamed: limit(1, { counters: [{ expression: "auth.identity.user" }] }) }),
      routePolicy("a", { bad: limit(1, { when: when("(") }) }),
      kuadrant({ mtls: { enable: true } }),
      routeAuth("b"),
    ]);
    await check(60, edits, fc.infiniteStream(fc.nat(2)), async (objects, dice) => {
      const shop = await protectedShop();
      const faults = [];
      shop.intercept(async (target, { action }) => {
        const actions = authActionsOn(await shop.plugin(), "a.example.com");
        if (actions.length === 0 || actions.includes(undefined)) faults.push("a is open");
        if (action === "delete" && actions.some((one) => one?.scope === target.metadata.name))
          faults.push("an AuthConfig in use goes");
        if (target.kind !== "Event" && dice.next().value === 0) throw new ApiError(500, "injected");
      });
      shop.put(...objects);
      for (let round = 0; round < 3; round++) await shop.reconcile();
      expect([faults, await shop.protects("a")]).toEqual([[], true]);
    });
  });

  test("an AuthConfig that Authorino refuses is named, with 19 more, and its reason is an Event", async () => {
    const shop = await protectedShop(...named(25).map((name) => route(name)), authPolicy("gw", "Gateway gw"));
    const conditions = [{ type: "Ready", status: "False", reason: "Invalid", message: "no such Secret" }];
    shop.put(...shop.all("AuthConfig").map((config) => ({ ...config, status: { conditions } })));
    await shop.reconcile();
    expect(await shop.said("AuthPolicy shop/gw")).toMatch(/sync: \[(AuthConfig \(\w{64}\) ){20}and 6 more\]$/);
    const refusals = shop.all("Event").filter(({ reason }) => reason === "AuthConfigRefused");
    expect(
      refusals.map(({ involvedObject, message }) => `${involvedObject.name} ${message.split(": ")[1]}`).sort(),
    ).toEqual(["a no such Secret. Its requests are denied", "gw no such Secret. Its requests are denied"]);
  });
});

describe("a wasm object that is full", () => {
  const bulk = (kB, name = "") => when(`request.path != '${name}${"x".repeat(kB * 1000)}'`);
  /** Takes about `kB` kilobytes of the object, which has each of a limit's predicates twice. */
  const bulkyLimit = (name, kB) => routePolicy(name, { l: limit(1, { when: bulk(kB / 2, name) }) });
  /** It has 1 to 2 kB left. */
  async function fullShop() {
    const shop = await protectedShop(
      ...named(15).flatMap((name) => [route(name), bulkyLimit(name, 90)]),
      route("last"),
      route("c"),
    );
    await shop.settle(bulkyLimit("last", 90), bulkyLimit("c", 10));
    const free = 1_490_000 - JSON.stringify(wasmConfigOf(await shop.plugin()).actionSets).length;
    await shop.settle(bulkyLimit("c", Math.floor(free / 1000) + 9));
    return shop;
  }
  const wide = (name, count) =>
    route(name, { rules: [{ matches: named(count).map((value) => ({ path: { value: `/${value}` } })) }] });

  test("new limits give way to a new auth action, then its when does, and then labels", async () => {
    const shop = await fullShop();
    await shop.settle(wide("b", 8), routeAuth("b"), bulkyLimit("a", 3));
    expect([await shop.said("AuthPolicy shop/b"), await shop.said("RateLimitPolicy shop/a")]).toEqual([
      AUTH_ENFORCED,
      expect.stringContaining("keeps its last good limits"),
    ]);

    await shop.settle(
      routeAuth("b", "staff", { when: bulk(5) }),
      telemetryPolicy("t", { a: `'${"x".repeat(20_000)}'` }),
    );
    expect(authActionsOn(await shop.plugin(), "b.example.com").map(({ predicates }) => predicates)).toEqual(
      Array(8).fill(undefined),
    );
    expect([
      shop.all("AuthConfig").map(groupOf),
      await shop.said("AuthPolicy shop/b"),
      await shop.said("TelemetryPolicy shop/t", "Accepted"),
    ]).toEqual([
      ["users", "staff"],
      expect.stringMatching(/^False .*over the limit of 1490000 bytes$/),
      expect.stringContaining("which each hold the labels"),
    ]);
  });

  test("a rule whose auth action still does not fit is denied, and no other loses its own", async () => {
    const shop = await fullShop();
    await shop.settle(routePolicy("b", { l: limit(1) }));
    await shop.settle(wide("b", 60), routeAuth("b"));
    const request = { method: "GET", host: "b.example.com", path: "/r1", headers: [], port: 80 };
    expect(outcomeOf(wasmConfigOf(await shop.plugin()).actionSets, request).denied).toBe(403);
    expect([await shop.said("AuthPolicy shop/b"), await shop.said("AuthPolicy shop/a")]).toEqual([
      expect.stringMatching(/^False .*over the limit of 1490000 bytes$/),
      AUTH_ENFORCED,
    ]);
    await shop.settle(wide("a", 60));
    expect(await shop.protects("a")).toBe(true);
  });

  test("rules that would make too many bytes of AuthConfigs are denied, and other routes go on", async () => {
    const shop = await protectedShop();
    const rules = { authorization: { big: { opa: { rego: "#".repeat(1_000_000) } } } };
    await shop.settle(
      route("b", { rules: named(40).map((name) => ({ name })) }),
      authPolicy("b", "HTTPRoute b", { rules }),
      routeAuth("a", "admins"),
    );
    expect([
      await shop.protects("b"),
      shop.all("AuthConfig").map(groupOf),
      await shop.said("AuthPolicy shop/b"),
    ]).toEqual([true, ["admins"], expect.stringContaining("over the limit of 32000000 bytes")]);
  });
});

test.each([
  [["gw"], ["auth-gw"]],
  [["auth-gw"], ["gw"]],
  [["gw", "auth-gw"], []],
])("gateways that want one EnvoyFilter's name both get theirs: %j, then %j", async (first, second) => {
  const objectsOf = (name) => [gateway(name), route(name, { parentRefs: [{ name }] }), routeAuth(name)];
  const cluster = memoryCluster([kuadrant(), istioClass()], { settings: ENVOY_FILTER_FORM });
  await cluster.settle(...first.flatMap(objectsOf));
  await cluster.settle(...second.flatMap(objectsOf));
  const filters = () => cluster.client.all().filter(({ kind }) => kind === "EnvoyFilter");
  for (const name of ["gw", "auth-gw"]) {
    const own = filters().filter(({ spec }) => spec.targetRefs[0].name === name);
    const [[wasm], [toAuthorino]] = ["wasm", "auth"].map((one) =>
      own.filter(({ metadata }) => metadata.labels[`kuadrant.io/${one}`]),
    );
    expect(isProtected(wasm, `${name}.example.com`)).toBe(true);
    expect(JSON.stringify(toAuthorino.spec)).toContain("authorino-authorino-authorization");
    expect(conditionOf(await cluster.get(`AuthPolicy shop/${name}`), "Enforced")).toBe(AUTH_ENFORCED);
  }
  for (const name of ["gw", "auth-gw"]) {
    cluster.client.remove(routeAuth(name));
    await cluster.settle();
  }
  expect(filters()).toEqual([]);
});
