import * as z from "zod";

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
}

/** Takes messages off a queue and delivers them. */
export interface Consumer {
  start(): void;
  /** Resolves once nothing runs. */
  stop(): Promise<void>;
}
