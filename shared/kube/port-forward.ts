// HTTP to a pod's port, through the API server's `portforward` subresource. Unlike the API server's proxy, which decodes
// `%2F`, this passes a path on as it is.
import { once } from "node:events";
import http, { type IncomingMessage } from "node:http";
import { Duplex, PassThrough } from "node:stream";
import { text } from "node:stream/consumers";
import { PortForward } from "@kubernetes/client-node";
import type { Ref } from "../api/object.ts";
import { parseJson } from "../util/json.ts";
import { type Connection, failureMessage } from "./connection.ts";

const TIMEOUT_MS = 15_000;

interface ForwardedPort {
  getJson(path: string): Promise<unknown>;
  close(): void;
}

export async function forwardPort(connection: Connection, pod: Ref, port: number): Promise<ForwardedPort> {
  const forwarder = new PortForward(await connection.kubeconfig());
  const agent = Object.assign(new http.Agent({ keepAlive: true }), {
    createConnection: () => tunnel(forwarder, pod, port),
    // Node's own hooks call methods that only a real socket has.
    keepSocketAlive: () => true,
    reuseSocket: () => {},
  });
  return {
    async getJson(path) {
      const signal = AbortSignal.timeout(TIMEOUT_MS);
      try {
        const [response]: IncomingMessage[] = await once(http.get({ agent, path, signal }), "response");
        if (response?.statusCode !== 200) throw new Error(response && (await failureMessage(response)));
        return parseJson(await text(response));
      } catch (error) {
        throw signal.aborted ? new Error(`no answer in ${TIMEOUT_MS / 1000} s`) : error;
      }
    },
    close: () => agent.destroy(),
  };
}

function tunnel(forwarder: PortForward, { metadata: { namespace = "", name } }: Ref, port: number): Duplex {
  const toPod = new PassThrough();
  const fromPod = new PassThrough();
  const socket = Duplex.from({ writable: toPod, readable: fromPod });
  const errors = new PassThrough().on("data", (message) => socket.destroy(new Error(String(message))));
  forwarder.portForward(namespace, name, [port], fromPod, errors, toPod).then(
    (webSocket) => {
      // The library returns a function only if it is asked to retry.
      if (typeof webSocket === "function") return;
      if (socket.destroyed) return webSocket.terminate();
      socket.on("close", () => webSocket.terminate());
      webSocket.on("close", () => fromPod.end());
    },
    ({ message }) => socket.destroy(new Error(`the port forward failed: ${message}`)),
  );
  return socket;
}
