// `POST /batch`: sorts the messages by cluster and key, and reconciles each key once.
import pMap from "p-map";
import { parseJsonAs } from "../shared/api/parse.ts";
import { type Clusters, inCluster } from "../shared/fleet/clusters.ts";
import type { TimeShare } from "../shared/fleet/time-share.ts";
import { type Batch, DEADLINE_MS, type Receipt } from "../shared/queues/batch.ts";
import { messageSchema } from "../shared/queues/message.ts";
import { groupBy } from "../shared/util/collections.ts";
import { type BatchItem, groupByKey, type KeyWork } from "./messages.ts";
import { type Observers, rejection } from "./receipts.ts";
import { type BatchRun, failWithoutCluster, reconcileKey } from "./reconcile-key.ts";
import { throttled } from "./throttle.ts";

/** In a fleet, how many keys of one cluster a batch runs at once. */
const KEYS_PER_CLUSTER = 4;

export interface BatchHost extends Clusters {
  /** For a host that takes one batch at a time. Where batches run side by side, none waits for another. */
  share?: TimeShare;
}

/** Gives a receipt for every message. Clusters run side by side. */
export async function runBatch(batch: Batch, host: BatchHost & Observers, cancelled: AbortSignal): Promise<Receipt[]> {
  const { share, log } = host;
  const run = { ...host, cancelled, deadline: batch.deadline ? Date.parse(batch.deadline) : Date.now() + DEADLINE_MS };
  const items: BatchItem[] = [];
  const rejections: Receipt[] = [];
  for (const { id, body } of batch.messages) {
    const { value, problem } = parseJsonAs(messageSchema, body);
    if (value) items.push({ id, message: { ...value, cluster: value.cluster ?? host.defaultName } });
    else rejections.push(rejection({ id }, problem, log));
  }
  const runs = [...groupBy(groupByKey(items), ({ merged }) => merged.message.cluster)].map(([name, keys]) => {
    const runHere = (chosen: KeyWork[]): Promise<Receipt[]> => runKeys(name, chosen, run);
    return share && name ? throttled(name, keys, { share, log }, runHere) : runHere(keys);
  });
  return [...rejections, ...(await Promise.all(runs)).flat()];
}

async function runKeys(name: string | undefined, keys: KeyWork[], run: BatchRun): Promise<Receipt[]> {
  const concurrency = run.fleet ? KEYS_PER_CLUSTER : Infinity;
  const receipts = await inCluster(run, name, (cluster) =>
    pMap(keys, (work) => reconcileKey(work, cluster, run), { concurrency }),
  ).catch((error) => Promise.all(keys.map((work) => failWithoutCluster(work, error, run))));
  return receipts.flat();
}
