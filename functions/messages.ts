// The messages of a batch: which can run, and which name the same key.
import { type Parsed, parseJsonAs } from "../shared/api/parse.ts";
import { keyProblem, type Reconciler } from "../shared/engine/reconciler.ts";
import { groupOfMessage, type Message, mergeMessages, messageSchema } from "../shared/queues/message.ts";
import { groupBy } from "../shared/util/collections.ts";

/** A well-formed message, with its id in the batch. */
export type BatchItem = { id: string; message: Message };

/** The messages of a batch that name one key. One reconcile answers them all. */
export interface KeyWork {
  items: BatchItem[];
  /** All of them merged into the one with the fewest attempts, so that a new change resets the backoff. */
  merged: BatchItem;
}

export function groupByKey(all: BatchItem[]): KeyWork[] {
  return [...groupBy(all, ({ message }) => groupOfMessage(message)).values()].map((items) => {
    const kept = items.reduce((least, other) => (other.message.attempt < least.message.attempt ? other : least));
    const message = items.map((item) => item.message).reduce(mergeMessages, kept.message);
    return { items, merged: { id: kept.id, message } };
  });
}

/** A message that these functions can run, or the reason that they cannot. */
export function readMessage(body: string, reconcilers: Reconciler[]): Parsed<Message, string> {
  const parsed = parseJsonAs(messageSchema, body);
  const problem = parsed.value && reconcilerFor(parsed.value, reconcilers).problem;
  return problem ? { problem } : parsed;
}

export function reconcilerFor(message: Message, reconcilers: Reconciler[]): Parsed<Reconciler, string> {
  const reconciler = reconcilers.find(({ name }) => name === message.function);
  if (!reconciler) return { problem: `function: there is none named ${JSON.stringify(message.function)}` };
  const badKey = keyProblem(reconciler, message.key);
  return badKey ? { problem: `key: ${badKey}` } : { value: reconciler };
}
