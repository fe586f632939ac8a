// Throttles a cluster of a fleet that has used more than its share of a host's time.
import type { TimeShare } from "../shared/fleet/time-share.ts";
import type { Receipt } from "../shared/queues/batch.ts";
import { poolOf } from "../shared/queues/queue.ts";
import type { Log } from "../shared/runtime/log.ts";
import type { KeyWork } from "./messages.ts";
import { atTurn, isNewChange, postponed } from "./requeue.ts";

/** Runs the cluster's keys. While it is over its share, its new changes, retries and timers wait for its next turn. New protection never does. */
export async function throttled(
  cluster: string,
  keys: KeyWork[],
  { share, log }: { share: TimeShare; log: Log },
  run: (keys: KeyWork[]) => Promise<Receipt[]>,
): Promise<Receipt[]> {
  if (keys.some(({ merged }) => merged.message.isUrgent)) share.excuse(cluster);
  const isOver = share.isExceededBy(cluster) && keys.every(usesHostTime);
  const waiting = keys.filter(({ items }) => isOver && items.every(({ message }) => isNewChange(message)));
  const began = Date.now();
  const receipts = await run(keys.filter((work) => !waiting.includes(work)));
  if (keys.some(usesHostTime)) share.spend(cluster, Date.now() - began, waiting.length);
  if (!isOver) return receipts;
  return [
    ...waiting.flatMap((work) => postpone(work, log)),
    ...receipts.map((receipt) => ({ ...receipt, next: receipt.next && atTurn(receipt.next) })),
  ];
}

/** A metric's fetch only waits for its server, so it does not count against the share. */
function usesHostTime({ merged }: KeyWork): boolean {
  return poolOf(merged.message) === "main";
}

function postpone({ items, merged }: KeyWork, log: Log): Receipt[] {
  const { id, cluster, function: name, key } = merged.message;
  const next = postponed(merged.message);
  log.info({ id, cluster, function: name, key, next: next.notBefore }, "postponed");
  return items.map((item) => ({ id: item.id, outcome: "interrupted", next: item.id === merged.id ? next : undefined }));
}
