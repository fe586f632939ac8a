// Whether a Sluice is running on a cluster, as far as the cluster can show.
import { setTimeout as sleep } from "node:timers/promises";
import * as z from "zod";
import { LEASE_NAME, RENEW_EVERY_MS } from "../../infra/hosts/lease.ts";
import { kinds } from "../../shared/api/kinds.ts";
import { formatRef, type KubeObject } from "../../shared/api/object.ts";
import type { Reader } from "../../shared/kube/client.ts";
import { fieldAt, stringifyJson } from "../../shared/util/json.ts";

export const CHART_LABEL = { "app.kubernetes.io/name": "sluice" };
/** A leader renews its Lease at least once in this time. */
const RENEWAL_MS = 1.5 * RENEW_EVERY_MS;

const leaseSpec = z.object({ holderIdentity: z.string().optional(), renewTime: z.string().optional() }).catch({});

/** Undefined if Sluice is running. With the in-memory queue it renews a Lease. With SQS there is only the watcher's Deployment to go by. */
export async function whyNotRunning(cluster: Reader): Promise<string | undefined> {
  const leases = (await cluster.list(kinds.Lease, { name: LEASE_NAME })) ?? [];
  const held = leases.filter((lease) => leaseSpec.parse(lease.spec).holderIdentity);
  if (held.some((lease) => Math.abs(Date.now() - Date.parse(renewalOf(lease))) < RENEWAL_MS)) return undefined;
  const deployments = (await cluster.list(kinds.Deployment, { labels: CHART_LABEL })) ?? [];
  const watchers = deployments.filter(({ spec }) => stringifyJson(spec).includes('"SLUICE_QUEUE_URL"'));
  if (watchers.some((watcher) => fieldAt(watcher, ["status", "availableReplicas"]))) return undefined;

  if (held.length > 0) {
    // This clock may differ from the holder's, so only a Lease that does not move counts as abandoned.
    await sleep(RENEWAL_MS);
    const again = await Promise.all(held.map((lease) => cluster.get(lease)));
    if (again.some((lease, index) => renewalOf(lease) !== renewalOf(held[index]))) return undefined;
  }
  const lease = leases[0];
  const watcher = watchers[0];
  if (watcher) return `Sluice is not running: ${formatRef(watcher)} has no available pod`;
  const evidence = lease
    ? `${formatRef(lease)} was last renewed at ${renewalOf(lease)}`
    : "it has no Lease, and no watcher for SQS";
  return `Sluice is not running: ${evidence}`;
}

function renewalOf(lease: KubeObject | undefined): string {
  return leaseSpec.parse(lease?.spec).renewTime?.replace(/\d{3}Z$/, "Z") ?? "";
}
