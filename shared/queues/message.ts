import { createHmac, randomUUID } from "node:crypto";
import * as z from "zod";
import { isNamespaceName } from "../api/names.ts";
import type { WatchPosition } from "../kube/client.ts";
import { ownField } from "../util/json.ts";

const MESSAGE_VERSION = 1;

/** The `cause` of a message that a reconcile sets to wake its own key later. */
export const TIMER = "timer";

export const keySchema = z.string().min(1).max(512);

export const clusterNameSchema = z
  .string()
  .refine(isNamespaceName, "must be up to 63 lower-case letters, digits and inner hyphens");

const positionSchema: z.ZodType<WatchPosition> = z.object({
  list: z.string(),
  count: z.int().min(0),
  recent: z.array(z.object({ name: z.string(), version: z.string().optional() })).optional(),
});

/** A message names a key and carries no state, so a late, repeated or reordered one is harmless. */
export const messageSchema = z.object({
  version: z.literal(MESSAGE_VERSION),
  /** The watcher's `SLUICE_CLUSTER`. Without it, the message is for the cluster of the functions' own settings. */
  cluster: clusterNameSchema.optional(),
  function: z.string(),
  key: keySchema,
  /** How many reconciles in a row have failed before this one. */
  attempt: z.int().min(0),
  /** What woke the key. Besides the log, it tells timers from changes, and the objects of a hot loop apart. */
  cause: z.string(),
  /** Shows that the sender has the cluster's token. On SQS, any watcher could name any cluster otherwise. */
  signature: z.string().max(64).optional(),
  /** Set if a change may call for new protection. */
  isUrgent: z.boolean().optional(),
  /** A correlation id that links the watcher's log line to those of the reconcile and its retries. */
  id: z.string().optional(),
  /** When the watcher saw the earliest change that this message covers. */
  seenAt: z.iso.datetime().optional(),
  dueAt: z.iso.datetime().optional(),
  /**
   * The `resourceVersion` that each of the function's watches had reached, by kind. The reconcile may then start from the
   * API server's watch cache, once that has come as far. Without it, the reconcile starts from consistent lists.
   */
  versions: z
    .record(z.string(), z.string().regex(/^\d{1,20}$/))
    .optional()
    .catch(undefined),
  /** With `versions`, by kind. A warm host then reads only the objects that have changed, and lists nothing. */
  positions: z.record(z.string(), positionSchema).optional().catch(undefined),
});

export type Message = z.infer<typeof messageSchema>;

export function newMessage(functionName: string, key: string, cause: string, cluster?: string): Message {
  return { version: MESSAGE_VERSION, cluster, function: functionName, key, attempt: 0, cause };
}

/** `token` is the cluster's, if it has one. The signature covers only the function, so that its retries and timers can keep it. */
export function signed(message: Message, token: string | undefined): Message {
  const signature = token && createHmac("sha256", token).update(`${message.cluster} ${message.function}`).digest("hex");
  return { ...message, signature };
}

/** Messages of one group never run at the same time. */
export function groupOfMessage({
  cluster,
  function: name,
  key,
}: Pick<Message, "cluster" | "function" | "key">): string {
  return `${cluster ? `${cluster}/` : ""}${name} ${key}`;
}

/** The message that is kept when two for one key are merged. It asks for reads that are fresh enough for both. */
export function mergeMessages(kept: Message, other: Message): Message {
  const isUrgent = kept.isUrgent || other.isUrgent;
  if (!kept.versions || !other.versions) return { ...kept, isUrgent, versions: undefined, positions: undefined };
  const all = [kept.versions, other.versions].flatMap(Object.entries);
  const oldestFirst = all.sort(([, left], [, right]) => Number(BigInt(left) - BigInt(right)));
  return { ...kept, isUrgent, versions: Object.fromEntries(oldestFirst), positions: laterPositions(kept, other) };
}

/** Positions after different lists cannot be compared, so such a kind gets none. */
function laterPositions(left: Message, right: Message): Message["positions"] {
  if (!left.positions || !right.positions) return undefined;
  const later: Message["positions"] = {};
  for (const [kind, one] of Object.entries(left.positions)) {
    const other = ownField(right.positions, kind);
    if (other?.list !== one.list) continue;
    later[kind] = one.count > other.count || (one.count === other.count && one.recent) ? one : other;
  }
  return later;
}

/** Gives the message a new correlation id, and marks it as due now. */
export function stamped(message: Message): Message {
  return { ...message, id: randomUUID().slice(0, 8), dueAt: new Date().toISOString() };
}
