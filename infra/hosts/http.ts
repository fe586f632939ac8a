import { once } from "node:events";
import { createServer, type RequestListener, type Server } from "node:http";
import type { Server as NetServer } from "node:net";
import type { AppOptions } from "../../functions/app.ts";
import { PLAIN_TEXT, PROBES } from "../../functions/probes.ts";
import { messageOf } from "../../shared/util/errors.ts";

/** Loaded at the first request that needs it. With Hono comes Node's fetch library, which takes 8 MiB. */
async function appListener(options: AppOptions): Promise<RequestListener> {
  const { createApp } = await import("../../functions/app.ts");
  const { getRequestListener } = await import("@hono/node-server");
  return getRequestListener(createApp(options).fetch, { overrideGlobalObjects: false });
}

/** Without a token it listens on loopback only, since anyone who can connect could start work. */
export async function listen(options: AppOptions, port: number): Promise<Server> {
  let listener: Promise<RequestListener> | undefined;
  const server = createServer(async (request, response) => {
    const probe = request.method === "GET" && PROBES.get(request.url ?? "");
    if (probe) {
      const { status, text, type = PLAIN_TEXT } = await probe(options);
      response.writeHead(status, { "content-type": type }).end(text);
    } else {
      listener ??= appListener(options);
      (await listener)(request, response);
    }
  });
  await listening(server, port, options.token ? undefined : "127.0.0.1");
  return server;
}

export async function listening(server: NetServer, port: number, host?: string): Promise<void> {
  try {
    await once(server.listen(port, host), "listening");
  } catch (cause) {
    throw new Error(`cannot listen on port ${port}: ${messageOf(cause)}`, { cause });
  }
}
