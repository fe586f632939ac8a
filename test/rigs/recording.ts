// One real Envoy with a listener for each of many configurations, and a stand-in for Limitador and Authorino that
// records every call and lets every request through.
import { once } from "node:events";
import http from "node:http";
import http2 from "node:http2";
import { buffer } from "node:stream/consumers";
import { freePort, until } from "../../scripts/sandbox/processes.ts";
import { clusterAt, listenerOn, startEnvoy, USAGE } from "./gateway.ts";

const varint = (number) => (number < 128 ? [number] : [(number % 128) + 128, ...varint(Math.floor(number / 128))]);
const field = (number, ...parts) => {
  const bytes = Buffer.concat(parts.map((part) => Buffer.from(part)));
  return Buffer.concat([Buffer.from([...varint(number * 8 + 2), ...varint(bytes.length)]), bytes]);
};

/** A `google.protobuf.Struct` of texts and further structs. */
const struct = (record) =>
  Buffer.concat(
    Object.entries(record).map(([key, value]) =>
      field(1, field(1, key), field(2, typeof value === "string" ? field(3, value) : field(5, struct(value)))),
    ),
  );

/** The values of a message at a path of field numbers. It has only varints and fields with a length. */
function at(message, wanted, ...rest) {
  const found = [];
  let offset = 0;
  const readVarint = () => (message[offset] < 128 ? message[offset++] : message[offset++] - 128 + 128 * readVarint());
  while (offset < message.length) {
    const [tag, number] = [readVarint(), readVarint()];
    const value = tag % 8 === 0 ? number : message.subarray(offset, offset + number);
    if (tag % 8 !== 0) offset += number;
    if (tag >> 3 === wanted) found.push(value);
  }
  return rest.length > 0 ? found.flatMap((one) => at(one, ...rest)) : found;
}

const pairsOf = (entries) => entries.map((entry) => `${at(entry, 1)}=${at(entry, 2)}`);

function describeCheck(message) {
  const [request] = at(message, 1, 4, 2);
  const headers = pairsOf(at(request, 3)).filter((header) => !header.startsWith("x-request-id="));
  return {
    method: "Check",
    line: [2, 4, 5, 6, 10].map((number) => String(at(request, number))),
    headers: headers.sort(),
    hosts: [1, 2].map((peer) => String(at(message, 1, peer, 1, 1, 2)).replace(/:\d+$/, "")),
    context: pairsOf(at(message, 1, 10)),
    labels: pairsOf(at(message, 1, 11, 1, 2, 1)).sort(),
  };
}

function describeLimitCall(method, message) {
  const [entries = [], labels = []] = at(message, 2).map((descriptor) => pairsOf(at(descriptor, 1)));
  return { method, domain: String(at(message, 1)), hits: at(message, 3)[0] ?? 0, entries, labels: labels.sort() };
}

/** Authorino exports `identity`. A request names its route in the header `x-route`, out of that listener's `routeNames`. */
export async function startRecording(listeners, identity) {
  const calls = [];
  const standIn = http2.createServer(async (request, response) => {
    const [method, message] = [request.url.split("/").at(-1), (await buffer(request)).subarray(5)];
    calls.push(method === "Check" ? describeCheck(message) : describeLimitCall(method, message));
    const reply = method === "Check" ? Buffer.concat([field(3), field(4, struct(identity))]) : Buffer.from([8, 1]);
    const frame = Buffer.alloc(5);
    frame.writeUInt32BE(reply.length, 1);
    response.setHeader("content-type", "application/grpc");
    response.addTrailers({ "grpc-status": "0" });
    response.end(Buffer.concat([frame, reply]));
  });
  const backend = http.createServer((request, response) => request.resume().on("end", () => response.end(USAGE)));
  for (const server of [standIn, backend]) await once(server.listen(0, "127.0.0.1"), "listening");

  const ports = [];
  for (const _ of listeners) ports.push(await freePort());
  const routesOf = (names) =>
    names.map((name) => ({
      name,
      match: { prefix: "/", headers: [{ name: "x-route", string_match: { exact: name } }] },
      route: { cluster: "backend" },
    }));
  const envoy = startEnvoy({
    listeners: listeners.map(({ written, routeNames }, index) =>
      listenerOn(ports[index], written, routesOf(routeNames)),
    ),
    clusters: [
      clusterAt("backend", backend.address().port),
      ...["kuadrant-ratelimit-service", "kuadrant-auth-service"].map((name) => ({
        ...clusterAt(name, standIn.address().port),
        http2_protocol_options: {},
      })),
    ],
  });

  async function send(index, options) {
    const [response] = await once(
      http.request({ host: "127.0.0.1", port: ports[index], ...options }).end(),
      "response",
    );
    await once(response.resume(), "end");
    return response.statusCode;
  }
  await until("Envoy", () => send(0, {}), 300);
  return {
    /** The status, and the calls so far once each token check has had its report. */
    async callsFor(index, options) {
      calls.length = 0;
      const status = await send(index, options);
      const count = (method) => calls.filter((call) => call.method === method).length;
      await until("the reports", () => status !== 200 || count("Report") >= count("CheckRateLimit"), 2, 3000);
      return { status, calls: [...calls] };
    },
    async stop() {
      await envoy.stop();
      for (const server of [standIn, backend]) server.close();
    },
  };
}
