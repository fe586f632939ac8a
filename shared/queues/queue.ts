import type { Receipt } from "./batch.ts";
import type { Message } from "./message.ts";

/** How many keys a consumer reconciles concurrently. */
export const KEYS_AT_ONCE = 8;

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
