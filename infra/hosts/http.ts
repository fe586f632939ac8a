import { once } from "node:events";
import type { Server } from "node:net";
import { createAdaptorServer } from "@hono/node-server";
import type { Hono } from "hono";
import { messageOf } from "../../shared/util/errors.ts";

/** Without a token it listens on loopback only, since anyone who can connect could start work. */
export function serveApp(app: Hono, port: number, token: string | undefined): Promise<Server> {
  return listen(createAdaptorServer({ fetch: app.fetch }), port, token ? undefined : "127.0.0.1");
}

export async function listen(server: Server, port: number, host?: string): Promise<Server> {
  try {
    await once(server.listen(port, host), "listening");
    return server;
  } catch (cause) {
    throw new Error(`cannot listen on port ${port}: ${messageOf(cause)}`, { cause });
  }
}
