import { randomUUID } from "node:crypto";
import * as z from "zod";
import type { Receipt } from "./batch.ts";

const MESSAGE_VERSION = 1;

/** How many keys a consumer reconciles concurrently. */
export const KEYS_AT_ONCE = 8;

export const keySchema = z.string().min(1).max(512);

/** A message names a key and carries no state, so a late, repeated or reordered one is harmless. */
export const messageSchema = z.object({
  version: z.literal(MESSAGE_VERSION),
  function: z.string(),
  key: keySchema,
  /** How many reconciles in a row have failed before this one. */
  attempt: z.int().min(0),
  /** What woke the key. Only for the log. */
  cause: z.string(),
  /** A correlation id that links the watcher's log line to those of the reconcile and its retries. */
  id: z.string().optional(),
  /** When the watcher saw the earliest change that this message covers. */
  seenAt: z.iso.datetime().optional(),
  dueAt: z.iso.datetime().optional(),
});

export type Message = z.infer<typeof messageSchema>;

export function newMessage(functionName: string, key: string, cause: string): Message {
  return { version: MESSAGE_VERSION, function: functionName, key, attempt: 0, cause };
}

/** Messages of one group never run at the same time. */
export function groupOfMessage(message: Pick<Message, "function" | "key">): string {
  return `${message.function} ${message.key}`;
}

export interface Queue {
  /** Resolves once the queue has the message. */
  send(message: Message, notBefore?: Date): Promise<void>;
  /** Resolves when a reconcile that began after this call has finished. Only the in-memory queue can offer it. */
  sendAndWait?(message: Message): Promise<Receipt>;
}

/** Takes messages off a queue and delivers them. */
export interface Consumer {
  start(): void;
  /** Resolves when no reconcile is running any more. */
  stop(): Promise<void>;
}

/** Gives the message a new correlation id, and marks it as due now. */
export function stamped(message: Message): Message {
  return { ...message, id: randomUUID().slice(0, 8), dueAt: new Date().toISOString() };
}
