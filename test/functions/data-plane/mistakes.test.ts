// A mistake, or a tenant's own objects, never open a route, drop a limit or reach into another namespace.
import { describe, expect, test } from "vitest";
import { decide, takeOverProblems } from "../../../functions/data-plane/inspect.ts";
import { overgrownRoutes } from "../../../functions/data-plane/model/budget.ts";
import { readSettings } from "../../../shared/runtime/settings.ts";
import {
  ANONYMOUS,
  apiKey,
  authPolicy,
  groupOf,
  planPolicy,
  routeAuth,
  secretGrant,
  when,
} from "../../support/data-plane/auth.ts";
import { outcomeOf } from "../../support/data-plane/module.ts";
import { changesOf, memoryCluster, NOW } from "../../support/memory.ts";
import {
  conditionOf,
  ENFORCED,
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
  withMode,
} from "../../support/objects.ts";

const rule = (value, name = undefined) => ({ name, matches: [{ path: { value } }] });
const BAD = { when: when("(") };
const MISTYPED = { authorization: { a: { patternMatching: { patterns: [{ patternRef: "mistyped" }] } } } };

async function shopWith(...objects) {
  const cluster = memoryCluster([kuadrant(), istioClass(), gateway(), route("a"), ...objects]);
  await cluster.settle();
  const all = (kind) => cluster.client.all().filter((one) => one.kind === kind);
  const outcome = (path = "/", more = {}) =>
    outcomeOf(wasmConfigOf(all("WasmPlugin")[0])?.actionSets ?? [], {
      method: "GET",
      host: "a.example.com",
      path,
      headers: [],
      port: 80,
      ...more,
    });
  const authConfig = (...request) =>
    all("AuthConfig").find(({ metadata }) => metadata.name === outcome(...request).auth);
  return {
    ...cluster,
    all,
    outcome,
    authConfig,
    /** The group whose keys a request needs, or else `open` or the status of its denial. */
    meets: (...request) => outcome(...request).denied ?? groupOf(authConfig(...request)) ?? "open",
    said: async (reference, type = "Enforced") => conditionOf(await cluster.get(reference), type),
  };
}

describe("an AuthPolicy with a mistake", () => {
  test("closes a route that had no policy of its own, whatever the gateway's allows", async () => {
    const shop = await shopWith(authPolicy("gw", "Gateway gw", { rules: ANONYMOUS }), route("b"));
    await shop.settle(authPolicy("a", "HTTPRoute a", { rules: { ...apiKey(), ...MISTYPED } }));
    expect([shop.meets(), shop.meets("/", { host: "b.example.com" })]).toEqual([403, "open"]);
    expect(await shop.said("AuthPolicy shop/a")).toMatch(/^False Unknown: HTTPRoute shop\/a denies every request/);
  });

  test("keeps its last good rules with the requests that had them, when a public rule takes their position", async () => {
    const shop = await shopWith(route("a", { rules: [rule("/admin")] }), routeAuth("a", "staff"));
    await shop.settle(
      authPolicy("a", "HTTPRoute a", { rules: MISTYPED }),
      route("a", { rules: [rule("/health"), rule("/admin"), rule("/new")] }),
      authPolicy("health", "HTTPRoute a#rule-1", { rules: ANONYMOUS }),
    );
    expect([["/health", "/admin", "/new"].map((path) => shop.meets(path)), changesOf(await shop.settle())]).toEqual([
      ["open", "staff", 403],
      [],
    ]);
  });

  test("on the gateway leaves a route its own credentials, but a route's mistake does not keep the gateway's rules away", async () => {
    const merged = (rules) => authPolicy("gw", "Gateway gw", { overrides: { strategy: "merge", rules } });
    const shop = await shopWith(routeAuth("a", "staff"));
    await shop.settle(merged(MISTYPED));
    expect(shop.meets()).toBe("staff");
    await shop.settle(
      merged({ authorization: { office: { opa: { rego: "allow = false" } } } }),
      authPolicy("a", "HTTPRoute a", { rules: MISTYPED }),
    );
    expect(shop.meets()).toBe(403);
  });
});

test("a mistyped target lifts neither authentication nor a limit", async () => {
  const shop = await shopWith(routeAuth("a", "staff"), routePolicy("a", { l: limit(1) }));
  await shop.settle(
    authPolicy("a", "HTTPRoute aa", { rules: apiKey("staff") }),
    policy("a", "HTTPRoute a#absent", { limits: { l: limit(1) } }),
  );
  expect([shop.meets(), shop.outcome().limits, changesOf(await shop.settle())]).toEqual(["staff", ["l"], []]);
});

test("a public rule that is renamed gets the policy around it, as does a new rule below it", async () => {
  const shop = await shopWith(
    route("a", { rules: [rule("/", "public")] }),
    routeAuth("a", "staff"),
    authPolicy("public", "HTTPRoute a#public", { rules: ANONYMOUS }),
  );
  await shop.settle(route("a", { rules: [rule("/", "rest"), rule("/admin")] }));
  expect([shop.meets("/"), shop.meets("/admin")]).toEqual(["staff", "staff"]);
});

test("an AuthConfig is not edited for other requests while the gateway may still be loading its new rules", async () => {
  const shop = await shopWith(route("a", { rules: [rule("/admin")] }), routeAuth("a", "staff"));
  const usual = shop.outcome("/admin").auth;
  await shop.settle(route("a", { rules: [rule("/health"), rule("/admin")] }));
  const writtenAt = (time) => ({
    ...shop.all("WasmPlugin")[0],
    metadata: { ...shop.all("WasmPlugin")[0].metadata, managedFields: [{ time }] },
  });
  await shop.settle(writtenAt(NOW.toISOString()), authPolicy("health", "HTTPRoute a#rule-1", { rules: ANONYMOUS }));
  expect([shop.meets("/health"), groupOf(await shop.get(`AuthConfig kuadrant-system/${usual}`))]).toEqual([
    "open",
    "staff",
  ]);
  await shop.settle(writtenAt("2025-12-31T23:59:56Z"));
  expect([shop.outcome("/health").auth, shop.meets("/health"), shop.all("AuthConfig").length]).toEqual([
    usual,
    "open",
    2,
  ]);
});

test("under a gateway's merged overrides, a route can add a way to sign in, but cannot switch signing in off", async () => {
  const own = {
    when: when("false"),
    rules: { authentication: { ...ANONYMOUS.authentication, sso: { jwt: { issuerUrl: "https://sso" } } } },
  };
  const shop = await shopWith(
    authPolicy("gw", "Gateway gw", { overrides: { strategy: "merge", rules: apiKey("staff") } }),
    authPolicy("a", "HTTPRoute a", own),
  );
  expect(Object.keys(shop.authConfig().spec.authentication).sort()).toEqual(["key", "sso"]);
  expect(await shop.said("AuthPolicy shop/a")).toMatch(/^True Enforced: AuthPolicy has been partially enforced/);
});

test("only an authorization rule whose when can fail gets a second rule that evaluates it", async () => {
  const guarded = (predicate) => ({ when: when(predicate), opa: { rego: "allow = false" } });
  const authorization = {
    role: guarded("auth.identity.role == 'guest'"),
    "role-when": guarded("request.method in ['PUT'] && !request.path.startsWith('/a')"),
  };
  const shop = await shopWith(authPolicy("a", "HTTPRoute a", { rules: { authorization } }));
  expect(Object.keys(shop.authConfig().spec.authorization)).toEqual(["role", "role-when", "role-when-when"]);
  await shop.settle(
    authPolicy("a", "HTTPRoute a", {
      rules: { authorization: { a: { when: [{ selector: "s", operator: "matches", value: "(" }] } } },
    }),
  );
  expect(await shop.said("AuthPolicy shop/a", "Accepted")).toMatch(
    /^False Invalid: .*authorization.a.when\[0\].value: missing closing/,
  );
});

describe("a Secret of the Kuadrant's namespace", () => {
  const key = { name: "token", key: "k" };
  const calling = (url) =>
    authPolicy("a", "HTTPRoute a", {
      rules: { ...apiKey(), metadata: { m: { http: { url, sharedSecretRef: key } } } },
    });

  test.each([
    { authentication: { a: { oauth2Introspection: { endpoint: "e", credentialsRef: key } } } },
    { metadata: { a: { uma: { endpoint: "e", credentialsRef: key } } } },
    { callbacks: { a: { http: { url: "u", oauth2: { tokenUrl: "t", clientId: "c", clientSecretRef: key } } } } },
    { authorization: { a: { opa: { externalPolicy: { url: "u", sharedSecretRef: key } } } } },
    { authorization: { a: { spicedb: { endpoint: "e", sharedSecretRef: key } } } },
    {
      response: {
        success: {
          headers: { a: { wristband: { issuer: "i", signingKeyRefs: [{ name: "token", algorithm: "ES256" }] } } },
        },
      },
    },
  ])("is named only with a grant: %j", async (rules) => {
    const shop = await shopWith(secretGrant("another"), authPolicy("a", "HTTPRoute a", { rules }));
    expect([shop.meets(), shop.all("AuthConfig")]).toEqual([403, []]);
    const [, grant] = (await shop.said("AuthPolicy shop/a")).split("This one would: ");
    await shop.settle(JSON.parse(grant));
    expect(JSON.stringify(shop.authConfig().spec)).toContain('"token"');
  });

  test("that is in use stays without a grant, also for a new rule, but is sent nowhere else", async () => {
    const shop = await shopWith(secretGrant(), calling("http://old"));
    shop.client.remove(secretGrant());
    await shop.settle(route("a", { rules: [rule("/new"), rule("/")] }));
    expect([shop.meets("/new"), await shop.said("AuthPolicy shop/a")]).toEqual([
      "users",
      expect.stringMatching(/^True/),
    ]);
    expect(takeOverProblems(await decide(shop.client, readSettings({})))).toMatchObject([{ code: "RefNotPermitted" }]);
    await shop.settle(calling("http://new"));
    expect(shop.all("AuthConfig").map(({ spec }) => spec.metadata.m.http.url)).toEqual(["http://old", "http://old"]);
  });

  test("that the gateway's policy uses is not had by copying its rule", async () => {
    const ofGateway = object("AuthPolicy kuadrant-system/gw", {
      spec: { ...calling("http://who").spec, targetRef: targetRef("Gateway gw") },
    });
    const listeners = [{ name: "http", port: 80, allowedRoutes: { namespaces: { from: "All" } } }];
    const shared = object("Gateway kuadrant-system/gw", { spec: { gatewayClassName: "istio", listeners } });
    const shop = await shopWith(
      shared,
      ofGateway,
      route("a", { parentRefs: [{ namespace: "kuadrant-system", name: "gw" }] }),
    );
    expect(shop.meets()).toBe("users");
    await shop.settle(calling("http://who"));
    expect(shop.meets()).toBe(403);
  });
});

describe("a Kuadrant outside the platform's namespaces", () => {
  const elsewhere = (status) => object("Kuadrant team/kuadrant", { spec: {}, status });

  test("does not take over when the platform's is gone", async () => {
    const shop = await shopWith(routeAuth("a"));
    shop.client.remove(kuadrant());
    await shop.settle(elsewhere());
    expect(shop.client.all().flatMap(({ kind, metadata }) => (metadata.namespace === "team" ? kind : []))).toEqual([
      "Kuadrant",
      "Event",
    ]);
  });

  test("stays active if an earlier release has used it, and is told of the setting", async () => {
    const cluster = memoryCluster([
      elsewhere({ conditions: [{ type: "Ready", status: "True", reason: "Ready" }] }),
      kuadrant(),
    ]);
    await cluster.settle();
    expect([Boolean(await cluster.get("Limitador team/limitador")), await cluster.get(LIMITADOR)]).toEqual([
      true,
      undefined,
    ]);
    expect(takeOverProblems(await decide(cluster.client, readSettings({})))[0].message).toMatch(
      /Set SLUICE_KUADRANT_NAMESPACE=team$/,
    );
  });
});

describe("limits", () => {
  const merged = (limits, fields) =>
    policy("gw", "Gateway gw", { overrides: { strategy: "merge", limits, ...fields } });

  test("are guarded by their own policy's when, also one beside overrides, and by no other's", async () => {
    const ofGateway = merged({ puts: limit(1) });
    ofGateway.spec.when = when("request.method == 'PUT'");
    const shop = await shopWith(
      ofGateway,
      policy("a", "HTTPRoute a", { when: when("request.method == 'GET'"), limits: { gets: limit(1) } }),
    );
    expect(["GET", "PUT"].map((method) => shop.outcome("/", { method }).limits)).toEqual([["gets"], ["puts"]]);
  });

  test("with a bad expression keep their last good form, and hold up and blame no other", async () => {
    const shop = await shopWith(routePolicy("a", { old: limit(1), good: limit(1) }));
    await shop.settle(routePolicy("a", { renamed: limit(2, BAD), good: limit(2) }), merged({ all: limit(3) }));
    const items = (await shop.get(LIMITADOR)).spec.limits.map(({ name, max_value }) => `${name} ${max_value}`);
    expect([shop.outcome().limits.sort(), items]).toEqual([
      ["all", "good", "old"],
      ["all 3", "good 2", "old 1"],
    ]);
    expect([await shop.said("RateLimitPolicy shop/gw"), await shop.said("RateLimitPolicy shop/a")]).toEqual([
      ENFORCED,
      expect.stringMatching(/^False InvalidCelExpression/),
    ]);
  });

  test("of the gateway's overrides reach a route whose own policy is invalid", async () => {
    const shop = await shopWith(routePolicy("a", { own: limit(1) }));
    await shop.settle(withMode(routePolicy("a", { own: limit(1) }), "shadwo"), merged({ all: limit(3) }));
    expect([shop.outcome().limits.sort(), await shop.said("RateLimitPolicy shop/gw")]).toEqual([
      ["all", "own"],
      ENFORCED,
    ]);
  });

  test.each([
    [undefined, /partially enforced: each of the 3 pods/],
    [{ redis: { configSecretRef: { name: "redis" } } }, /successfully enforced$/],
  ])("on three pods with the storage %j say how far they hold", async (storage, message) => {
    const redis = object("Secret kuadrant-system/redis", { data: { URL: "" } });
    const shop = await shopWith(
      redis,
      kuadrant({ limitador: { replicas: 3, storage } }),
      routePolicy("a", { l: limit(1) }),
    );
    expect(await shop.said("RateLimitPolicy shop/a")).toMatch(message);
  });
});

describe("a PlanPolicy", () => {
  const tier = (name, predicate = "true") => ({ tier: name, predicate, limits: { daily: 1 } });
  const plan = (...tiers) => planPolicy("tiers", "HTTPRoute a", tiers);
  const counted = (shop, path = "/") => {
    const { expression } = shop.authConfig(path).spec.response.success.dynamicMetadata.kuadrant.json.properties.plan;
    const auth = { kuadrant: { plan: /"(.*?)"/.exec(expression)[1], caller: "ann" } };
    return shop
      .outcome(path, { auth })
      .entries.map(({ key, value }) => (value === "1" ? key.replace(/__.*/, "") : value));
  };

  test("counts each caller apart, unless its annotation asks for one counter", async () => {
    const shop = await shopWith(routeAuth("a"), plan(tier("free", "'a' in\n['a'] // on two lines")));
    expect(counted(shop)).toEqual(["limit.free", "ann"]);
    await shop.settle({
      ...plan(tier("free")),
      metadata: { ...plan().metadata, annotations: { "sluice/tier-counter": "shared" } },
    });
    expect(counted(shop)).toEqual(["limit.free"]);
  });

  test.each([
    ["a typo", [tier("gold", "(")], /spec.plans\[0\].predicate/],
    [
      "too many tiers",
      Array.from({ length: 101 }, (_, index) => tier(`t${index}`)),
      /101 tiers are over the limit of 100$/,
    ],
  ])("with %s goes on counting by its last good tiers, on a new rule too", async (_, tiers, message) => {
    const shop = await shopWith(routeAuth("a"), plan(tier("free")));
    await shop.settle(plan(...tiers), route("a", { rules: [rule("/new"), rule("/")] }));
    expect([counted(shop), counted(shop, "/new")]).toEqual(Array(2).fill(["limit.free", "ann"]));
    expect(await shop.said("PlanPolicy shop/tiers", "Accepted")).toMatch(message);
  });

  test("whose tiers do not fit in the AuthConfigs is refused, and holds up no authentication", async () => {
    const rules = Array.from({ length: 130 }, (_, index) => rule(`/r${index}`));
    const shop = await shopWith(route("a", { rules }), routeAuth("a"), plan(tier("free")));
    await shop.settle(
      plan(...["a", "b", "c"].map((name) => tier(name, `'${"x".repeat(90_000)}' == ''`))),
      routeAuth("a", "staff"),
    );
    expect([counted(shop, "/r0"), shop.meets("/r0")]).toEqual([["limit.free", "ann"], "staff"]);
    expect(await shop.said("PlanPolicy shop/tiers", "Accepted")).toMatch(
      /tiers, would be over the limit of 32000000 bytes$/,
    );
  });

  test.each([
    ["no owner", () => undefined],
    ["the owner of a backup", ([owner]) => [{ ...owner, uid: "old" }]],
  ])("adopts its RateLimitPolicy with %s", async (_, ownersFrom) => {
    const shop = await shopWith(routeAuth("a"), plan(tier("free")));
    const made = await shop.get("RateLimitPolicy shop/tiers");
    await shop.settle({
      ...made,
      metadata: { ...made.metadata, ownerReferences: ownersFrom(made.metadata.ownerReferences) },
    });
    expect((await shop.get("RateLimitPolicy shop/tiers")).metadata.ownerReferences).toEqual(
      made.metadata.ownerReferences,
    );
  });

  test("goes into shadow mode though it is faulty", async () => {
    const shop = await shopWith(routeAuth("a"), plan(tier("free")));
    await shop.settle(withMode(plan(tier("gold", "("))));
    expect(await shop.said("RateLimitPolicy shop/tiers")).toMatch(/^False Shadow/);
  });
});

test.each([
  ["is alone", 0, 0.95, []],
  ["would leave a neighbour too little room", 10, 0.95, ["HTTPRoute big/new"]],
  ["leaves room", 10, 0.85, []],
])("a namespace that %s in a shared object", (_, neighbour, fullness, blocked) => {
  const stored = [["HTTPRoute big/old", 800]];
  const wanted = [...stored, ["HTTPRoute big/new", 100], ...(neighbour ? [["HTTPRoute small/new", neighbour]] : [])];
  expect([...overgrownRoutes({ fullness, wanted, stored: () => stored, problem: { message: "" } }).keys()]).toEqual(
    blocked,
  );
});
