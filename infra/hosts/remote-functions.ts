// Calls the functions of `sluice serve` over the network.
import { type Deliver, deliverThrough } from "../../shared/queues/batch.ts";
import { recordReconcile } from "../../shared/runtime/metrics.ts";
import type { HostOptions } from "./host.ts";

/** Longer than a reconcile's deadline, so a call to the functions that takes this long has been lost. */
const FUNCTIONS_TIMEOUT_MS = 40_000;

/** The reconciles are counted here too, since an instance that scales to zero cannot be scraped. */
export function deliverTo(url: URL, { settings, metrics }: HostOptions): Deliver {
  const { SLUICE_CLUSTER, SLUICE_CLUSTER_TOKEN, SLUICE_TOKEN } = settings;
  const deliver = deliverThrough(
    (path, init) => postTo(url, path, init),
    SLUICE_CLUSTER_TOKEN ?? SLUICE_TOKEN,
    SLUICE_CLUSTER,
  );
  return async (batch, signal) => {
    const receipts = await deliver(batch, signal);
    for (const receipt of receipts) recordReconcile(metrics, receipt);
    return receipts;
  };
}

/** The whole reply is read here, so that the timeout also covers one that stalls midway. */
async function postTo(base: URL, path: string, init: RequestInit): Promise<Response> {
  const call = new AbortController();
  const timer = setTimeout(() => call.abort(new Error(`no answer from ${base.origin}`)), FUNCTIONS_TIMEOUT_MS);
  init.signal?.addEventListener("abort", () => call.abort());
  const url = base.href.replace(/\/$/, "") + path;
  try {
    const response = await fetch(url, { ...init, signal: call.signal });
    return new Response(await response.text(), { status: response.status });
  } finally {
    clearTimeout(timer);
  }
}
