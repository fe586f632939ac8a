// What a host posts to the functions, and what it gets back.
import { z } from "zod";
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
  /** A retry or a timer. The host must queue it before it acknowledges the message. */
  next: z.object({ message: messageSchema, notBefore: z.iso.datetime() }).optional(),
});

export const batchReplySchema = z.object({ receipts: z.array(receiptSchema) });

export type Batch = z.infer<typeof batchSchema>;
export type Receipt = z.infer<typeof receiptSchema>;
