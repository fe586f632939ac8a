import { readFileSync, unwatchFile, watchFile } from "node:fs";
import { createServer, type Server } from "node:https";
import { getRequestListener } from "@hono/node-server";
import type { Hono } from "hono";
import { admission } from "../../functions/admission/index.ts";
import { RECENT_KINDS } from "../../functions/admission/read.ts";
import { listening } from "../../functions/http.ts";
import { ApiClient } from "../../shared/kube/api-client.ts";
import type { Log } from "../../shared/runtime/log.ts";
import { messageOf } from "../../shared/util/errors.ts";
import { RecentObjects } from "../watcher/recent-objects.ts";
import type { HostOptions } from "./watching-host.ts";

/** Longer than the API server keeps an idle connection, so that it never sends on one that is being closed. */
const KEEP_ALIVE_MS = 120_000;

export interface WebhookAddress {
  port: number;
  certFile: string;
  keyFile: string;
}

export async function serveWebhook(
  address: WebhookAddress,
  { connection, settings, log, metrics }: HostOptions,
): Promise<Server> {
  const recent = new RecentObjects(connection, RECENT_KINDS, log);
  const server = await listenWithTls(
    admission({ live: new ApiClient(connection), recent }, settings, log, metrics),
    address,
    log,
  );
  return server.once("close", () => recent.stop());
}

/** On every interface, since the API server has no token to show. A renewed certificate is taken up within a second. */
async function listenWithTls(app: Hono, { port, certFile, keyFile }: WebhookAddress, log: Log): Promise<Server> {
  const server = createServer(
    { keepAliveTimeout: KEEP_ALIVE_MS },
    getRequestListener(app.fetch, { overrideGlobalObjects: false }),
  );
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
  await listening(server, port);
  // Polled, because the kubelet renews a Secret's files by swapping a link above them.
  for (const file of [certFile, keyFile]) {
    watchFile(file, { interval: 1000, persistent: false }, reload);
    server.once("close", () => unwatchFile(file, reload));
  }
  return server;
}
