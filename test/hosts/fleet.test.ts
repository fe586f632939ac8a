// The registry, the bounds and the circuit breaker. test/cluster/hosts/fleet.test.ts has a fleet of real clusters.
import { EventEmitter, on } from "node:events";
import { setImmediate } from "node:timers/promises";
import { afterEach, describe, expect, test, vi } from "vitest";
import { createApp } from "../../functions/app.ts";
import { runBatch } from "../../functions/batch.ts";
import { createReconcilers } from "../../functions/index.ts";
import { kinds } from "../../shared/api/kinds.ts";
import { parseEntry } from "../../shared/fleet/entry.ts";
import { Fleet } from "../../shared/fleet/fleet.ts";
import { GuardedConnection } from "../../shared/fleet/guarded-connection.ts";
import { TimeShare } from "../../shared/fleet/time-share.ts";
import { newMessage, signed } from "../../shared/queues/message.ts";
import { SqsQueue } from "../../shared/queues/sqs/sqs-queue.ts";
import { localServer } from "../support/local-server.ts";
import { recordingLog } from "../support/log.ts";
import { NOW } from "../support/memory.ts";

afterEach(() => vi.useRealTimers());

const kubeconfigOf = (server, token = "t") => ({
  "current-context": "it",
  contexts: [{ name: "it", context: { cluster: "it", user: "it" } }],
  clusters: [{ name: "it", cluster: { server, "insecure-skip-tls-verify": true } }],
  users: [{ name: "it", user: { token } }],
});
const entryOf = (server, token = undefined) => JSON.stringify({ kubeconfig: kubeconfigOf(server, token) });

/** A server whose every list holds one object, which has the server's name and is about this large. */
const serverNamed = (name, bytes = 0) =>
  localServer(({ headers }) => {
    const items = [{ metadata: { name }, padding: "x".repeat(bytes) }];
    return headers.authorization === "Bearer t" ? [200, { metadata: { resourceVersion: "1" }, items }] : [401, ""];
  });

function fleetOf(entries, environment = {}) {
  vi.useFakeTimers({ now: NOW, toFake: ["Date"] });
  const { log, lines } = recordingLog();
  const read = async (name) => (entries[name] instanceof Error ? Promise.reject(entries[name]) : entries[name]);
  const registry = { read, names: async () => Object.keys(entries) };
  const fleet = new Fleet({ registry, environment, reconcilersFor: createReconcilers, log });
  const listed = async ({ client }) => (await client.list(kinds.Gateway))[0].metadata.name;
  const later = () => vi.setSystemTime(Date.now() + 60_000);
  return { fleet, log, lines, listed, later, reach: (name) => fleet.use(name, listed) };
}

describe("an entry", () => {
  const EKS = "eks: { name: prod, region: eu-west-1 }\n";

  test("has its own settings over the host's, but never the host's metrics servers or pod namespace", () => {
    const host = {
      OPERATOR_NAMESPACE: "a",
      DNS_DEFAULT_TTL: "5",
      SLUICE_METRICS_TARGETS: "*.svc",
      POD_NAMESPACE: "hub",
    };
    const text = `\ufeff${EKS}settings:\r\n  OPERATOR_NAMESPACE: b\r\n  SLUICE_VERIFY_LIMITS: true\r\n`;
    expect(parseEntry(text, host).settings).toMatchObject({
      OPERATOR_NAMESPACE: "b",
      SLUICE_VERIFY_LIMITS: true,
      DNS_DEFAULT_TTL: 5,
      SLUICE_METRICS_TARGETS: [],
      POD_NAMESPACE: undefined,
    });
  });

  test.each([
    ["", "set either eks or kubeconfig"],
    [`${EKS}kubeconfig: x`, "set either eks or kubeconfig"],
    [`${EKS}setting: {}`, 'Unrecognized key: "setting"'],
    ["eks: { name: prod, region: evil.example/ }", "eks.region: must be a region"],
    ["eks: { name: prod, region: eu-west-1, ca: YQ== }", "set endpoint and ca together"],
    [`${EKS}settings: { SLUICE_QUEUE_URL: x }`, '"SLUICE_QUEUE_URL" is no setting of a cluster'],
    [`${EKS}settings: { OPERATOR_NAMESPACE: A }`, "OPERATOR_NAMESPACE: must be the name of a namespace"],
    ["kubeconfig: { current-context: a }", 'it has no context "a"'],
    ['kubeconfig: "hunter2\n: [', /^it is not valid YAML: \w+ in line \d$/],
  ])("%j is refused", (text, reason) => {
    expect(() => parseEntry(text, {})).toThrow(reason);
  });
});

describe("the registry", () => {
  test("is read again after a minute, and a reconcile under way stays with the server that it began on", async () => {
    const [first, second] = [await serverNamed("first"), await serverNamed("second")];
    const entries = { a: entryOf(first.url) };
    const { fleet, reach, listed, later } = fleetOf(entries);
    const seen = await fleet.use("a", async (cluster) => {
      const before = await listed(cluster);
      entries.a = entryOf(second.url);
      const early = await reach("a");
      later();
      const isEmpty = await fleet.use("a", async ({ cache }) => cache.lists.size === 0);
      return [before, early, isEmpty, await reach("a"), await listed(cluster)];
    });
    expect(seen).toEqual(["first", "first", true, "second", "first"]);
  });

  test("is read again at once when a token is refused", async () => {
    const { url } = await serverNamed("it");
    const entries = { a: entryOf(url, "old") };
    const { reach } = fleetOf(entries);
    await expect(reach("a")).rejects.toThrow("401");
    entries.a = entryOf(url);
    expect(await reach("a")).toBe("it");
  });

  test("may be down without stopping a known cluster, but an entry that is invalid or gone stops it", async () => {
    const entries = { a: entryOf((await serverNamed("it")).url), b: new Error("throttled") };
    const { reach, later } = fleetOf(entries);
    const reachWith = (entry) => {
      entries.a = entry;
      later();
      return reach("a").catch(({ message }) => message);
    };
    await reach("a");
    await expect(reach("b")).rejects.toThrow("cannot read the registry entry of b: throttled");
    expect([await reachWith(entries.b), await reachWith("{}"), await reachWith(undefined)]).toEqual([
      "it",
      "the registry entry of a is invalid: set either eks or kubeconfig",
      'cluster: the registry has no entry "a"',
    ]);
  });

  test("a message for a cluster that cannot be used is retried, and only one that can never run is rejected", async () => {
    const { fleet, log } = fleetOf({ invalid: "{}" });
    const outcomeOf = async (fields, host = { fleet }) => {
      const body = JSON.stringify({ ...newMessage("kuadrant", "cluster", "test"), ...fields });
      const [{ outcome, next }] = await runBatch(
        { messages: [{ id: "0", body }] },
        { ...host, log },
        new AbortController().signal,
      );
      return `${outcome} ${next?.message.cluster}`;
    };
    expect([
      await outcomeOf({ cluster: "new" }),
      await outcomeOf({ attempt: 1 }, { fleet, defaultName: "new" }),
      await outcomeOf({ cluster: "invalid", attempt: 99 }),
      await outcomeOf({ cluster: "new", attempt: 12 }),
      await outcomeOf({ cluster: "new", key: "x" }),
      await outcomeOf({ cluster: "../x" }),
      await outcomeOf({}),
      await outcomeOf({ cluster: "new" }, { own: {} }),
    ]).toEqual(["failed new", "failed new", "failed invalid", ...Array(5).fill("rejected undefined")]);
  });
});

test("the clusters that were used last keep their caches, and none gets more than half", async () => {
  const [usual, large] = [await serverNamed("it", 400_000), await serverNamed("it", 600_000)];
  const entries = { a: entryOf(usual.url), b: entryOf(usual.url), c: entryOf(usual.url), large: entryOf(large.url) };
  const { reach, lines } = fleetOf(entries, { SLUICE_CACHE_MIB: "1" });
  for (const name of ["a", "b", "large", "a", "c"]) await reach(name);
  expect(lines.flatMap(({ msg, cluster }) => (msg === "cache emptied" ? cluster : []))).toEqual(["large", "b"]);
});

test("a cluster that is alone keeps its cache, however large", async () => {
  const { fleet, reach } = fleetOf({ a: entryOf((await serverNamed("it", 600_000)).url) }, { SLUICE_CACHE_MIB: "1" });
  await reach("a");
  expect(await fleet.use("a", async ({ cache }) => cache.listedBytes())).toBeGreaterThan(2 ** 19);
});

test("a cluster that fills the function while another waits has its changes put off to its next turn, once", async () => {
  const { fleet, log } = fleetOf({ busy: entryOf((await serverNamed("it")).url) });
  const share = new TimeShare();
  async function deliver(fields = {}) {
    const change = { ...newMessage("limitador", "a/b", "test", "busy"), seenAt: NOW.toISOString(), ...fields };
    const batch = { messages: [{ id: "0", body: JSON.stringify(change) }] };
    const [{ measures, next }] = await runBatch(batch, { fleet, share, log }, new AbortController().signal);
    return { hasRun: Boolean(measures), waitMs: Date.parse(next.notBefore) - Date.now(), message: next.message };
  }
  share.spend("busy", 60_000);
  expect(await deliver()).toMatchObject({ hasRun: true, waitMs: 500 });

  vi.setSystemTime(NOW.getTime() + 1000);
  share.spend("other", 10);
  const putOff = await deliver();
  expect(putOff).toMatchObject({ hasRun: false, waitMs: 7000, message: { cluster: "busy", key: "a/b" } });
  expect(await deliver(putOff.message)).toMatchObject({ hasRun: true, waitMs: 7000 });
  expect(await deliver({ function: "metrics" })).toMatchObject({ hasRun: true, waitMs: 500 });

  vi.setSystemTime(NOW.getTime() + 30_000);
  share.spend("other", 10);
  expect(await deliver()).toMatchObject({ hasRun: true, waitMs: 500 });
});

test("new protection is not put off, nor are the reconciles that follow it", async () => {
  const { fleet, log } = fleetOf({ busy: entryOf((await serverNamed("it")).url) });
  const share = new TimeShare();
  const hasRun = async (fields) => {
    const body = JSON.stringify({
      ...newMessage("limitador", "a/b", "test", "busy"),
      seenAt: NOW.toISOString(),
      ...fields,
    });
    const [{ measures }] = await runBatch(
      { messages: [{ id: "0", body }] },
      { fleet, share, log },
      new AbortController().signal,
    );
    return Boolean(measures);
  };
  share.spend("busy", 60_000);
  share.spend("other", 10);
  expect([await hasRun({}), await hasRun({ isUrgent: true }), await hasRun({})]).toEqual([false, true, true]);
  vi.setSystemTime(NOW.getTime() + 3000);
  expect(await hasRun({})).toBe(false);
});

describe("a watcher speaks only for its own cluster", () => {
  const TOKENS = { east: "e".repeat(16), west: "w".repeat(16) };
  const batchOf = (...messages) => ({
    messages: messages.map((message, id) => ({ id: `${id}`, body: JSON.stringify(message) })),
  });
  const changeIn = (cluster) => newMessage("limitador", "a/b", "test", cluster);
  async function twoClusters() {
    const kubeconfig = kubeconfigOf((await serverNamed("it")).url);
    return fleetOf(
      Object.fromEntries(Object.entries(TOKENS).map(([name, token]) => [name, JSON.stringify({ kubeconfig, token })])),
    );
  }

  test("on a shared queue, where a retry keeps its signature", async () => {
    const { fleet, log } = await twoClusters();
    const run = (...messages) =>
      runBatch(batchOf(...messages), { fleet, log, checksSignatures: true }, new AbortController().signal);
    const own = signed(changeIn("west"), TOKENS.west);
    const receipts = await run(
      changeIn("west"),
      signed(changeIn("west"), TOKENS.east),
      { ...signed(changeIn("east"), TOKENS.east), cluster: "west" },
      own,
    );
    expect(receipts.map(({ id, outcome }) => outcome === "rejected" && id)).toEqual(["0", "1", "2", false]);
    expect(receipts[3].next.message.signature).toBe(own.signature);
  });

  test("on `sluice serve`, which tells it nothing of the others", async () => {
    const { fleet, log } = await twoClusters();
    const metrics = { record() {}, exposition: async () => ({ text: "west", type: "text/plain" }) };
    const app = createApp({ batches: { fleet }, resyncs: { fleet }, token: "admin", log, metrics });
    const call = (method, path, cluster, body = undefined, token = TOKENS.east) =>
      app.request(path, {
        method,
        headers: { authorization: `Bearer ${token}`, "sluice-cluster": cluster },
        body: JSON.stringify(body),
      });
    const { receipts } = await (
      await call("POST", "/batch", "east", batchOf(changeIn("west"), changeIn("absent"), changeIn(), changeIn("east")))
    ).json();
    expect(receipts.map(({ error, measures }) => measures?.cluster ?? error)).toEqual([
      ...Array(3).fill("cluster: the token is only for east"),
      "east",
    ]);
    const refused = [
      call("POST", "/batch", "west", batchOf()),
      call("POST", "/batch", "absent", batchOf()),
      call("POST", "/resync", "east", {}),
      call("GET", "/metrics", "east"),
    ];
    expect((await Promise.all(refused)).map(({ status }) => status)).toEqual([401, 401, 401, 401]);
    expect((await call("GET", "/metrics", "", undefined, "admin")).status).toBe(200);
  });
});

test("a named cluster has four message groups for a function, and shares none with another cluster", async () => {
  const entries = [];
  const send = async ({ input }) => {
    entries.push(...input.Entries);
    return { Successful: input.Entries };
  };
  const queue = new SqsQueue("http://127.0.0.1:9/1/a.fifo", { send });
  const groupsOf = async (cluster, token = undefined) => {
    const messages = Array.from({ length: 50 }, (_, index) =>
      signed(newMessage("gates", `n${index}`, "test", cluster), token),
    );
    await Promise.all(messages.map((message) => queue.send(message)));
    await queue.relay({ ...messages[0], notBefore: NOW.toISOString() });
    const sent = entries.splice(0);
    return [new Set(sent.map((one) => one.MessageGroupId)), sent.at(-1).MessageDeduplicationId];
  };
  const all = [await groupsOf("a"), await groupsOf("b"), await groupsOf(undefined), await groupsOf("a", "token")];
  expect(all.map(([groups]) => groups.size)).toEqual([4, 4, 50, 4]);
  expect(new Set(all.flatMap(([groups, timer]) => [...groups, timer])).size).toBe(66);
});

describe("the circuit breaker", () => {
  const UNAVAILABLE = "the API server does not answer";

  /** Its clock and its server's answers wait for the test. `arrival` gives the function that answers the next request. */
  async function guarded(signingIn = undefined) {
    vi.useFakeTimers({ now: NOW, toFake: ["Date", "setInterval", "clearInterval"] });
    const events = new EventEmitter();
    const arrivals = on(events, "request");
    const { url } = await localServer(({ url }) => new Promise((answer) => events.emit("request", url, answer)));
    const connection = new GuardedConnection(async () => {
      await signingIn;
      return parseEntry(entryOf(url), {}).access;
    });
    async function arrival(expected) {
      const [path, answer] = (await arrivals.next()).value;
      expect(path).toBe(expected);
      return answer;
    }
    const ask = () => connection.json({ path: "/a" }).catch(({ message }) => message);
    const nextProbe = () => vi.advanceTimersByTimeAsync(500).then(() => arrival("/livez"));
    return { ask, arrival, nextProbe };
  }

  /** A probe stops its timer once it has read its answer. */
  async function answerProbe(answer, status) {
    const running = vi.getTimerCount();
    answer([status, ""]);
    while (vi.getTimerCount() === running) await setImmediate();
  }

  test.each([
    ["is silent", () => vi.advanceTimersByTime(1000)],
    ["says that it is not alive", (answer) => answer([500, "etcd failed"])],
  ])("sends nothing but probes to a server that %s, and tries it again after a pause", async (_, failProbe) => {
    const { ask, arrival, nextProbe } = await guarded();
    const first = ask();
    await arrival("/a");
    failProbe(await nextProbe());
    expect([await first, await ask()]).toEqual([UNAVAILABLE, UNAVAILABLE]);
    await arrival("/livez");
    vi.setSystemTime(Date.now() + 15_000);
    const later = ask();
    (await arrival("/a"))([200, {}]);
    expect(await later).toEqual({});
  });

  test("ends the pause when a probe is answered late, and is then more patient with that server", async () => {
    const { ask, arrival, nextProbe } = await guarded();
    const first = ask();
    await arrival("/a");
    const late = await nextProbe();
    vi.advanceTimersByTime(1000);
    expect(await first).toBe(UNAVAILABLE);
    vi.advanceTimersByTime(500);
    await answerProbe(late, 200);

    const second = ask();
    const answer = await arrival("/a");
    await nextProbe();
    vi.advanceTimersByTime(1500);
    answer([200, {}]);
    expect(await second).toEqual({});
  });

  test("does not count the time that signing in takes", async () => {
    let signIn;
    const { ask, arrival } = await guarded(new Promise((resolve) => (signIn = resolve)));
    const asked = ask();
    await vi.advanceTimersByTimeAsync(60_000);
    signIn();
    (await arrival("/a"))([200, {}]);
    expect(await asked).toEqual({});
  });

  test.each([200, 403])("waits for a slow request while the probe gets a %i", async (status) => {
    const { ask, arrival, nextProbe } = await guarded();
    const asked = ask();
    const answer = await arrival("/a");
    for (let probes = 0; probes < 5; probes++) await answerProbe(await nextProbe(), status);
    answer([200, { done: true }]);
    expect(await asked).toEqual({ done: true });
  });
});
