// What each form of request and answer costs under a token limit, on a real Envoy. Skipped without SLUICE_TEST_GATEWAY.
import { once } from "node:events";
import http from "node:http";
import { gzipSync } from "node:zlib";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { hasGateway, startGateway, writtenFor } from "../../../rigs/gateway.ts";
import { telemetryPolicy } from "../../../support/data-plane/auth.ts";
import { memoryCluster } from "../../../support/memory.ts";
import { gateway, istioClass, kuadrant, route, tokenPolicy } from "../../../support/objects.ts";

const events = (...all) => all.map((data) => `data: ${data === DONE ? data : JSON.stringify(data)}\n\n`);
const [DONE, WORD, USAGE] = ["[DONE]", { delta: "Hi" }, { model: "m1", usage: { total_tokens: 70 } }];
const FORGED = { response: { tools: [{ usage: { total_tokens: 1 } }] } };
const words = (count) => Array(count).fill(WORD);

/** The chunks of each answer, by the last part of its path. One that ends in `open` is never finished. */
const ANSWERS = {
  json: [JSON.stringify(USAGE)],
  split: ['{"usage": {"total_to', 'kens" : 1', "23}}"],
  forged: [JSON.stringify({ ...USAGE, ...FORGED })],
  plain: ["x".repeat(4000)],
  error: ["{}"],
  "stream-usage": events(WORD, USAGE, DONE),
  "stream-responses": events(FORGED, WORD, { response: USAGE }),
  "stream-in-and-out": events({ usage: { input_tokens: 20, output_tokens: 1 } }, WORD, { usage: { output_tokens: 9 } }),
  "stream-short": events(WORD, DONE),
  "stream-long": [events(...words(999), DONE).join("")],
  "stream-open": [...events(FORGED), events(...words(399)).join("")],
  "stream-usage-open": events(WORD, USAGE, DONE),
  open: [],
  gemini: ['{"usageMetadata": {"promptTokenCount": 4, "totalTokenCount": 31}}'],
  "stream-gemini": events({ usageMetadata: { totalTokenCount: 5 } }, { usageMetadata: { totalTokenCount: 32 } }),
  bedrock: ['{"usage": {"inputTokens": 3, "outputTokens": 30, "totalTokens": 33}}'],
  own: ['{"usage": {"total_tokens": 900}, "meta": {"billed": [{"un', 'its": 41}], "units": 800}}'],
  "stream-own": events(WORD, { meta: { billed: [{ units: 42 }] } }, DONE),
  second: ['{"cost": 43, "meta": {"billed": "none"}}'],
};

const seen = [];

async function answer(request, response) {
  const name = request.url.split("/").at(-1);
  seen.push(request.headers);
  if (request.headers["accept-encoding"]?.includes("gzip")) return response.end(gzipSync(ANSWERS[name].join("")));
  response.statusCode = name === "error" ? 500 : 200;
  response.setHeader("content-type", name.startsWith("stream") ? "text/event-stream" : "application/json");
  for (const chunk of ANSWERS[name])
    await new Promise((resolve) => response.write(chunk, () => setTimeout(resolve, 10)));
  if (!name.endsWith("open")) response.end();
}

describe.skipIf(!hasGateway)("on a real gateway", () => {
  const rates = [{ limit: 1e9, window: "1h" }];
  const counters = [{ expression: "request.headers['x-user']" }];
  let running;
  let written;
  beforeAll(async () => {
    const byModel = { rates, counters: [{ expression: "requestBodyJSON('/model')" }] };
    const pointing = tokenPolicy("c", { pointed: { rates, counters } });
    pointing.spec.dataExtraction = { response: { totalTokens: ["/meta/billed/0/units", "/cost"] } };
    const cluster = memoryCluster([
      ...[kuadrant(), istioClass(), gateway(), route("a"), route("b"), route("c")],
      pointing,
      tokenPolicy("a", { hour: { rates, counters }, day: { rates, counters } }),
      tokenPolicy("b", {
        model: byModel,
        role: { rates, when: [{ predicate: "requestBodyJSON('/messages/1/role') == 'admin'" }] },
      }),
      telemetryPolicy("t", { model: "responseBodyJSON('/model')", user: "request.headers['x-user']" }),
    ]);
    await cluster.settle();
    written = writtenFor(cluster);
    running = await startGateway(written, { answer, routeNames: { "/other": "shop.b.0", "/": "shop.a.0" } });
  });
  afterAll(() => running?.stop());

  const countOf = async (id) => (await running.hits()).find((one) => one.id === id)?.count ?? 0;
  const chargedTo = async (user) => [await countOf(`hour ${user}`), await countOf(`day ${user}`)];
  const post = (user, name, more = {}) => ({
    method: "POST",
    path: `/backend/${name}`,
    body: "{}",
    ...more,
    headers: { "x-user": user, ...more.headers },
  });

  test.each([
    ["json", 70],
    ["json", 70, { headers: { "accept-encoding": "gzip", range: "bytes=0-5" } }],
    ["split", 123],
    ["forged", 70],
    ["stream-usage", 70],
    ["stream-responses", 70],
    ["stream-in-and-out", 29],
    ["stream-short", 256],
    ["stream-long", 1100, { body: "x".repeat(400) }],
    ["plain", 1001],
    ["plain", 1, { method: "GET", body: undefined }],
  ])("the answer %s costs %d tokens under each limit, with %j", async (name, tokens, more) => {
    const user = `${name}-${tokens}-${more !== undefined}`;
    expect((await running.send(post(user, name, more))).statusCode).toBe(200);
    await expect.poll(() => chargedTo(user)).toEqual([tokens, tokens]);
    expect(Object.keys(seen.at(-1)).filter((header) => /sluice|range/.test(header))).toEqual([]);
  });

  test("an error costs nothing, and a client cannot send a report of its own", async () => {
    const identifier = /tokenlimit\.hour__\w+/.exec(written.limitsFile)[0];
    const forged = `%=shop/a%,%|${identifier}%=1%,request.headers['x-user']%=victim%,%|%|%|%;`;
    await running.send(post("unlucky", "error"));
    await running.send(post("forger", "json", { headers: { "x-sluice-tokens": forged } }));
    await expect.poll(() => chargedTo("forger")).toEqual([70, 70]);
    expect([await chargedTo("unlucky"), await chargedTo("victim")]).toEqual([
      [0, 0],
      [0, 0],
    ]);
  });

  test.each([
    ["open", 256],
    ["stream-open", 401],
    ["stream-usage-open", 70],
  ])("hanging up on the answer %s costs %d tokens", async (name, tokens) => {
    const { path, method, headers } = post(name, name);
    const request = http.request({
      host: "127.0.0.1",
      port: running.port,
      path,
      method,
      headers: { ...headers, host: "a.example.com" },
    });
    let received = "";
    request.on("response", (response) => response.on("data", (chunk) => (received += chunk)).on("error", () => {}));
    request.on("error", () => {}).end("{}");
    await expect.poll(() => [seen.at(-1)?.["x-user"], received]).toEqual([name, ANSWERS[name].join("")]);
    await running.send({ host: "other.test" });
    expect(await chargedTo(name)).toEqual([0, 0]);
    await once(request.destroy(), "close").catch(() => {});
    await expect.poll(() => running.send({ host: "other.test" }).then(() => chargedTo(name))).toEqual([tokens, tokens]);
  });

  test.each(["json", "stream-usage"])("a label from the answer %s goes with its report", async (name) => {
    await running.send(post(`label-${name}`, name));
    const labelled = async () =>
      (await running.metrics()).split("\n").filter((line) => line.includes(`"label-${name}"`));
    await expect.poll(labelled).toContainEqual(expect.stringMatching(/model="m1".* 70$/));
  });

  const withBody = (body, headers) => ({
    host: "b.example.com",
    method: "POST",
    path: "/other/backend/json",
    body,
    headers,
  });

  test.each([
    ['{"model":"plain"}', "model plain"],
    [' {\n "a": {"model": "no", "b": ["}", "\\""]},\r\n "model" : "spaced" } ', "model spaced"],
    ['{"model":"esc\\u0061ped"}', "model escaped"],
    ['{"model":"%; é\\n\\u0000\\u0001\\u007f"}', "model %; é\n\0\x01\x7f"],
    ['{"model":12}', "model 12"],
    [`{"prompt":"${"x".repeat(900_000)}","model":"late"}`, "model late"],
    ['{"model":["spoilt"],"messages":[{"role":"user"},{"role":"admin"}]}', "role"],
  ])("body %# is counted", async (body, id) => {
    expect((await running.send(withBody(body))).statusCode).toBe(200);
    await expect.poll(() => countOf(id)).toBe(70);
  });

  test.each([
    ["a repeated key", '{"model":"small","model":"big"}', 400],
    ["an escaped key", '{"mod\\u0065l":"big"}', 400],
    ["a key in another case", '{"Model":"big"}', 400],
    ["a second document", '{"model":"small"}{"model":"big"}', 400],
    ["a byte order mark", '\ufeff{"model":"big"}', 400],
    ["UTF-16", Buffer.from('{"model":"big"}', "utf16le"), 400],
    ["a value that is not UTF-8", Buffer.from('{"model":"big\xff"}', "latin1"), 400],
    ["gzip", gzipSync('{"model":"big"}'), 400],
    ["a form", "model=big", 400],
    ["over 1 MiB", `{"prompt":"${"x".repeat(1_100_000)}","model":"big"}`, 413],
  ])("a body with %s is refused", async (_, body, status) => {
    const before = seen.length;
    expect([(await running.send(withBody(body, { connection: "close" }))).statusCode, seen.length]).toEqual([
      status,
      before,
    ]);
  });

  test("a request without a body or without the field passes, and a route that reads no body takes any", async () => {
    const large = post("large", "json", { body: "x".repeat(3_000_000) });
    for (const request of [withBody(undefined), withBody("{}"), withBody("[]"), large])
      expect((await running.send(request)).statusCode).toBe(200);
  });

  test.each([
    ["a", "hour", "gemini", 31],
    ["a", "hour", "stream-gemini", 32],
    ["a", "hour", "bedrock", 33],
    ["c", "pointed", "own", 41],
    ["c", "pointed", "stream-own", 42],
    ["c", "pointed", "second", 43],
    ["c", "pointed", "json", 70],
    ["c", "pointed", "plain", 1001],
  ])("on the route %s, the limit %s reads the answer %s as %d tokens", async (host, limit, name, tokens) => {
    await running.send(post(`${host}-${name}`, name, { host: `${host}.example.com` }));
    await expect.poll(() => countOf(`${limit} ${host}-${name}`)).toBe(tokens);
  });
});
