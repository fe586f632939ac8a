// What a host posts to the functions, and what it gets back.
import * as z from "zod";
import { messageSchema } from "./queue.ts";

export const BATCH_PATH = "/batch";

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
  return async (batch, signal) => {
    const response = await post(BATCH_PATH, { method: "POST", headers, body: JSON.stringify(batch), signal });
    if (!response.ok)
      throw new Error(`the functions answered ${response.status}: ${(await response.text()).slice(0, 200)}`);
    return batchReplySchema.parse(await response.json()).receipts;
  };
}
