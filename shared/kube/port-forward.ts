// HTTP to a pod's port, through the API server's `portforward` subresource. Unlike the API server's proxy, which decodes
// `%2F`, this passes a path on as it is.
import { once } from "node:events";
import http, { type IncomingMessage } from "node:http";
import { Duplex } from "node:stream";
import { text } from "node:stream/consumers";
import { WebSocket } from "ws";
import type { Ref } from "../api/object.ts";
import { parseJson } from "../util/json.ts";
import { type Connection, failureMessage } from "./connection.ts";
import { objectPath } from "./requests.ts";

/** Each message starts with its channel. The first message on each channel holds only the port. */
const PROTOCOL = "v4.channel.k8s.io";
const DATA_CHANNEL = 0;
const MOST_TUNNELS = 4;
const SILENCE_MS = 15_000;

interface ForwardedPort {
  getJson(path: string): Promise<unknown>;
  close(): void;
}

export async function forwardPort(connection: Connection, pod: Ref, port: number): Promise<ForwardedPort> {
  const { server, credentials } = await connection.endpoint();
  const url = `${server}${objectPath(pod)}/portforward?ports=${port}`;
  const agent = Object.assign(new http.Agent({ keepAlive: true, maxSockets: MOST_TUNNELS }), {
    createConnection: () => tunnelOver(new WebSocket(url, PROTOCOL, credentials)),
    // Node's own hooks call methods that only a real socket has.
    keepSocketAlive: () => true,
    reuseSocket: () => {},
  });
  return {
    async getJson(path) {
      const [response]: IncomingMessage[] = await once(http.get({ agent, path }), "response");
      if (response?.statusCode !== 200) throw new Error(response && (await failureMessage(response)));
      return parseJson(await text(response));
    },
    close: () => agent.destroy(),
  };
}

function tunnelOver(socket: WebSocket): Duplex {
  const opened = new Promise((resolve) => socket.once("open", resolve));
  const silence = setTimeout(() => fail(`no answer in ${SILENCE_MS / 1000} s`), SILENCE_MS);
  const tunnel = new Duplex({
    read() {},
    write: (chunk, _encoding, done) =>
      void opened.then(() => socket.send(Buffer.concat([Buffer.of(DATA_CHANNEL), chunk]), done)),
    destroy(error, done) {
      clearTimeout(silence);
      socket.terminate();
      done(error);
    },
  });
  const fail = (message: string): unknown => tunnel.destroy(new Error(message));
  const begun = new Set<number | undefined>();
  socket.on("message", (message: Buffer) => {
    const [channel, data] = [message[0], message.subarray(begun.has(message[0]) ? 1 : 3)];
    begun.add(channel);
    silence.refresh();
    if (channel === DATA_CHANNEL) tunnel.push(data);
    else if (data.length > 0) fail(data.toString());
  });
  socket.on("unexpected-response", (_request, response) => void failureMessage(response).then(fail, fail));
  socket.on("error", (error) => tunnel.destroy(error)).on("close", () => tunnel.push(null));
  return tunnel;
}
