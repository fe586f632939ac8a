import { once } from "node:events";
import { createServer, type Server } from "node:http";
import type { Server as NetServer } from "node:net";
import { getRequestListener } from "@hono/node-server";
import type { Hono } from "hono";
import { messageOf } from "../shared/util/errors.ts";

/** Without a token it listens on loopback only, since anyone who can connect could start work. */
export async function listen(app: Hono, port: number, token: string | undefined): Promise<Server> {
  const server = createServer(getRequestListener(app.fetch, { overrideGlobalObjects: false }));
  await listening(server, port, token ? undefined : "127.0.0.1");
  return server;
}

export async function listening(server: NetServer, port: number, host?: string): Promise<void> {
  try {
    await once(server.listen(port, host), "listening");
  } catch (cause) {
    throw new Error(`cannot listen on port ${port}: ${messageOf(cause)}`, { cause });
  }
}
