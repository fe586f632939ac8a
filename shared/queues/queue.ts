import type { Receipt } from "./batch.ts";
import type { Message } from "./message.ts";

/** A pool of workers. `metrics` has its own, since a fetch can wait 20 s for someone's server. */
export type Pool = "main" | "metrics";

/** How many keys a consumer reconciles concurrently. */
export const KEYS_AT_ONCE: Record<Pool, number> = { main: 8, metrics: 128 };

export function poolOf(message: Pick<Message, "function"> | undefined): Pool {
  return message?.function === "metrics" ? "metrics" : "main";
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
