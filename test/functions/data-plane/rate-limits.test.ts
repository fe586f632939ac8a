// What a golden cannot show: the steps on the way, and failures.

import { describe, expect, test } from "vitest";
import { memoryStandIns } from "../../../scripts/sandbox/stand-ins.ts";
import { settle } from "../../../shared/engine/settle.ts";
import { ApiError } from "../../../shared/kube/client.ts";
import { withField } from "../../../shared/util/json.ts";
import { asLegacy, ruleSetsOf, withTypedActions } from "../../support/data-plane/kuadrant-configs.ts";
import { changesOf, NOW, shop } from "../../support/memory.ts";
import {
  conditionOf,
  ENFORCED,
  ENVOY_FILTER_FORM,
  gateway,
  LIMITADOR,
  limit,
  object,
  policy,
  route,
  routePolicy,
} from "../../support/objects.ts";

test("an edit that the Limitador is slow to take makes only its own policy pending", async () => {
  const cluster = await shop(Array.from({ length: 50 }, (_, index) => `r${index}`));
  cluster.client.put(routePolicy("r7", { l: limit(2) }));
  const early = [
    await cluster.reconcile("rate-limits"),
    await cluster.reconcile("kuadrant"),
    await cluster.reconcile("rate-limits"),
  ];
  expect(await cluster.enforced("r7")).toContain("waiting for the following components to sync: [Limitador]");
  expect(changesOf([...early, ...(await cluster.settle())])).toEqual([
    "configured Limitador kuadrant-system/limitador",
    "configured status of RateLimitPolicy shop/r7",
    "configured ConfigMap kuadrant-system/sluice-history",
    "configured ConfigMap kuadrant-system/limitador-limits-config-limitador",
    "configured Pod kuadrant-system/limitador-limitador-0",
    "configured status of Limitador kuadrant-system/limitador",
    "configured status of RateLimitPolicy shop/r7",
  ]);
  expect(await cluster.enforced("r7")).toBe(ENFORCED);
});

test("an edit that the Limitador takes in time writes its policy's status once", async () => {
  const cluster = await shop();
  cluster.client.put(routePolicy("a", { l: limit(2) }));
  const first = await cluster.reconcile("rate-limits");
  expect([first.changes, first.wakeAt - NOW]).toEqual([[`configured ${LIMITADOR}`], 3000]);
  const statuses = changesOf(await cluster.settle()).filter((change) => change.includes("RateLimitPolicy"));
  expect([statuses.length, await cluster.enforced("a")]).toEqual([1, ENFORCED]);
});

test("a Kuadrant stops trusting a Limitador whose status stays behind", async () => {
  const cluster = await shop();
  const edited = withField(await cluster.get(LIMITADOR), ["spec", "verbosity"], 1);
  cluster.client.put(
    withField(
      edited,
      ["metadata", "managedFields"],
      [...edited.metadata.managedFields, { manager: "user", time: NOW.toISOString() }],
    ),
  );
  const { wakeAt, changes } = await cluster.reconcile("kuadrant");
  expect([changes, wakeAt - NOW]).toEqual([[], 10_000]);
  await cluster.reconcile("kuadrant", wakeAt);
  expect(conditionOf(await cluster.get("Kuadrant kuadrant-system/kuadrant"), "Ready")).toBe(
    `False LimitadorNotReady: ${LIMITADOR} has not acted on its latest spec`,
  );
});

test("limits in another order, and a configuration in another spelling, are not rewritten", async () => {
  const cluster = await shop(["a", "b"], ENVOY_FILTER_FORM);
  const limitador = await cluster.get(LIMITADOR);
  cluster.client.put(withField(limitador, ["spec", "limits"], limitador.spec.limits.toReversed()));
  const filter = structuredClone(await cluster.get("EnvoyFilter shop/kuadrant-gw"));
  const { configuration } = filter.spec.configPatches[0].patch.value.typed_config.value.config;
  configuration.value = JSON.stringify(JSON.parse(configuration.value), null, 1);
  cluster.client.put(filter);
  expect((await cluster.reconcile("rate-limits")).changes).toEqual([]);
});

test.each(["RateLimitPolicy", "HTTPRoute", "Gateway", "Kuadrant", "AuthPolicy"])(
  "a failed list of %s writes nothing",
  async (kind) => {
    const { client, reconcile } = await shop();
    const list = client.list.bind(client);
    client.list = (listed, selector) =>
      listed.kind === kind ? Promise.reject(new Error("broken")) : list(listed, selector);
    expect(await reconcile("rate-limits")).toMatchObject({ outcome: "failed", changes: [] });
  },
);

test("while the Limitador is missing, one reconcile writes the statuses of all routes", async () => {
  const names = Array.from({ length: 20 }, (_, index) => `r${index}`);
  const { client, reconcile } = await shop(["a"]);
  client.remove(object(LIMITADOR));
  for (const name of names) for (const item of [route(name), routePolicy(name, { l: limit(1) })]) client.put(item);
  await settle(memoryStandIns, client, { now: NOW });
  const { changes } = await reconcile("rate-limits");
  expect(changes.filter((one) => one.includes("status of HTTPRoute shop/r"))).toHaveLength(names.length);
});

test("without a Limitador no filter is written or changed, and all goes on once there is one", async () => {
  const cluster = await shop(["a"]);
  const filters = () => cluster.client.all().filter(({ kind }) => kind === "WasmPlugin");
  const before = filters();
  cluster.client.remove(object(LIMITADOR));
  const added = [gateway("new"), route("c", { parentRefs: [{ name: "new" }] }), routePolicy("c", { l: limit(1) })];
  for (const item of [routePolicy("a", { renamed: limit(2) }), ...added]) cluster.client.put(item);
  await settle(memoryStandIns, cluster.client, { now: NOW });
  // The status of a policy that waits is written by the first reconcile that changes nothing else.
  for (let round = 0; round < 2; round++) await cluster.reconcile("rate-limits");
  const missing = "False MissingResource: limitador is not installed, please create resource";
  expect([filters(), await cluster.enforced("a"), await cluster.enforced("c")]).toEqual([before, missing, missing]);

  await cluster.settle();
  expect([await cluster.enforced("a"), await cluster.enforced("c")]).toEqual([ENFORCED, ENFORCED]);
  expect(filters().map(({ spec }) => JSON.stringify(spec).match(/limit\.[a-z]+(?=__)/)[0])).toEqual([
    "limit.renamed",
    "limit.l",
  ]);
});

test("a 429 ends the reconcile, and no status reports it", async () => {
  const { client, reconcile } = await shop();
  client.put(routePolicy("a", { l: limit(2) }));
  const write = client.write.bind(client);
  client.write = (planned) => (planned.subresource ? write(planned) : Promise.reject(new ApiError(429, "busy", 2000)));
  expect(await reconcile("rate-limits")).toMatchObject({ outcome: "failed", changes: [], retryAfterMs: 2000 });
});

test("a topology that cannot be read holds nothing up", async () => {
  const { client, reconcile } = await shop();
  client.put(routePolicy("a", { l: limit(2) }));
  client.get = () => Promise.reject(new Error("forbidden"));
  expect(await reconcile("rate-limits")).toMatchObject({
    errors: ["forbidden"],
    changes: expect.arrayContaining([`configured ${LIMITADOR}`]),
  });
});

test("another controller's Limitador gets no limits, and the policies say so", async () => {
  const cluster = await shop();
  const owner = { apiVersion: "example.com/v1", kind: "Platform", name: "prod", uid: "p", controller: true };
  const foreign = cluster.client.put(withField(await cluster.get(LIMITADOR), ["metadata", "ownerReferences"], [owner]));
  await cluster.settle(routePolicy("a", { l: limit(2) }));
  expect((await cluster.get(LIMITADOR)).spec).toEqual(foreign.spec);
  expect(await cluster.enforced("a")).toContain("is controlled by Platform prod");
});

test("an HTTPRoute and a GRPCRoute of one name both get their action sets", async () => {
  const cluster = await shop(["a"]);
  const grpc = object("GRPCRoute shop/a", { spec: { ...route("a").spec, rules: [{}] } });
  await cluster.settle(grpc, policy("grpc", "GRPCRoute a", { limits: { l: limit(2) } }));
  const actionSets = ruleSetsOf(await cluster.get("WasmPlugin shop/kuadrant-gw"));
  expect(actionSets.map(({ actions }) => actions[0].sources[0].split(":")[1])).toEqual(["shop/a", "shop/grpc"]);
  expect(actionSets[0].name).toBe(actionSets[1].name);
});

test("no limit is dropped for its name", async () => {
  const cluster = await shop(["a"]);
  await cluster.settle(routePolicy("a", { constructor: limit(1), "###_TOP_LEVEL_PREDICATES_###": limit(2) }));
  expect((await cluster.get(LIMITADOR)).spec.limits.map(({ max_value }) => max_value)).toEqual([2, 1]);
  await cluster.settle(routePolicy("a", { l: limit(3), ["__proto__"]: limit(4) }));
  expect(conditionOf(await cluster.get("RateLimitPolicy shop/a"), "Accepted")).toContain(
    "spec.limits: no limit can be named __proto__",
  );
});

test("a claim is withdrawn before its limits change, so a reconcile that is cut off leaves no false one", async () => {
  const cluster = await shop([]);
  await cluster.settle(route("a"), policy("top", "Gateway gw", { limits: { l: limit(1) } }));
  cluster.client.put(route("b"));
  const write = cluster.client.write.bind(cluster.client);
  let isDead = false;
  cluster.client.write = (planned) => {
    if (isDead) return Promise.reject(new ApiError(429, "gone"));
    isDead = planned.desired.kind === "Limitador";
    return write(planned);
  };
  await cluster.reconcile("rate-limits");
  expect([(await cluster.get(LIMITADOR)).spec.limits.length, await cluster.enforced("top")]).toEqual([
    2,
    "False Unknown: RateLimitPolicy waiting for the following components to sync: [Limitador]",
  ]);
});

describe("when someone writes first", () => {
  /** Renames the limit of policy `a`, and lets `edit` change the first object of `kind` just before Sluice writes it. */
  async function race(kind, edit) {
    const cluster = await shop();
    for (const item of [routePolicy("a", { renamed: limit(2) }), routePolicy("lost", { l: limit(1) })])
      cluster.client.put(item);
    const write = cluster.client.write.bind(cluster.client);
    let hasRaced = false;
    cluster.client.write = (planned) => {
      if (!hasRaced && planned.observed?.kind === kind) {
        hasRaced = true;
        cluster.client.put(edit(planned.observed));
      }
      return write(planned);
    };
    return { cluster, ...(await cluster.reconcile("rate-limits")) };
  }

  test("to another field, the write is sent again and keeps theirs", async () => {
    const { cluster, outcome } = await race("Limitador", (stored) => withField(stored, ["spec", "verbosity"], 2));
    const { verbosity, limits } = (await cluster.get(LIMITADOR)).spec;
    expect([outcome, verbosity, limits.map(({ name }) => name)]).toEqual(["changed", 2, ["renamed", "l"]]);
  });

  test("to the limits, nothing that depends on them is written", async () => {
    const { outcome, changes } = await race("Limitador", (stored) => withField(stored, ["spec", "limits"], []));
    expect([outcome, changes]).toEqual(["conflict", []]);
  });

  test("to the action sets, theirs stay with the limits that the old ones use, and the other writes go on", async () => {
    const edit = (stored) => withField(stored, ["spec", "pluginConfig", "actionSets"], []);
    const { cluster, outcome, changes } = await race("WasmPlugin", edit);
    expect([outcome, (await cluster.get(LIMITADOR)).spec.limits.length]).toEqual(["conflict", 3]);
    expect(changes).toContain("configured status of RateLimitPolicy shop/lost");
    expect(changes).not.toContain("configured WasmPlugin shop/kuadrant-gw");
  });

  test("to a policy's spec, it gets no status that was made for the old one", async () => {
    const { cluster, outcome } = await race("RateLimitPolicy", (stored) =>
      withField(stored, ["spec", "limits"], { m: limit(1) }),
    );
    expect([outcome, (await cluster.get("RateLimitPolicy shop/lost")).status]).toEqual(["conflict", undefined]);
  });
});

test.each([
  [16, 16],
  [17, 15],
  [32, 0],
])(
  "a route on %d gateways gets %d items of Sluice's, so that those of the gateways' controller fit",
  async (count, ours) => {
    const names = Array.from({ length: count }, (_, index) => `g${index}`);
    const cluster = await shop(["a"]);
    for (const name of names) cluster.client.put(gateway(name));
    cluster.client.put(route("wide", { parentRefs: names.map((name) => ({ name })) }));
    cluster.client.put(routePolicy("wide", { l: limit(1) }));
    const controllers = async () =>
      (await cluster.get("HTTPRoute shop/wide")).status?.parents.map((item) => item.controllerName) ?? [];
    // The room is left before the controller has answered.
    await cluster.reconcile("rate-limits");
    expect(await controllers()).toHaveLength(ours);
    await cluster.settle();
    expect([(await controllers()).length, await cluster.enforced("wide")]).toEqual([32, ENFORCED]);
  },
);

describe("a filter with typed actions", () => {
  async function afterStoring(change, ...edits) {
    const cluster = await shop();
    const plugin = await cluster.get("WasmPlugin shop/kuadrant-gw");
    const typed = withTypedActions(asLegacy(plugin.spec.pluginConfig));
    change(typed.actionSets[0].actions[0]);
    await cluster.settle(withField(plugin, ["spec", "pluginConfig"], typed), ...edits);
    const { pluginConfig } = (await cluster.get("WasmPlugin shop/kuadrant-gw")).spec;
    return [
      await cluster.enforced("b"),
      pluginConfig.descriptorService,
      (await cluster.get(LIMITADOR)).spec.limits.length,
    ];
  }

  test("is taken over", async () => {
    expect(await afterStoring(() => {})).toEqual([ENFORCED, undefined, 2]);
  });

  test.each([
    [
      "an action from threatpolicy.extensions.kuadrant.io:shop/t",
      (action) => action.sources.push("threatpolicy.extensions.kuadrant.io:shop/t"),
    ],
    ["an action of the type grpc that names no policy", (action) => action.sources.pop()],
    ["an action for threats", (action) => Object.assign(action, { service: "threats" })],
    [
      "the last good limits for RateLimitPolicy shop/a (spec.limits.l.when[0]",
      () => {},
      routePolicy("a", { l: limit(1, { when: [{ predicate: "(" }] }) }),
    ],
  ])("stays with its limits if it holds %s", async (reason, ...args) => {
    expect(await afterStoring(...args)).toEqual([
      expect.stringContaining(`holds ${reason}`),
      "kuadrant-operator-grpc",
      2,
    ]);
  });
});
