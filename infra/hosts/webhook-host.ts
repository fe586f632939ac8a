import { readFileSync, unwatchFile, watchFile } from "node:fs";
import type { RequestListener } from "node:http";
import { createServer, type Server } from "node:https";
import { ADMISSION_PATH, type Admission, admission } from "../../functions/admission/index.ts";
import { RECENT_KINDS } from "../../functions/admission/read.ts";
import { ApiClient } from "../../shared/kube/api-client.ts";
import type { Log } from "../../shared/runtime/log.ts";
import { messageOf } from "../../shared/util/errors.ts";
import { listening } from "./http.ts";
import { RecentObjects } from "./recent-objects.ts";
import type { HostOptions } from "./watching-host.ts";

/** Longer than the API server's own idle timeout, so that it never sends on a connection that is being closed. */
const KEEP_ALIVE_MS = 120_000;

/** Room for two objects of the API server's largest size, `object` and `oldObject`, and the rest of the review. */
const LARGEST_REVIEW_BYTES = 7 * 2 ** 20;

export type WebhookAddress = { port: number; certFile: string; keyFile: string };

export async function serveWebhook(address: WebhookAddress, options: HostOptions): Promise<Server> {
  const { connection, settings, log, metrics } = options;
  const recent = new RecentObjects(connection, RECENT_KINDS, log);
  const review = admission({ live: new ApiClient(connection), recent }, settings, log, metrics);
  const server = await listenWithTls(webhookListener(review), address, log);
  return server.once("close", () => recent.stop());
}

/** Every new pod waits for this route. Through Hono's web Request and Response, a call takes half as long again. */
export function webhookListener(review: Admission): RequestListener {
  return (request, response) => {
    const answer = (status: number, body: unknown): void => {
      response.statusCode = status;
      response.setHeader("content-type", "application/json").end(JSON.stringify(body));
    };
    if (request.method !== "POST" || request.url?.split("?", 1)[0] !== ADMISSION_PATH)
      return answer(404, { error: `only POST ${ADMISSION_PATH} is served here` });
    const chunks: Buffer[] = [];
    let bytes = 0;
    request.on("data", (chunk: Buffer) => {
      bytes += chunk.length;
      if (bytes <= LARGEST_REVIEW_BYTES) chunks.push(chunk);
      else if (!response.writableEnded)
        answer(413, { error: `the body is over the limit of ${LARGEST_REVIEW_BYTES} bytes` });
    });
    request.on("end", async () => {
      if (response.writableEnded) return;
      const { status, body } = await review(Buffer.concat(chunks).toString());
      answer(status, body);
    });
  };
}

/** Listens on every interface, since the API server must reach it. A renewed certificate is loaded within a second. */
async function listenWithTls(
  listener: RequestListener,
  { port, certFile, keyFile }: WebhookAddress,
  log: Log,
): Promise<Server> {
  const server = createServer({ keepAliveTimeout: KEEP_ALIVE_MS }, listener);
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
  // The files are polled, because the kubelet updates a Secret volume by swapping a symlink above them.
  for (const file of [certFile, keyFile]) {
    watchFile(file, { interval: 1000, persistent: false }, reload);
    server.once("close", () => unwatchFile(file, reload));
  }
  return server;
}
