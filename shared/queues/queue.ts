import { randomUUID } from "node:crypto";
import * as z from "zod";
import type { Receipt } from "./batch.ts";

const MESSAGE_VERSION = 1;

/** How many keys a consumer runs side by side. */
export const KEYS_AT_ONCE = 8;

export const keySchema = z.string().min(1).max(512);

/** Says where to look, never what was seen, so a late, repeated or reordered one is harmless. */
export const messageSchema = z.object({
  version: z.literal(MESSAGE_VERSION),
  function: z.string(),
  key: keySchema,
  /** How many passes in a row have failed before this one. */
  attempt: z.int().min(0),
  /** For the log. */
  cause: z.string(),
  /** Follows a change through the logs, from the watcher to its pass and that one's retries. */
  id: z.string().optional(),
  /** When the watcher saw the earliest change that this covers. */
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
  /** Resolves once a pass that began after this call has come to an end. Only a queue that sees every pass has it. */
  sendAndWait?(message: Message): Promise<Receipt>;
}

/** Takes messages off a queue and delivers them. */
export interface Consumer {
  start(): void;
  /** Resolves once nothing runs. */
  stop(): Promise<void>;
}

/** With an id of its own, and due now. */
export function stamped(message: Message): Message {
  return { ...message, id: randomUUID().slice(0, 8), dueAt: new Date().toISOString() };
}
