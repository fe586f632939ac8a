// The request and the reply of `POST /batch`, by which a host calls the functions.
import * as z from "zod";
import { messageSchema } from "./message.ts";

export const BATCH_PATH = "/batch";

/** Names the cluster whose token the caller has. */
export const CLUSTER_HEADER = "sluice-cluster";
export const LARGEST_BODY_BYTES = 262_144;
/** SQS allows messages of 1 MiB. A larger one than this is rejected alone, so that it cannot get its batch a 413. */
const LARGEST_MESSAGE_BYTES = 25_000;

/** How long a reconcile may keep starting writes, unless its host sets an earlier deadline. */
export const DEADLINE_MS = 30_000;

export const batchSchema = z.object({
  /** Each body is the raw text from the queue, so that a malformed one does not fail the whole batch. */
  messages: z.array(z.object({ id: z.string(), body: z.string() })).max(100),
  /** No write starts after this. */
  deadline: z.iso.datetime().optional(),
});

const receiptSchema = z.object({
  id: z.string(),
  /** `rejected` means that the message is invalid. The others are outcomes of a reconcile. */
  outcome: z.enum(["unchanged", "changed", "interrupted", "conflict", "failed", "rejected"]),
  error: z.string().optional(),
  /** For the metrics. If several messages named one key, only one of their receipts has this. */
  measures: z
    .object({
      cluster: z.string().optional(),
      function: z.string(),
      key: z.string(),
      writes: z.number(),
      seconds: z.number(),
      lagSeconds: z.number().optional(),
      sinceEventSeconds: z.number().optional(),
      gauges: z.record(z.string(), z.number().optional()).optional(),
    })
    .optional(),
  /** A retry or a timer. The host must queue it before it acknowledges the message. */
  next: z.object({ message: messageSchema, notBefore: z.iso.datetime() }).optional(),
});

const batchReplySchema = z.object({ receipts: z.array(receiptSchema) });

export type Batch = z.infer<typeof batchSchema>;
export type Receipt = z.infer<typeof receiptSchema>;

export function requestHeaders(token: string | undefined): Record<string, string> {
  return { "content-type": "application/json", ...(token && { authorization: `Bearer ${token}` }) };
}

/** Runs a batch on the functions, wherever they are. */
export type Deliver = (batch: Batch, signal?: AbortSignal) => Promise<Receipt[]>;

/** `post` is a Hono app's `request`, or a `fetch` of the functions' URL. */
export function deliverThrough(
  post: (path: string, init: RequestInit) => Response | Promise<Response>,
  token: string | undefined,
  cluster?: string,
): Deliver {
  const headers = { ...requestHeaders(token), ...(cluster && { [CLUSTER_HEADER]: cluster }) };
  // The caller sends a deadline, because behind a proxy a reconcile would not notice that the caller has given up.
  return async ({ messages, deadline = new Date(Date.now() + DEADLINE_MS).toISOString() }, signal) => {
    const oversized = messages.filter(({ body }) => Buffer.byteLength(JSON.stringify(body)) > LARGEST_MESSAGE_BYTES);
    const body = JSON.stringify({ messages: messages.filter((message) => !oversized.includes(message)), deadline });
    const response = await post(BATCH_PATH, { method: "POST", headers, body, signal });
    if (!response.ok)
      throw new Error(`the functions answered ${response.status}: ${(await response.text()).slice(0, 200)}`);
    const error = `the message is over the limit of ${LARGEST_MESSAGE_BYTES} bytes`;
    const rejections = oversized.map(({ id }): Receipt => ({ id, outcome: "rejected", error }));
    return [...rejections, ...batchReplySchema.parse(await response.json()).receipts];
  };
}
