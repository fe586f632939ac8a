// Stands between Sluice and a real API server, and breaks what a test tells it to.
import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { Agent, createServer, request } from "node:https";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { buffer } from "node:stream/consumers";

const failure = (code) => ({ kind: "Status", status: "Failure", code, message: `injected ${code}` });

export class ApiProxy {
  /** Gets each call, and must end it with one of its methods. */
  intercept;
  /** Each event of a watch waits for what this returns. */
  holdWatch;
  watches = new Set();

  static async start({ folder, kubeconfig }) {
    const proxy = new ApiProxy();
    const [cert, key] = ["crt", "key"].map((type) => readFileSync(join(folder, `apiserver.${type}`)));
    proxy.folder = folder;
    proxy.target = JSON.parse(readFileSync(kubeconfig, "utf8")).clusters[0].cluster.server;
    proxy.agent = new Agent({ keepAlive: true, ca: cert });
    proxy.server = createServer({ cert, key }, (incoming, outgoing) =>
      proxy.#serve(incoming, outgoing).catch(() => outgoing.destroy()),
    );
    await once(proxy.server.listen(0, "127.0.0.1"), "listening");
    return proxy;
  }

  /** A copy of a kubeconfig that leads here. */
  kubeconfigFrom(original, user = undefined) {
    const config = JSON.parse(readFileSync(original, "utf8"));
    config.clusters[0].cluster.server = `https://127.0.0.1:${this.server.address().port}`;
    if (user) config.users[0].user = user;
    const file = join(this.folder, "proxy.kubeconfig");
    writeFileSync(file, JSON.stringify(config));
    return file;
  }

  mend() {
    this.intercept = undefined;
    this.holdWatch = undefined;
  }

  stop() {
    this.server.close().closeAllConnections();
    this.agent.destroy();
  }

  async #serve(incoming, outgoing) {
    const { method, headers } = incoming;
    const url = new URL(incoming.url, this.target);
    const body = await buffer(incoming);
    const isWatch = url.searchParams.has("watch");
    const send = async () => {
      const upstream = request(url, { method, headers, agent: this.agent }).on("error", () => outgoing.destroy());
      if (isWatch) outgoing.on("close", () => upstream.destroy());
      return (await once(upstream.end(body), "response"))[0];
    };
    const call = {
      url,
      headers,
      isWatch,
      isRead: method === "GET" && !isWatch,
      /** Of a function's, and so neither a Lease nor an Event. */
      isWrite: method !== "GET" && !/\/(leases|events)/.test(url.pathname),
      reset: () => incoming.socket.destroy(),
      fail: (code, more = {}) =>
        outgoing.writeHead(code, { "content-type": "application/json", ...more }).end(JSON.stringify(failure(code))),
      /** `beforeReply` runs once the API server has done the work. */
      forward: async (beforeReply = undefined) => {
        const response = await send();
        if (isWatch && response.statusCode === 200) return this.#relay(url, response, outgoing);
        const reply = await buffer(response);
        await beforeReply?.();
        outgoing.writeHead(response.statusCode, response.headers).end(reply);
      },
    };
    await (this.intercept ? this.intercept(call) : call.forward());
  }

  async #relay(url, response, outgoing) {
    const watch = {
      url,
      reset: () => outgoing.destroy(),
      expire: () => outgoing.end(`${JSON.stringify({ type: "ERROR", object: failure(410) })}\n`),
    };
    this.watches.add(watch);
    outgoing.on("close", () => this.watches.delete(watch));
    outgoing.writeHead(200).flushHeaders();
    for await (const line of createInterface({ input: response })) {
      await this.holdWatch?.(watch);
      if (!outgoing.writableEnded) outgoing.write(`${line}\n`);
    }
    await this.holdWatch?.(watch);
    outgoing.end();
  }
}
