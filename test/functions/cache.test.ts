// The host's cache only saves work. Each test makes the same edits in two clusters: the host of one keeps its cache,
// and the host of the other starts each reconcile cold.
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { createReconcilers } from "../../functions/index.ts";
import { memoryStandIns } from "../../scripts/sandbox/stand-ins.ts";
import { kinds } from "../../shared/api/kinds.ts";
import { formatRef, nameOf } from "../../shared/api/object.ts";
import { allKeys } from "../../shared/engine/reconciler.ts";
import { runReconcile } from "../../shared/engine/run.ts";
import { settle } from "../../shared/engine/settle.ts";
import { Cache } from "../../shared/kube/cache.ts";
import { CachingClient } from "../../shared/kube/caching-client.ts";
import { ApiError } from "../../shared/kube/client.ts";
import { MemoryClient } from "../../shared/kube/memory-client.ts";
import { targetOf } from "../../shared/kube/writes.ts";
import { mergeMessages } from "../../shared/queues/message.ts";
import { readSettings } from "../../shared/runtime/settings.ts";
import { groupBy } from "../../shared/util/collections.ts";
import { apiKey, authPolicy, groupOf } from "../support/data-plane/auth.ts";
import { graphs } from "../support/data-plane/graphs.ts";
import { evaluation, keys, metric, task, workload } from "../support/gates/keptn.ts";
import { MemoryGates } from "../support/gates/memory-gates.ts";
import { NOW, removeStranded, shop, tellsOfThePast } from "../support/memory.ts";
import {
  ENVOY_FILTER_FORM,
  kuadrant,
  LIMITADOR,
  limit,
  object,
  policy,
  routePolicy,
  targetRef,
} from "../support/objects.ts";
import { check } from "../support/properties.ts";

/** Answers with copies, as an API server does, and records the writes. */
function connectTo(server, writes, now) {
  return {
    get: async (ref) => structuredClone(await server.get(ref)),
    list: async (kind, selector) => structuredClone(await server.list(kind, selector)),
    serves: (kind) => server.serves(kind),
    async write(write) {
      // A reconcile that starts again on consistent lists sees its own writes, and so records them one reconcile sooner.
      if (targetOf(write).metadata.name === "sluice-history") return write.desired;
      writes.push(structuredClone({ action: write.action, target: formatRef(targetOf(write)), body: write.desired }));
      const stored = await server.write(write);
      if (!["Limitador", "AuthConfig"].includes(stored?.kind) || write.subresource) return structuredClone(stored);
      // An API server records when each manager last wrote, and a reconcile that starts again goes by that.
      const managedFields = (stored.metadata.managedFields ?? [{}]).map((one) => ({
        ...one,
        time: now().toISOString(),
      }));
      server.keep({ ...stored, metadata: { ...stored.metadata, managedFields } });
      return structuredClone(await server.get(stored));
    },
  };
}

/** Stands in for the watcher: the position of each kind, from the states that it is shown. */
class Positions {
  #versions = new Map();
  #changes = new Map();

  after(objectsOf) {
    const entries = Object.values(kinds).map(({ kind }) => {
      const before = this.#versions.get(kind) ?? new Map();
      const now = new Map(objectsOf(kind).map((one) => [nameOf(one), one.metadata.resourceVersion]));
      const names = [...new Set([...before.keys(), ...now.keys()])].filter((one) => before.get(one) !== now.get(one));
      const changes = [...(this.#changes.get(kind) ?? []), ...names.map((name) => ({ name, version: now.get(name) }))];
      this.#versions.set(kind, now);
      this.#changes.set(kind, changes);
      return [kind, { list: "first", count: changes.length, recent: changes.slice(-3) }];
    });
    return Object.fromEntries(entries);
  }
}

/** `view` is `cold`, `listed` (as for a resync or a retry) or `watched` (as for a change or a timer). */
class Cluster {
  now = NOW;
  server = new MemoryClient({ now: () => this.now });
  writes = [];
  /** What the API server's watch cache holds of the kinds on which it lags. */
  seen = new Map();
  #positions = new Positions();
  #rounds = 0;

  constructor(view, objects, settings) {
    this.functions = createReconcilers(readSettings(settings)).filter(({ name }) => name !== "gates");
    this.client = connectTo(this.server, this.writes, () => this.now);
    this.view = view;
    if (view !== "cold") {
      const direct = this.client;
      const list = async (kind, selector) => {
        const behind = selector?.mayLag && this.seen.get(kind.kind);
        const isSelected = ({ metadata }) => metadata.name === (selector.name ?? metadata.name);
        return behind ? behind.filter(isSelected) : direct.list(kind, selector);
      };
      this.cache = new Cache();
      this.client = new CachingClient({ ...direct, list }, this.cache);
    }
    for (const item of objects) this.server.put(item);
  }

  all = (...kinds) => this.server.all().filter(({ kind }) => kinds.includes(kind));

  /** The watches of these kinds stop at the present state, and the others catch up. */
  holdWatches(kinds) {
    this.seen = new Map(kinds.map((kind) => [kind, this.seen.get(kind) ?? this.all(kind)]));
  }

  /** Every fourth round is a timer's. */
  #message() {
    if (this.view !== "watched") return undefined;
    const byKind = groupBy(this.server.all(), ({ kind }) => kind);
    const positions = this.#positions.after((kind) => this.seen.get(kind) ?? byKind.get(kind) ?? []);
    return { versions: {}, positions: this.#rounds % 4 === 0 ? undefined : positions };
  }

  /** Runs the stand-ins and then each key of these functions once. Returns the writes and the results. */
  async reconcile(names = FUNCTIONS) {
    const { now, cache } = this;
    this.#rounds++;
    await settle(memoryStandIns, this.server, { now });
    const results = [];
    for (const reconciler of this.functions.filter(({ name }) => names.includes(name))) {
      for (const key of await allKeys(reconciler, this.server)) {
        const { outcome, changes, errors, warnings, gauges, wakeAt } = await runReconcile(
          reconciler,
          key,
          this.client,
          { now, cache, seen: this.#message(), isUrgent: this.#rounds % 2 === 1 },
        );
        results.push({ outcome, changes, errors, warnings, gauges, wakeAt });
      }
    }
    return { writes: this.writes.splice(0), results };
  }

  async settle() {
    for (let round = 0; round < 20; round++) {
      // Some statuses are put off for a few seconds after a write.
      EDITS.wait(this, 5);
      if ((await this.reconcile()).writes.length === 0) return;
    }
    throw new Error("still writing after 20 rounds");
  }
}

const FUNCTIONS = ["kuadrant", "rate-limits", "limitador"];
const INPUTS = ["Gateway", "HTTPRoute", "GRPCRoute", "RateLimitPolicy", "TokenRateLimitPolicy", "AuthPolicy"];
const GATEWAY_OBJECTS = ["WasmPlugin", "EnvoyFilter", "AuthConfig"];

const pick = (items, index) => items.slice(index % items.length).slice(0, 1);

function toggle({ server, all }, item) {
  const exists = all(item.kind).some((stored) => formatRef(stored) === formatRef(item));
  return exists ? server.remove(item) : server.put(item);
}

/** Edits after which the end state depends only on the objects that are there. `others` is a second graph. */
const EDITS = {
  put: ({ server }, number, others) => pick(others.slice(2), number).map((item) => server.put(item)),
  putPolicy: ({ server }, number, others) =>
    pick(
      others.filter(({ kind }) => kind === "RateLimitPolicy"),
      number,
    ).map((item) => server.put(item)),
  remove: ({ server, all }, number) => pick(all(...INPUTS), number).map((item) => server.remove(item)),
  removePolicies: ({ server, all }) =>
    all("RateLimitPolicy", "TokenRateLimitPolicy").map((item) => server.remove(item)),
  recreate({ server, all }, number) {
    for (const item of pick(all(...INPUTS), number)) {
      server.remove(item);
      server.put(object(formatRef(item), { spec: item.spec }));
    }
  },
  limitTokens: ({ server }, number) =>
    server.put({
      ...policy("t", "Gateway gw0", { limits: { t: limit(number + 1) } }),
      ...object("TokenRateLimitPolicy shop/t"),
    }),
  protect: ({ server, all }, number) =>
    pick(all("Gateway", "HTTPRoute"), number).map(({ kind, metadata }) =>
      server.put(authPolicy(`p${number % 2}`, `${kind} ${metadata.name}`, { rules: apiKey(`g${number}`) })),
    ),
  editAuth: ({ server, all }, number) =>
    all("AuthPolicy").map((item) => server.put({ ...item, spec: { ...item.spec, rules: apiKey(`edited${number}`) } })),
  removeOutput: ({ server, all }, number) =>
    pick(all(...GATEWAY_OBJECTS, "Limitador", "ConfigMap"), number).map((item) => server.remove(item)),
  emptyOutput: ({ server, all }, number) =>
    pick(all(...GATEWAY_OBJECTS, "Limitador"), number).map((item) => server.put({ ...item, spec: {} })),
  editKuadrant: ({ server }, number) =>
    server.put(
      kuadrant({
        mtls: { enable: number % 2 === 0 },
        limitador: { replicas: 1 + (number % 3) },
        observability: { dataPlane: { httpHeaderIdentifier: `x-${number}` } },
      }),
    ),
  wait(cluster, number) {
    cluster.now = new Date(cluster.now.getTime() + number * 1000);
  },
};

/** Edits that make Sluice keep what it wrote last, so the end state depends on what it has seen before. */
const HOLDING_EDITS = {
  breakPredicate: ({ server, all }, number) =>
    pick(all("RateLimitPolicy"), number).map((item) =>
      server.put({
        ...item,
        spec: { targetRef: item.spec.targetRef, limits: { a: limit(1, { when: [{ predicate: "(" }] }) } },
      }),
    ),
  closeGateway: (cluster) =>
    toggle(cluster, object("OIDCPolicy shop/auth", { spec: { targetRef: targetRef("Gateway gw0") } })),
  changeProvider: ({ server }, number) =>
    server.put(
      object("GatewayClass istio", {
        spec: {
          controllerName: number % 2 ? "istio.io/gateway-controller" : "gateway.envoyproxy.io/gatewayclass-controller",
        },
      }),
    ),
};

const stepsOf = (edits) =>
  fc.array(
    fc.record({
      edit: fc.constantFrom(
        ...Object.keys(edits),
        "put",
        "put",
        "putPolicy",
        "putPolicy",
        "protect",
        "protect",
        "editAuth",
      ),
      number: fc.nat(11),
      rounds: fc.array(fc.constantFrom(FUNCTIONS, FUNCTIONS, ["rate-limits"], ["kuadrant", "limitador"]), {
        maxLength: 2,
      }),
      lagging: fc.subarray([...INPUTS, ...GATEWAY_OBJECTS, "Kuadrant", "Limitador"]),
    }),
    { minLength: 6, maxLength: 10 },
  );

const forms = fc.constantFrom({}, ENVOY_FILTER_FORM);

const notEnforced = ({ results }) => Math.max(...results.map(({ gauges }) => gauges?.policies_not_enforced ?? 0));
const specsIn = ({ writes }, ofKinds = [...GATEWAY_OBJECTS, "Limitador"]) =>
  writes.filter(({ target }) => ofKinds.includes(target.split(" ")[0])).map(({ target, body }) => [target, body?.spec]);

async function expectSameEnd(warm, cold) {
  for (const cluster of [warm, cold]) await cluster.settle();
  removeStranded(cold.server, warm.server);
  for (const cluster of [warm, cold]) await cluster.settle();
  expect(endStateOf(warm)).toEqual(endStateOf(cold));
}

test.each(["listed", "watched"])("on the %s view, a warm cache gives the same writes as a cold one", async (view) => {
  const edits = { ...EDITS, ...HOLDING_EDITS };
  const written = new Set();
  await check(12, graphs, graphs, forms, stepsOf(edits), async (objects, others, settings, steps) => {
    const [warm, cold] = [view, "cold"].map((one) => new Cluster(one, objects, settings));
    let hasParted = false;
    async function compare(names) {
      if (hasParted) return;
      const [expected, made] = [await cold.reconcile(names), await warm.reconcile(names)];
      // A reconcile that starts again finds the limits that it has just written, and waits for those too before it calls
      // a policy enforced. From there on the clusters' versions differ, so only their end states can be compared.
      hasParted = view === "watched" && notEnforced(made) > notEnforced(expected);
      if (hasParted) {
        expect(specsIn(made)).toEqual(specsIn(expected));
        await expectSameEnd(warm, cold);
      } else expect(made).toEqual(expected);
      for (const { action, target } of expected.writes) written.add(`${action} ${target.split(" ")[0]}`);
    }
    for (let round = 0; round < 3; round++) await compare();
    for (const { edit, number, rounds } of steps) {
      for (const cluster of [warm, cold]) edits[edit](cluster, number, others);
      for (const names of rounds) await compare(names);
    }
    await compare();
  });
  expect([...written]).toEqual(
    expect.arrayContaining([
      ...GATEWAY_OBJECTS.flatMap((kind) => ["create", "update", "delete"].map((action) => `${action} ${kind}`)),
      ...[...INPUTS, "Limitador", "Kuadrant"].map((kind) => `update ${kind}`),
    ]),
  );
});

/** The objects without the versions, ids and times that depend on the order of writes. */
function endStateOf({ server }) {
  const entries = server
    .all()
    .filter((stored) => !tellsOfThePast(stored))
    .map((stored) => {
      // The stand-in for the gateway's controller leaves its own entry on a route whose gateway is gone.
      const parents = (stored.status?.parents ?? []).filter(({ controllerName }) =>
        controllerName.includes("kuadrant"),
      );
      const conditions = [stored.status, ...parents]
        .flatMap((status) => status?.conditions ?? [])
        .map(({ type, status, message }) => `${type} ${status} ${message}`);
      return [formatRef(stored), { spec: stored.spec, data: stored.data, conditions: conditions.sort() }];
    });
  return Object.fromEntries(entries);
}

test("watches that lag put nothing old on a gateway, and once they catch up the end state is the cold one", async () => {
  let gatewayWrites = 0;
  await check(12, graphs, graphs, forms, stepsOf(EDITS), async (objects, others, settings, steps) => {
    const warm = new Cluster("watched", objects, settings);
    await warm.settle();
    for (const { edit, number, rounds, lagging } of steps) {
      warm.holdWatches(lagging);
      EDITS[edit](warm, number, others);
      for (const names of rounds) {
        await settle(memoryStandIns, warm.server, { now: warm.now });
        const copy = new Cluster("cold", warm.server.all(), settings);
        const [made, due] = [await warm.reconcile(["rate-limits"]), await copy.reconcile(["rate-limits"])].map((one) =>
          specsIn(one, GATEWAY_OBJECTS),
        );
        expect(due).toEqual(expect.arrayContaining(made));
        gatewayWrites += made.length;
        await warm.reconcile(names.filter((name) => name !== "rate-limits"));
      }
    }
    warm.holdWatches([]);
    await warm.settle();

    const inputs = warm.all(...INPUTS, "GatewayClass", "Kuadrant").map(({ status, ...item }) => item);
    await expectSameEnd(warm, new Cluster("cold", inputs, settings));
  });
  expect(gatewayWrites).toBeGreaterThan(20);
});

describe("behind a queue", () => {
  /** Two warm instances on one cluster. The API server's watch cache holds the kinds in `lagging` at an earlier state. */
  async function twoInstances() {
    const { client: server, functions } = await shop(["a"]);
    const lagging = new Map();
    const direct = connectTo(server, [], () => NOW);
    const lists = [];
    const watched = [];
    const failing = new Set();
    async function list(kind, selector = {}) {
      if (failing.has(kind.kind) && !selector.mayLag) throw new ApiError(500, "etcd is away");
      if (selector.mayLag) watched.push(kind.kind);
      if (!selector.name && !selector.mayLag) lists.push(kind.kind);
      const behind = selector.mayLag && lagging.get(kind.kind);
      if (behind && selector.notOlderThan) throw new ApiError(504, "Too large resource version");
      return behind || direct.list(kind, selector);
    }
    const instances = [new Cache(), new Cache()].map((cache) => {
      const client = new CachingClient({ ...direct, list }, cache);
      const dataPlane = functions.find(({ name }) => name === "rate-limits");
      return (versions, positions) =>
        runReconcile(dataPlane, "cluster", client, { cache, seen: { versions, positions }, isUrgent: true, now: NOW });
    });
    for (const reconcile of instances) await reconcile({});
    lists.length = 0;
    return {
      server,
      failing,
      instances,
      lists,
      watched,
      lag: async (kind) => lagging.set(kind.kind, await direct.list(kind)),
      edit: (count) => server.put(routePolicy("a", { l: limit(count) })),
      count: async () => (await server.get(object(LIMITADOR))).spec.limits[0].max_value,
    };
  }

  test("a warm edit lists no kind in full", async () => {
    const { instances, lists, edit, count } = await twoInstances();
    edit(2);
    await instances[0]({});
    expect([await count(), lists]).toEqual([2, []]);
  });

  test("a change lists only a kind whose changes it does not all name, and a timer lists every kind", async () => {
    const { instances, watched, edit, count } = await twoInstances();
    async function kindsListedFor(RateLimitPolicy) {
      watched.length = 0;
      await instances[0]({}, RateLimitPolicy && { RateLimitPolicy, HTTPRoute: { list: "a", count: 7 } });
      return [watched.filter((kind) => ["RateLimitPolicy", "HTTPRoute"].includes(kind)).sort(), await count()];
    }
    const editTo = (to) => [{ name: "shop/a", version: edit(to).metadata.resourceVersion }];
    await kindsListedFor({ list: "a", count: 1 });
    expect(await kindsListedFor({ list: "a", count: 2, recent: editTo(2) })).toEqual([[], 2]);
    expect(await kindsListedFor(undefined)).toEqual([["HTTPRoute", "RateLimitPolicy"], 2]);
    expect(await kindsListedFor({ list: "a", count: 3, recent: editTo(3) })).toEqual([[], 3]);
    expect(await kindsListedFor({ list: "a", count: 5, recent: editTo(4) })).toEqual([["RateLimitPolicy"], 4]);
    expect(await kindsListedFor({ list: "b", count: 5, recent: editTo(5) })).toEqual([["RateLimitPolicy"], 5]);
  });

  test("a change that the watch cache has yet to see is not missed", async () => {
    const { instances, lag, edit, count } = await twoInstances();
    await lag(kinds.RateLimitPolicy);
    edit(2);
    await instances[0]({ RateLimitPolicy: "99" });
    expect(await count()).toBe(2);
  });

  test("an instance that is behind does not undo what the other has written", async () => {
    const { instances, lag, edit, count } = await twoInstances();
    await lag(kinds.RateLimitPolicy);
    edit(2);
    await instances[0]({ RateLimitPolicy: "99" });
    await instances[1]({});
    expect(await count()).toBe(2);
  });

  describe("an edited AuthPolicy", () => {
    async function afterAnEdit() {
      const cluster = await twoInstances();
      const { server, instances, lists } = cluster;
      const protect = (group) => server.put(authPolicy("a", "HTTPRoute a", { rules: apiKey(group) }));
      protect("first");
      for (let round = 0; round < 3; round++) await instances[0]({});
      protect("second");
      lists.length = 0;
      return { ...cluster, groups: async () => (await server.list(kinds.AuthConfig)).map(groupOf) };
    }

    test("reaches its AuthConfig after one consistent list of its kind", async () => {
      const { instances, lists, groups } = await afterAnEdit();
      await instances[0]({});
      expect([await groups(), lists.filter((kind) => kind === "AuthPolicy")]).toEqual([["second"], ["AuthPolicy"]]);
    });

    test("is not written from a view that lacks a policy which overrides it", async () => {
      const { server, instances, lag, groups } = await afterAnEdit();
      await lag(kinds.AuthPolicy);
      server.put(authPolicy("top", "Gateway gw", { overrides: { rules: apiKey("admins") } }));
      await instances[0]({});
      expect(await groups()).toContain("admins");
      expect(await groups()).not.toContain("second");
    });

    test("is not written while that list fails", async () => {
      const { instances, failing, groups } = await afterAnEdit();
      failing.add("Gateway");
      const { outcome, errors } = await instances[0]({});
      expect([outcome, errors, await groups()]).toEqual(["failed", ["etcd is away"], ["first"]]);
    });
  });

  test("merged messages have the later position of each kind, where the two can be compared", () => {
    const at = (count, list = "a", recent = undefined) => ({ list, count, recent });
    const [older, newer] = [
      { Gateway: at(1), HTTPRoute: at(4, "a", []), GRPCRoute: at(9), AuthPolicy: at(1) },
      { Gateway: at(2), HTTPRoute: at(4), GRPCRoute: at(0, "b") },
    ].map((positions) => ({ versions: {}, positions }));
    const expected = { Gateway: at(2), HTTPRoute: at(4, "a", []) };
    const timer = { versions: {} };
    expect(
      [mergeMessages(newer, older), mergeMessages(older, newer), mergeMessages(newer, timer)].map(
        (one) => one.positions,
      ),
    ).toEqual([expected, expected, undefined]);
  });

  test("merged messages ask for the newest version of each kind, and for consistent lists if either does", () => {
    const [older, newer] = [{ Gateway: "9", HTTPRoute: "7" }, { Gateway: "10" }].map((versions) => ({ versions }));
    expect(
      [mergeMessages(newer, older), mergeMessages(older, {}), mergeMessages({}, older)].map(({ versions }) => versions),
    ).toEqual([{ Gateway: "10", HTTPRoute: "7" }, undefined, undefined]);
  });
});

const GATES_EDITS = {
  deploy: (cluster, number) =>
    cluster.put(
      workload(
        `w${number % 2}`,
        keys({ workload: `w${number % 2}`, version: `${number % 3}`, pre: "check", preEval: "load", post: "check" }),
      ),
    ),
  editTask: (cluster, number) => cluster.put(task("check", `command-${number}`)),
  editMetric: (cluster, number) => cluster.put(metric("load", `${number}`)),
  editEvaluation: (cluster, number) => cluster.put(evaluation("load", [["load", `>${number}`]], { retries: 2 })),
  endJob: (cluster, number) =>
    pick(
      cluster.all("Job").filter(({ status }) => !status),
      number,
    ).map((job) => cluster.endJob(job, number % 4 ? "Complete" : "Failed")),
  wait: (cluster, number) => cluster.tick(number * 3),
};

test("gates writes the same with a warm cache as with a cold one", async () => {
  const edit = fc.constantFrom(...Object.keys(GATES_EDITS), "deploy", "endJob", "endJob");
  const pods = new Set();
  await check(12, fc.array(fc.tuple(edit, fc.nat(11)), { minLength: 10, maxLength: 20 }), async (steps) => {
    const [warm, cold] = [new Cache(), undefined].map((cache) => ({ cache, cluster: new MemoryGates() }));
    const start = [
      ["editTask", 0],
      ["editMetric", 6],
      ["editEvaluation", 1],
      ["deploy", 0],
    ];
    for (const [name, number] of [...start, ...steps]) {
      for (const { cache, cluster } of [warm, cold]) {
        await GATES_EDITS[name](cluster, number);
        // This client returns the same value for an unchanged object, so the cache is hit as often as it can be.
        await runReconcile(cluster.gates, "shop", cluster.client, { now: cluster.now, cache });
      }
      // Each write takes the next resourceVersion, so equal objects mean equal writes.
      expect(warm.cluster.client.all()).toEqual(cold.cluster.client.all());
    }
    for (const pod of cold.cluster.all("Pod")) pods.add(pod.spec.schedulingGates ? "gated" : "released");
  });
  expect([...pods].sort()).toEqual(["gated", "released"]);
});
