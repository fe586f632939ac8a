import * as z from "zod";
import type { ResyncRequest } from "../../../functions/resync/inspect.ts";
import { parseJsonAs } from "../../../shared/api/parse.ts";
import { requestHeaders } from "../../../shared/queues/batch.ts";
import { readSettings } from "../../../shared/runtime/settings.ts";
import { messageOf } from "../../../shared/util/errors.ts";

const text = z.string().optional();
const replySchema = z.object({
  queued: z.array(z.object({ cluster: text, function: z.string(), key: z.string(), outcome: text, error: text })),
  failed: z.array(z.object({ cluster: text, error: z.string() })).default([]),
});

/** Builds the request. It is signed for IAM if `base` is a Lambda Function URL, and else carries the bearer token. */
export async function resyncCall(base: URL, request: ResyncRequest): Promise<Request> {
  const url = new URL(`${base.pathname.replace(/\/(resync)?\/?$/, "")}/resync`, base);
  const body = JSON.stringify(request);
  const region = /\.lambda-url\.([a-z0-9-]+)\.on\.aws$/.exec(url.hostname)?.[1];
  const token = readSettings(process.env).SLUICE_TOKEN;
  const headers = region
    ? await (await import("../../../shared/aws/signing.ts")).signForFunctionUrl(url, region, body)
    : requestHeaders(token);
  return new Request(url, { method: "POST", headers, body, redirect: "error" });
}

export async function resync({ url, ...request }: ResyncRequest & { url: URL }): Promise<void> {
  const call = await resyncCall(url, request);
  const response = await fetch(call, { signal: AbortSignal.timeout(request.wait ? 290_000 : 60_000) }).catch(
    (cause) => {
      throw new Error(`cannot reach ${call.url}: ${messageOf(cause)}`, { cause });
    },
  );
  const body = await response.text();
  const reply = parseJsonAs(replySchema, body).value;
  if (!response.ok || !reply) {
    const reason = parseJsonAs(z.object({ error: z.string() }), body).value?.error ?? body.trim().slice(0, 200);
    const hint = response.status === 401 ? " (is SLUICE_TOKEN right?)" : "";
    throw new Error(`${call.url} answered ${response.status}: ${reason}${hint}`);
  }
  for (const { outcome = "queued", function: name, key, cluster, error } of reply.queued)
    console.log(`${outcome} ${name} ${key}${cluster ? ` in ${cluster}` : ""}${error ? `: ${error}` : ""}`);
  for (const { cluster = "the functions' own cluster", error } of reply.failed)
    console.error(`error: ${cluster}: ${error}`);
  if (reply.queued.length === 0) console.log("nothing to queue");
  if (request.wait && response.status === 202)
    console.error("not waited for: behind SQS, a reconcile can run anywhere. Its outcome is in the log");
  if (reply.failed.length > 0 || reply.queued.some(({ outcome }) => outcome === "failed")) process.exitCode = 1;
}
