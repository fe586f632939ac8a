import * as z from "zod";
import { allKeys, keyProblem, type Reconciler } from "../../shared/engine/reconciler.ts";
import type { Cache } from "../../shared/kube/cache.ts";
import type { Client } from "../../shared/kube/client.ts";
import type { Receipt } from "../../shared/queues/batch.ts";
import { keySchema, newMessage, stamped } from "../../shared/queues/message.ts";
import type { Queue } from "../../shared/queues/queue.ts";

type ResyncRequest = { function?: string; key?: string; wait?: boolean };
type Host = { reconcilers: Reconciler[]; client: Client; cache: Cache; queue: Queue };

/** A queued key. It has an outcome if the caller asked to wait and the queue supports that. */
type Queued = { function: string; key: string } & Partial<Pick<Receipt, "outcome" | "error">>;

/** The schema is strict, because a misspelt field would otherwise resync everything. */
export function resyncRequest(reconcilers: Reconciler[]): z.ZodType<ResyncRequest> {
  return z
    .strictObject({ function: z.enum(reconcilers.map(({ name }) => name)), key: keySchema, wait: z.boolean() })
    .partial()
    .superRefine((request, context) => {
      if (request.key === undefined) return;
      const named = reconcilers.find(({ name }) => name === request.function);
      const problem = named ? keyProblem(named, request.key) : "needs a function";
      if (problem) context.addIssue({ code: "custom", path: ["key"], message: problem });
    });
}

/** Queues every key, those of one function, or one key, and returns what it queued. */
export async function resync(request: ResyncRequest, host: Host): Promise<Queued[]> {
  const { queue } = host;
  const send = async (name: string, key: string): Promise<Queued> => {
    const message = stamped(newMessage(name, key, "manual resync"));
    if (!request.wait || !queue.sendAndWait) return queue.send(message).then(() => ({ function: name, key }));
    const { outcome, error } = await queue.sendAndWait(message);
    return { function: name, key, outcome, error };
  };
  const chosen = host.reconcilers.filter(({ name }) => name === (request.function ?? name));
  const targets = chosen.map(async (reconciler) => {
    const keys = request.key ? [request.key] : await allKeys(reconciler, host.client);
    return keys.map((key) => [reconciler.name, key] as const);
  });
  const all = (await Promise.all(targets)).flat();
  // A manual resync must not depend on anything that this process remembers.
  host.cache.clear();
  return Promise.all(all.map((target) => send(...target)));
}
