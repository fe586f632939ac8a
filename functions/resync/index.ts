import pMap from "p-map";
import * as z from "zod";
import { allKeys, keyProblem, type WatchedFunction } from "../../shared/engine/reconciler.ts";
import { type Cluster, type Clusters, clusterNames, inCluster } from "../../shared/fleet/clusters.ts";
import type { Receipt } from "../../shared/queues/batch.ts";
import { clusterNameSchema, keySchema, newMessage, signed, stamped } from "../../shared/queues/message.ts";
import type { Queue } from "../../shared/queues/queue.ts";
import { present, unlessEmpty } from "../../shared/util/collections.ts";
import { messageOf } from "../../shared/util/errors.ts";

const CLUSTERS_AT_ONCE = 16;

export type ResyncHost = Clusters<WatchedFunction> & { queue: Queue };

export type ResyncRequest = { cluster?: string; function?: string; key?: string; wait?: boolean };

/** A queued key. It has an outcome if the caller asked to wait and the queue supports that. */
type Queued = { cluster?: string; function: string; key: string } & Partial<Pick<Receipt, "outcome" | "error">>;
type Reply = { queued: Queued[]; failed?: { cluster?: string; error: string }[] };

/** The schema is strict, because a misspelt field would otherwise resync everything. */
export function resyncRequest({ own, fleet }: ResyncHost): z.ZodType<ResyncRequest> {
  const reconcilers = (fleet ?? own)?.reconcilers ?? [];
  const functionName = z.enum(reconcilers.map(({ name }) => name));
  return z
    .strictObject({ cluster: clusterNameSchema, function: functionName, key: keySchema, wait: z.boolean() })
    .partial()
    .superRefine((request, context) => {
      if (request.key === undefined) return;
      const named = reconcilers.find(({ name }) => name === request.function);
      const problem = named ? keyProblem(named, request.key) : "needs a function";
      if (problem) context.addIssue({ code: "custom", path: ["key"], message: problem });
    });
}

/** Resyncs the cluster that the request names, or all of them. Among many, one that fails stops no other. */
export async function resync(request: ResyncRequest, { queue, ...clusters }: ResyncHost): Promise<Reply> {
  const resyncOne = (name: string | undefined): Promise<Queued[]> =>
    inCluster(clusters, name, (cluster) => queueKeys({ ...request, cluster: name }, cluster, queue));
  if (request.cluster) return { queued: await resyncOne(request.cluster) };
  const names = await clusterNames(clusters);
  if (names.length === 1 && names[0] === clusters.defaultName) return { queued: await resyncOne(names[0]) };

  const attempt = (cluster: string | undefined) =>
    resyncOne(cluster).then(
      (queued) => ({ queued, failure: undefined }),
      (error) => ({ queued: [], failure: { cluster, error: messageOf(error) } }),
    );
  const results = await pMap(names, attempt, { concurrency: CLUSTERS_AT_ONCE });
  const failed = unlessEmpty(present(results.map(({ failure }) => failure)));
  return { queued: results.flatMap(({ queued }) => queued), failed };
}

/** Queues every key, those of one function, or one key, and returns what it queued. */
async function queueKeys(
  request: ResyncRequest,
  { reconcilers, client, cache, token }: Cluster<WatchedFunction>,
  queue: Queue,
): Promise<Queued[]> {
  const send = async (name: string, key: string): Promise<Queued> => {
    const queued = { cluster: request.cluster, function: name, key };
    const message = stamped(signed(newMessage(name, key, "manual resync", request.cluster), token));
    if (!request.wait || !queue.sendAndWait) return queue.send(message).then(() => queued);
    const { outcome, error } = await queue.sendAndWait(message);
    return { ...queued, outcome, error };
  };
  const chosen = reconcilers.filter(({ name }) => name === (request.function ?? name));
  const targets = chosen.map(async (reconciler) => {
    const keys = request.key ? [request.key] : await allKeys(reconciler, client);
    return keys.map((key) => [reconciler.name, key] as const);
  });
  const all = (await Promise.all(targets)).flat();
  // A manual resync must not depend on anything that this process remembers.
  cache.clear();
  return Promise.all(all.map((target) => send(...target)));
}
