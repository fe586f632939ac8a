import { once } from "node:events";
import { createServer, type RequestListener, type Server } from "node:http";
import type { Server as NetServer } from "node:net";
import type { Hono } from "hono";
import type { AppOptions } from "../../functions/app.ts";
import { PLAIN_TEXT, PROBES } from "../../functions/probes.ts";
import { messageOf } from "../../shared/util/errors.ts";

/** Loads the app when it is first needed. With Hono comes Node's fetch library, which takes 8 MiB. */
export function appOnDemand(options: AppOptions): () => Promise<Hono> {
  let app: Promise<Hono> | undefined;
  return () => (app ??= import("../../functions/app.ts").then(({ createApp }) => createApp(options)));
}

export async function listenerOf(app: Hono): Promise<RequestListener> {
  return (await import("@hono/node-server")).getRequestListener(app.fetch, { overrideGlobalObjects: false });
}

/** Without a token it listens on loopback only, since anyone who can connect could start work. */
export async function listen(options: AppOptions, port: number): Promise<Server> {
  const app = appOnDemand(options);
  let listener: Promise<RequestListener> | undefined;
  const server = createServer(async (request, response) => {
    const probe = request.method === "GET" && PROBES.get(request.url ?? "");
    if (probe) {
      const { status, text, type = PLAIN_TEXT } = await probe(options);
      response.writeHead(status, { "content-type": type }).end(text);
    } else {
      listener ??= app().then(listenerOf);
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
