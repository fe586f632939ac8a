import * as z from "zod";
import { allKeys, keyProblem, type Reconciler } from "../../shared/engine/reconciler.ts";
import { keySchema, newMessage, type Queue } from "../../shared/queues/queue.ts";
import type { Reader } from "../../shared/stores/store.ts";

interface ResyncRequest {
  function?: string;
  key?: string;
}

/** Strict, so that a misspelt field is not taken to mean everything. */
export function resyncRequest(reconcilers: Reconciler[]): z.ZodType<ResyncRequest> {
  return z
    .strictObject({ function: z.enum(reconcilers.map(({ name }) => name)), key: keySchema })
    .partial()
    .superRefine((request, context) => {
      if (request.key === undefined) return;
      const named = reconcilers.find(({ name }) => name === request.function);
      const problem = named ? keyProblem(named, request.key) : "needs a function";
      if (problem) context.addIssue({ code: "custom", path: ["key"], message: problem });
    });
}

/** Queues everything, one function or one key, and says what it queued. */
export async function resync(
  request: ResyncRequest,
  host: { reconcilers: Reconciler[]; store: Reader; queue: Queue },
): Promise<Required<ResyncRequest>[]> {
  const queued: Required<ResyncRequest>[] = [];
  for (const reconciler of host.reconcilers.filter(({ name }) => name === (request.function ?? name))) {
    const keys = request.key ? [request.key] : await allKeys(reconciler, host.store);
    await Promise.all(keys.map((key) => host.queue.send(newMessage(reconciler.name, key, "manual resync"))));
    queued.push(...keys.map((key) => ({ function: reconciler.name, key })));
  }
  return queued;
}
