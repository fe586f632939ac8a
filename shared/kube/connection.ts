import { once } from "node:events";
import http, { type IncomingMessage } from "node:http";
import https from "node:https";
import { text } from "node:stream/consumers";
import { createSecureContext } from "node:tls";
import { gunzipSync } from "node:zlib";
import * as z from "zod";
import { parseJsonAs } from "../api/parse.ts";
import { parseJson, stringifyJson } from "../util/json.ts";
import { ApiError } from "./client.ts";
import type { KubeconfigSource } from "./kubeconfig.ts";

const SILENCE_MS = 30_000;
const CREDENTIALS_CACHED_MS = 1000;
const KEEP_ALIVE = { keepAlive: true, keepAliveMsecs: 15_000, maxFreeSockets: 32 };

interface Endpoint {
  server: string;
  credentials: https.RequestOptions;
}

export interface ApiRequest {
  method?: string;
  path: string;
  query?: Record<string, string | undefined>;
  accept?: string;
  /** Lets the server compress a large response, which `json` decompresses. */
  gzip?: boolean;
  body?: unknown;
  contentType?: string;
  /** The idle timeout: how long the server may send nothing before the request fails. */
  silenceMs?: number;
  signal?: AbortSignal;
}

/** Plain JSON over one keep-alive pool. The client library's typed calls drop unknown fields and open a connection each. */
export class Connection {
  #endpoint?: { value: Promise<Endpoint>; until: number };
  #wasRefused = false;
  /** One for each set of certificates, since a socket goes on presenting the one that it was opened with. An old one goes once it is idle. */
  readonly #pools = new Map<string, https.Agent>();

  constructor(readonly kubeconfig: KubeconfigSource) {}

  async json(request: ApiRequest): Promise<unknown> {
    const response = await this.open(request);
    // `buffer` of `stream/consumers` goes through a Blob, which takes a tenth of a small reconcile's time.
    const body = Buffer.concat(await response.toArray());
    return parseJson((response.headers["content-encoding"] === "gzip" ? gunzipSync(body) : body).toString());
  }

  /** Throws an `ApiError` unless the server answers with success. */
  async open(request: ApiRequest): Promise<IncomingMessage> {
    const response = await this.#send(request);
    const code = response.statusCode ?? 0;
    if (code >= 200 && code < 300) return response;
    if (code === 401) this.#wasRefused = true;
    const retryAfterMs = Number(response.headers["retry-after"]) * 1000 || undefined;
    throw new ApiError(code, await failureMessage(response), retryAfterMs);
  }

  /** Resolves once a request could be sent at once. */
  protected async signIn(): Promise<void> {
    await this.#currentEndpoint();
  }

  close(): void {
    for (const pool of this.#pools.values()) pool.destroy();
  }

  /** Cached for a second only: tokens rotate, but loading the credentials costs as much as a small request. */
  #currentEndpoint(): Promise<Endpoint> {
    if (!this.#endpoint || Date.now() > this.#endpoint.until) {
      // Requests share a sign-in that is under way, or they would queue up behind a slow one.
      const loaded = this.#loadEndpoint().finally(() => {
        if (this.#endpoint) this.#endpoint.until = Date.now() + CREDENTIALS_CACHED_MS;
      });
      this.#endpoint = { value: loaded, until: Infinity };
    }
    return this.#endpoint.value;
  }

  async #loadEndpoint(): Promise<Endpoint> {
    const loading = this.kubeconfig(this.#wasRefused);
    this.#wasRefused = false;
    const config = await loading;
    const { server, proxyUrl } = config.cluster;
    const credentials: https.RequestOptions = {};
    await config.applyToHTTPSOptions(credentials);
    const isPooled = server.startsWith("https:") && !proxyUrl;
    const { ca, cert, key, ...others } = credentials;
    return {
      server: server.replace(/\/$/, ""),
      credentials: isPooled ? { ...others, agent: this.#poolFor(credentials) } : credentials,
    };
  }

  /** Given the certificates with each request, Node would load them for each socket and compare them on each use. */
  #poolFor({ ca, cert, key }: https.RequestOptions): https.Agent {
    const pems = [ca, cert, key].join();
    const pool =
      this.#pools.get(pems) ??
      new https.Agent({ ...KEEP_ALIVE, secureContext: createSecureContext({ ca, cert, key }) });
    for (const [others, old] of this.#pools) {
      if (old === pool || Object.keys(old.sockets).length > 0) continue;
      old.destroy();
      this.#pools.delete(others);
    }
    this.#pools.set(pems, pool);
    return pool;
  }

  async #send(request: ApiRequest): Promise<IncomingMessage> {
    const { method = "GET", accept = "application/json", contentType = "application/json", body, signal } = request;
    const { server, credentials } = await this.#currentEndpoint();
    const url = new URL(server + request.path);
    for (const [name, value] of Object.entries(request.query ?? {})) if (value) url.searchParams.set(name, value);
    const headers = {
      ...credentials.headers,
      accept,
      "accept-encoding": request.gzip ? "gzip" : "identity",
      "content-type": contentType,
      "user-agent": "sluice",
    };
    const options: https.RequestOptions = { ...credentials, method, headers, signal };

    const silenceMs = request.silenceMs ?? SILENCE_MS;
    const outgoing = (url.protocol === "https:" ? https : http).request(url, { ...options, timeout: silenceMs });
    outgoing.on("timeout", () => outgoing.destroy(new Error(`the API server said nothing for ${silenceMs / 1000} s`)));
    // An error after the response has begun also fails the response's stream, where the caller handles it.
    outgoing.on("error", () => {});
    const payload = body === undefined ? "" : stringifyJson(body);
    // Node does not chunk the body of a DELETE, so the server ignores it unless it has a Content-Length.
    if (payload) outgoing.setHeader("content-length", Buffer.byteLength(payload));
    outgoing.end(payload);
    try {
      const [response] = await once(outgoing, "response");
      return response;
    } catch (error) {
      // The server may close an idle connection just as it is reused. Preconditions make any write safe to repeat.
      if (outgoing.reusedSocket && isReset(error)) return this.#send(request);
      throw error;
    }
  }
}

function isReset(error: unknown): boolean {
  return error instanceof Error && "code" in error && (error.code === "ECONNRESET" || error.code === "EPIPE");
}

const failureStatus = z.object({ message: z.string() });

export async function failureMessage(response: IncomingMessage): Promise<string> {
  const body = await text(response);
  return parseJsonAs(failureStatus, body).value?.message ?? `HTTP ${response.statusCode}: ${body.trim().slice(0, 200)}`;
}
