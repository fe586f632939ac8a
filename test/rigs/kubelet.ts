// A kubelet that can only forward ports, for a real API server to call. Whatever port is asked for leads to one on loopback.
import { once } from "node:events";
import { createServer } from "node:https";
import { connect } from "node:net";
import { generate } from "selfsigned";
import { onTestFinished } from "vitest";
import { WebSocketServer } from "ws";

/** Registers the node, and binds the pods to it. `portOf` gives the local port for a pod's name. */
export async function forwardingNode(connection, pods, portOf) {
  const { cert, private: key } = await generate([{ name: "commonName", value: "node" }], { keyType: "ec" });
  const server = createServer({ cert, key });
  new WebSocketServer({ server }).on("connection", (socket, { url }) => {
    const send = (channel, data) => socket.send(Buffer.concat([Buffer.of(channel), data]));
    for (const channel of [0, 1]) send(channel, Buffer.of(0x90, 0x1f));
    const target = connect(portOf(url.split(/[/?]/)[3]), "127.0.0.1");
    target.on("data", (data) => send(0, data)).on("error", ({ code }) => send(1, Buffer.from(code)));
    socket.on("message", (message) => target.write(message.subarray(1))).on("close", () => target.destroy());
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const status = {
    addresses: [{ type: "InternalIP", address: "127.0.0.1" }],
    daemonEndpoints: { kubeletEndpoint: { Port: server.address().port } },
  };
  await connection.json({ method: "POST", path: "/api/v1/nodes", body: { metadata: { name: "node" }, status } });
  onTestFinished(async () => {
    server.close().closeAllConnections();
    await connection.json({ method: "DELETE", path: "/api/v1/nodes/node" });
  });
  for (const { metadata } of pods) {
    const path = `/api/v1/namespaces/${metadata.namespace}/pods/${metadata.name}/binding`;
    await connection.json({
      method: "POST",
      path,
      body: { metadata: { name: metadata.name }, target: { name: "node" } },
    });
  }
}
