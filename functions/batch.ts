// `POST /batch`: sorts the messages by cluster and key, and reconciles each key once.

import pMap from "p-map";
import { parseJsonAs } from "../shared/api/parse.ts";
import { type Cluster, type Clusters, inCluster } from "../shared/fleet/clusters.ts";
import type { TimeShare } from "../shared/fleet/time-share.ts";
import { type Batch, DEADLINE_MS, type Receipt } from "../shared/queues/batch.ts";
import { messageSchema, signed } from "../shared/queues/message.ts";
import { groupBy } from "../shared/util/collections.ts";
import { sameSecret } from "../shared/util/hash.ts";
import { type BatchItem, groupByKey, type KeyWork } from "./messages.ts";
import { type Observers, rejection } from "./receipts.ts";
import { type BatchRun, failWithoutCluster, reconcileKey } from "./reconcile-key.ts";
import { throttled } from "./throttle.ts";

/** In a fleet, how many keys of one cluster a batch runs at once. */
const KEYS_PER_CLUSTER = 4;

export interface BatchHost extends Clusters {
  /** For a host that takes one batch at a time. Where batches run side by side, none waits for another. */
  share?: TimeShare;
  /** For a host whose messages come from a queue that many watchers send to. */
  checksSignatures?: boolean;
}

/** Gives a receipt for every message. Clusters run side by side. `caller` is the one cluster that a watcher may name. */
export async function runBatch(
  batch: Batch,
  host: BatchHost & Observers,
  cancelled: AbortSignal,
  caller?: string,
): Promise<Receipt[]> {
  const { log } = host;
  const run = { ...host, cancelled, deadline: batch.deadline ? Date.parse(batch.deadline) : Date.now() + DEADLINE_MS };
  const items: BatchItem[] = [];
  const rejections: Receipt[] = [];
  for (const { id, body } of batch.messages) {
    const { value, problem } = parseJsonAs(messageSchema, body);
    if (value && caller && value.cluster !== caller)
      rejections.push(rejection({ id }, `cluster: the token is only for ${caller}`, log));
    else if (value) items.push({ id, message: { ...value, cluster: value.cluster ?? host.defaultName } });
    else rejections.push(rejection({ id }, problem, log));
  }
  const runs = Array.from(
    groupBy(items, ({ message }) => message.cluster),
    ([name, own]) => runCluster(name, own, run),
  );
  return [...rejections, ...(await Promise.all(runs)).flat()];
}

async function runCluster(name: string | undefined, items: BatchItem[], run: BatchRun & BatchHost): Promise<Receipt[]> {
  const { share, checksSignatures, fleet, log } = run;
  const concurrency = fleet ? KEYS_PER_CLUSTER : Infinity;
  const runIn = async (cluster: Cluster): Promise<Receipt[]> => {
    const token = checksSignatures && cluster.token;
    const forged = items.filter(
      ({ message }) => token && !sameSecret(message.signature ?? "", signed(message, token).signature ?? ""),
    );
    const keys = groupByKey(items.filter((item) => !forged.includes(item)));
    const runKeys = async (chosen: KeyWork[]): Promise<Receipt[]> =>
      (await pMap(chosen, (work) => reconcileKey(work, cluster, run), { concurrency })).flat();
    return [
      ...forged.map((item) => rejection(item, "signature: it was not made with the cluster's token", log)),
      ...(await (share && name ? throttled(name, keys, { share, log }, runKeys) : runKeys(keys))),
    ];
  };
  return inCluster(run, name, runIn).catch(async (error) => {
    // No signature could be checked, so a forged message must not absorb a real one.
    const keys = [...groupBy(items, ({ message }) => message.signature).values()].flatMap(groupByKey);
    return (await Promise.all(keys.map((work) => failWithoutCluster(work, error, run)))).flat();
  });
}
