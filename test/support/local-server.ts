import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { onTestFinished } from "vitest";

/** An HTTP server on loopback, for one test. `answer` returns `[status, body, headers]`, or nothing to hang. */
export async function localServer(answer, create = createServer) {
  const requests = [];
  const server = create(async (incoming, outgoing) => {
    const request = {
      method: incoming.method,
      url: incoming.url,
      headers: incoming.headers,
      body: await text(incoming),
    };
    requests.push(request);
    const [status, body, headers] = (await answer(request)) ?? [];
    if (status) outgoing.writeHead(status, headers).end(typeof body === "string" ? body : JSON.stringify(body));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  const { port } = server.address();
  return { requests, port, url: `http://127.0.0.1:${port}` };
}
