import { readFileSync, unwatchFile, watchFile } from "node:fs";
import { createServer, type Server } from "node:https";
import { getRequestListener } from "@hono/node-server";
import type { Hono } from "hono";
import { admission } from "../../functions/admission/index.ts";
import { CACHED_KINDS } from "../../functions/admission/read.ts";
import { ApiClient } from "../../shared/kube/api-client.ts";
import type { Connection } from "../../shared/kube/connection.ts";
import type { Log } from "../../shared/runtime/log.ts";
import { messageOf } from "../../shared/util/errors.ts";
import type { HostOptions } from "./host.ts";
import { listen } from "./http.ts";
import { ObjectCache } from "./object-cache.ts";
import { registeredPathTest } from "./registered-path.ts";

/** Longer than the API server's own idle timeout, so that it never sends on a connection that is being closed. */
const KEEP_ALIVE_MS = 120_000;

export type WebhookAddress = { port: number; certFile: string; keyFile: string; registration?: string };

export async function serveWebhook(
  address: WebhookAddress,
  connection: Connection,
  options: HostOptions,
): Promise<Server> {
  const { settings, log, metrics } = options;
  const cached = new ObjectCache(connection, CACHED_KINDS, log);
  const live = new ApiClient(connection);
  const isServed = address.registration === undefined ? undefined : registeredPathTest(live, address.registration);
  const app = admission({ live, cached }, settings, log, metrics, isServed);
  const server = await listenWithTls(app, address, log);
  return server.once("close", () => cached.stop());
}

/** Listens on every interface, since the API server must reach it. A renewed certificate is loaded within a second. */
async function listenWithTls(app: Hono, { port, certFile, keyFile }: WebhookAddress, log: Log): Promise<Server> {
  const server = createServer({ keepAliveTimeout: KEEP_ALIVE_MS }, getRequestListener(app.fetch));
  const load = (): void => {
    try {
      server.setSecureContext({ cert: readFileSync(certFile), key: readFileSync(keyFile) });
    } catch (cause) {
      throw new Error(`cannot use the certificate ${certFile} with the key ${keyFile}: ${messageOf(cause)}`, { cause });
    }
  };
  const reload = (): void => {
    try {
      load();
      log.info({ certFile }, "certificate reloaded");
    } catch (error) {
      log.warn({ error: messageOf(error) }, "keeping the old certificate");
    }
  };
  load();
  await listen(server, port);
  // The files are polled, because the kubelet updates a Secret volume by swapping a symlink above them.
  for (const file of [certFile, keyFile]) {
    watchFile(file, { interval: 1000, persistent: false }, reload);
    server.once("close", () => unwatchFile(file, reload));
  }
  return server;
}
