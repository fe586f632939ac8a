import { afterEach, describe, expect, test, vi } from "vitest";
import { createApp } from "../../functions/app.ts";
import { nextAfter } from "../../functions/requeue.ts";
import { report } from "../../shared/engine/steps.ts";
import { Cache } from "../../shared/kube/cache.ts";
import { ApiError } from "../../shared/kube/client.ts";
import { deliverThrough } from "../../shared/queues/batch.ts";
import { newMessage } from "../../shared/queues/message.ts";
import { recordingLog } from "../support/log.ts";
import { memoryCluster, NOW } from "../support/memory.ts";
import { object } from "../support/objects.ts";

function setUp({ token = undefined, ready = true, spec = {} } = {}) {
  const { client, functions } = memoryCluster([object("Limitador a/one", { spec }), object("Limitador b/two")]);
  const { log, lines } = recordingLog();
  const sent = [];
  const queue = { send: async (message) => void sent.push(message) };
  const own = { reconcilers: functions, client, cache: new Cache() };
  const app = createApp({ batches: { own }, resyncs: { own, queue }, log, token, isReady: () => ready });
  const post = (path, body, headers = {}) =>
    app.request(path, { method: "POST", headers, body: typeof body === "object" ? JSON.stringify(body) : body });
  const batch = async (bodies, deadline = undefined) => {
    const messages = bodies.map((body, index) => ({
      id: `${index}`,
      body: typeof body === "string" ? body : JSON.stringify(body),
    }));
    const { receipts } = await (await post("/batch", { messages, deadline })).json();
    return receipts.toSorted((left, right) => left.id - right.id);
  };
  return { app, functions, client, sent, lines, post, batch };
}

const message = (fields = {}) => ({ ...newMessage("limitador", "a/one", "a test"), ...fields });
const afterMs = (ms) => new Date(NOW.getTime() + ms).toISOString();

afterEach(() => vi.useRealTimers());

describe("access", () => {
  test("health is open, and readiness follows the host", async () => {
    expect((await setUp({ token: "secret", ready: false }).app.request("/healthz")).status).toBe(200);
    expect((await setUp({ token: "secret", ready: false }).app.request("/readyz")).status).toBe(503);
    expect((await setUp({ token: "secret" }).app.request("/readyz")).status).toBe(200);
  });

  test.each(["/resync", "/batch"])("%s needs the token", async (path) => {
    const { post, sent } = setUp({ token: "secret" });
    const body = path === "/batch" ? { messages: [] } : {};
    expect((await post(path, body)).status).toBe(401);
    expect((await post(path, body, { authorization: "Bearer wrong" })).status).toBe(401);
    expect(sent).toEqual([]);
    expect((await post(path, body, { authorization: "Bearer secret" })).ok).toBe(true);
  });
});

describe("resync", () => {
  test.each([
    [
      undefined,
      ["kuadrant cluster", "limitador a/one", "limitador b/two", "rate-limits cluster", "tls Affected", "dns Affected"],
    ],
    [{ function: "limitador" }, ["limitador a/one", "limitador b/two"]],
    [{ function: "limitador", key: "b/two" }, ["limitador b/two"]],
  ])("of %j", async (body, expected) => {
    const { post, sent } = setUp();
    const response = await post("/resync", body);
    expect(response.status).toBe(202);
    expect((await response.json()).queued).toEqual(sent.map(({ function: name, key }) => ({ function: name, key })));
    expect(sent.map((item) => `${item.function} ${item.key}`)).toEqual(expected);
  });

  test("skips a label that is no Limitador's name", async () => {
    const { post, sent, client } = setUp();
    client.put(
      object("Pod a/stray", { metadata: { labels: { app: "limitador", "limitador-resource": "Not_A_Name" } } }),
    );
    await post("/resync", { function: "limitador" });
    expect(sent.map(({ key }) => key)).toEqual(["a/one", "b/two"]);
  });

  test.each([
    ["{", 400, "not JSON"],
    ["[]", 400, "expected object"],
    [{ fnuction: "limitador" }, 400, "fnuction"],
    [{ function: "nope" }, 400, '"kuadrant"|"limitador"|"rate-limits"'],
    [{ key: "a/one" }, 400, "key: needs a function"],
    [{ function: "limitador", key: "../one" }, 400, "key: a key of limitador is namespace/name"],
    [{ function: "kuadrant", key: "a/one" }, 400, 'the only key of kuadrant is "cluster"'],
    [" ".repeat(300_000), 413, "262144 bytes"],
  ])("refuses bad body %#", async (body, status, error) => {
    const { post, sent } = setUp();
    const response = await post("/resync", body);
    expect([response.status, (await response.json()).error, sent]).toEqual([
      status,
      expect.stringContaining(error),
      [],
    ]);
  });
});

describe("a batch", () => {
  test("runs each key once, and logs why and what came of it", async () => {
    const { batch, lines } = setUp();
    expect(await batch([message({ attempt: 3 }), message()])).toEqual([
      { id: "0", outcome: "changed" },
      { id: "1", outcome: "changed", measures: expect.objectContaining({ writes: 4 }) },
    ]);
    expect(lines).toMatchObject([
      { function: "limitador", key: "a/one", cause: "a test", attempt: 0, outcome: "changed", writes: 4 },
    ]);
    expect(lines[0].changes).toContain("created Deployment a/limitador-one");
  });

  test("rejects messages that can never run, and runs the rest", async () => {
    const receipts = await setUp().batch([
      "{",
      message({ version: 2 }),
      message({ function: "nope" }),
      message({ key: "x" }),
      message({ added: "later" }),
    ]);
    expect(receipts.map(({ outcome, error }) => `${outcome} ${error?.split(":")[0]}`)).toEqual([
      "rejected not JSON",
      "rejected version",
      "rejected function",
      "rejected key",
      "changed undefined",
    ]);
  });

  test("loses only the message that is as large as SQS allows", async () => {
    const bodies = [message({ cause: "x".repeat(1_000_000) }), message()];
    const messages = bodies.map((body, index) => ({ id: `${index}`, body: JSON.stringify(body) }));
    expect(await deliverThrough(setUp().app.request, undefined)({ messages })).toMatchObject([
      { id: "0", outcome: "rejected", error: "the message is over the limit of 25000 bytes" },
      { id: "1", outcome: "changed" },
    ]);
  });

  test("counts its time from when it was sent, however long the functions took to start", async () => {
    vi.useFakeTimers({ now: NOW, toFake: ["Date"] });
    const { app } = setUp();
    const afterColdStart = (...request) => {
      vi.setSystemTime(afterMs(31_000));
      return app.request(...request);
    };
    const messages = [{ id: "0", body: JSON.stringify(message()) }];
    expect(await deliverThrough(afterColdStart, undefined)({ messages })).toMatchObject([{ outcome: "interrupted" }]);
  });

  test("sets no timer for longer than a day", async () => {
    vi.useFakeTimers({ now: NOW, toFake: ["Date"] });
    const { batch, functions } = setUp();
    functions.find(({ name }) => name === "limitador").reconcile = () => report({ wakeAt: new Date("2030-01-01") });
    expect(await batch([message()])).toMatchObject([{ next: { notBefore: afterMs(86_400_000) } }]);
  });

  test("writes nothing past its deadline, and asks to go on", async () => {
    const { batch, client } = setUp();
    expect(await batch([message()], NOW.toISOString())).toMatchObject([
      { outcome: "interrupted", next: { message: { key: "a/one", attempt: 0 } } },
    ]);
    expect(client.all()).toHaveLength(2);
  });

  test("starts no more writes once its caller has gone", async () => {
    const { app, client } = setUp();
    const caller = new AbortController();
    const write = client.write.bind(client);
    client.write = (planned) => write(planned).finally(() => caller.abort());
    const body = JSON.stringify({ messages: [{ id: "0", body: JSON.stringify(message()) }] });
    const response = await app.request("/batch", { method: "POST", body, signal: caller.signal });
    expect((await response.json()).receipts).toMatchObject([{ outcome: "interrupted" }]);
    expect((await client.get(object("Limitador a/one"))).status).toBeUndefined();
  });

  test("gives up on a silent API server soon after the deadline, and asks for a retry", async () => {
    vi.useFakeTimers({ now: NOW });
    const { batch, client } = setUp();
    client.get = () => new Promise(() => {});
    const receipts = batch([message()], afterMs(1000));
    await vi.advanceTimersByTimeAsync(4000);
    expect(await receipts).toMatchObject([{ outcome: "failed", next: { message: { attempt: 1 } } }]);
  });

  test("a timer keeps the versions of its message, and a retry asks for consistent lists", () => {
    const change = message({ versions: { Gateway: "7" } });
    const versionsAfter = (outcome) => nextAfter(change, { outcome, wakeAt: NOW }).message.versions;
    expect(["changed", "conflict", "failed", "interrupted"].map(versionsAfter)).toEqual([
      { Gateway: "7" },
      undefined,
      undefined,
      undefined,
    ]);
  });

  test("carries a timer back", async () => {
    vi.useFakeTimers({ now: NOW, toFake: ["Date"] });
    const [{ next }] = await setUp({ spec: { storage: { redis: { configSecretRef: { name: "later" } } } } }).batch([
      message(),
    ]);
    expect(next).toEqual({
      message: message({ cause: "timer", dueAt: "2026-01-01T00:00:03.000Z" }),
      notBefore: afterMs(3000),
    });
  });

  test.each([
    [new ApiError(500, "broken"), 0, "failed", 500],
    [new ApiError(500, "broken"), 3, "failed", 4000],
    [new ApiError(500, "broken"), 2000, "failed", 60_000],
    [new ApiError(429, "busy", 7000), 0, "failed", 7000],
    [new ApiError(409, "stale"), 0, "conflict", 100],
  ])("backs off after %s on attempt %i", async (error, attempt, outcome, waitMs) => {
    vi.useFakeTimers({ now: NOW, toFake: ["Date"] });
    const { batch, client } = setUp();
    client.write = () => Promise.reject(error);
    expect(await batch([message({ attempt })])).toMatchObject([
      { outcome, next: { message: { attempt: attempt + 1 }, notBefore: afterMs(waitMs) } },
    ]);
  });
});
