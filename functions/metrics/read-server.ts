// The one request that Sluice sends to a server that a user has chosen. It follows no redirect and uses no proxy.
import type { LookupAddress } from "node:dns";
import { once } from "node:events";
import http, { type IncomingMessage } from "node:http";
import https from "node:https";
import type { Parsed } from "../../shared/api/parse.ts";
import { messageOf } from "../../shared/util/errors.ts";
import type { Query, Reply } from "./prometheus.ts";
import type { Server } from "./servers.ts";

const TIMEOUT_MS = 20_000;
const LARGEST_REPLY_BYTES = 2 ** 20;

/** The answers of a server that takes queries only by GET. */
const POST_REFUSED = [405, 501];

export type Credentials = { user: string; password: string };

interface Call {
  server: Server;
  /** Already checked. The host name is not resolved again, since a second answer could differ. */
  addresses: LookupAddress[];
  credentials: Credentials | undefined;
  signal: AbortSignal;
}

export async function withinTimeout(work: (signal: AbortSignal) => Promise<Reply>): Promise<Parsed<Reply, string>> {
  const signal = AbortSignal.timeout(TIMEOUT_MS);
  const late = once(signal, "abort").then(() => ({ problem: `no answer within ${TIMEOUT_MS / 1000} s` }));
  const done = work(signal).then(
    (value) => ({ value }),
    (error) => (signal.aborted ? late : { problem: messageOf(error) }),
  );
  return Promise.race([done, late]);
}

export async function askServer(call: Call, query: Query): Promise<Reply> {
  const reply = await send(call, "POST", query);
  return POST_REFUSED.includes(reply.status) ? send(call, "GET", query) : reply;
}

async function send({ server, addresses, credentials, signal }: Call, method: string, query: Query): Promise<Reply> {
  const form = new URLSearchParams(query.fields).toString();
  const url = new URL(server.url);
  url.pathname = url.pathname.replace(/\/*$/, query.path);
  if (method === "GET") url.search = form;
  const basic = credentials && Buffer.from(`${credentials.user}:${credentials.password}`).toString("base64");
  const request = (url.protocol === "https:" ? https : http).request(url, {
    method,
    headers: {
      "content-type": "application/x-www-form-urlencoded",
      "user-agent": "sluice",
      ...(basic && { authorization: `Basic ${basic}` }),
    },
    agent: false,
    lookup: (_hostname, _options, answer) => answer(null, addresses),
    rejectUnauthorized: !server.skipsTlsVerify,
    signal,
  });
  // An error after the response has begun also fails the response's stream.
  request.on("error", () => {});
  const [response]: IncomingMessage[] = await once(request.end(method === "POST" ? form : ""), "response");
  const chunks: Buffer[] = [];
  let bytes = 0;
  for await (const chunk of response ?? []) {
    chunks.push(chunk);
    bytes += chunk.length;
    if (bytes > LARGEST_REPLY_BYTES) throw new Error("the reply is larger than 1 MiB");
  }
  const secrets = credentials ? [basic, credentials.password, credentials.user] : [];
  return { status: response?.statusCode ?? 0, body: Buffer.concat(chunks).toString(), secrets };
}
