// What a host posts to the functions, and what it gets back.
import * as z from "zod";
import { messageSchema } from "./queue.ts";

export const BATCH_PATH = "/batch";

export const LARGEST_BODY_BYTES = 262_144;
/** SQS takes a message of 1 MiB, and hands out ten at a time. One that large must not fail the other nine. */
const LARGEST_MESSAGE_BYTES = 25_000;

/** How long a pass may go on starting writes, unless its host has less time. */
export const DEADLINE_MS = 30_000;

export const batchSchema = z.object({
  /** Each body is the text that the queue held, so that a bad one spoils only itself. */
  messages: z.array(z.object({ id: z.string(), body: z.string() })).max(100),
  /** No write starts after this. */
  deadline: z.iso.datetime().optional(),
});

const receiptSchema = z.object({
  id: z.string(),
  /** `rejected` is a message that can never run. The rest are the outcomes of a pass. */
  outcome: z.enum(["unchanged", "changed", "interrupted", "conflict", "failed", "rejected"]),
  error: z.string().optional(),
  /** For the metrics. Only the message that a pass ran for has them. */
  measures: z
    .object({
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

/** For a POST to any route of the app. */
export function requestHeaders(token: string | undefined): Record<string, string> {
  return { "content-type": "application/json", ...(token && { authorization: `Bearer ${token}` }) };
}

/** Runs a batch on the functions, wherever they are. */
export type Deliver = (batch: Batch, signal?: AbortSignal) => Promise<Receipt[]>;

/** `post` is a Hono app's `request`, or a `fetch` of the functions' URL. */
export function deliverThrough(
  post: (path: string, init: RequestInit) => Response | Promise<Response>,
  token: string | undefined,
): Deliver {
  const headers = requestHeaders(token);
  // The deadline is set here, since a caller that gives up does not stop a pass behind a proxy.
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
