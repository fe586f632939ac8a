// The clusters that one host serves: that of its kubeconfig, those of a registry, or both.
import type { Reconciler, WatchedFunction } from "../engine/reconciler.ts";
import { ApiClient } from "../kube/api-client.ts";
import { Cache } from "../kube/cache.ts";
import { CachingClient } from "../kube/caching-client.ts";
import type { Client } from "../kube/client.ts";
import type { Connection } from "../kube/connection.ts";
import { unique } from "../util/collections.ts";

/** All that a reconcile gets. Clusters share none of it, so nothing that is read from one can be written to another. */
export interface Cluster<Known extends WatchedFunction = Reconciler> {
  /** `sluice watch` knows only their watches. */
  reconcilers: Known[];
  client: Client;
  cache: Cache;
  /** Only the cluster's own watcher has this. */
  token?: string;
}

export function clusterOn<Known extends WatchedFunction>(connection: Connection, reconcilers: Known[]): Cluster<Known> {
  const cache = new Cache();
  return { reconcilers, cache, client: new CachingClient(new ApiClient(connection), cache) };
}

export interface RegisteredClusters {
  /** Every function that an entry can turn on. */
  reconcilers: Reconciler[];
  names(): Promise<(string | undefined)[]>;
  use<Value>(name: string | undefined, work: (cluster: Cluster) => Promise<Value>): Promise<Value>;
}

export interface Clusters<Known extends WatchedFunction = Reconciler> {
  own?: Cluster<Known>;
  /** `SLUICE_CLUSTER`: the name of the cluster that is meant by a message without one. */
  defaultName?: string;
  fleet?: RegisteredClusters;
}

export class UnknownCluster extends Error {
  constructor(name: string | undefined, reason: string) {
    super(
      `cluster: ${name === undefined ? "none is named. Set SLUICE_CLUSTER on the watcher" : `${reason} "${name}"`}`,
    );
  }
}

export async function inCluster<Known extends WatchedFunction, Value>(
  { own, defaultName, fleet }: Clusters<Known>,
  name: string | undefined,
  work: (cluster: Cluster<Known | Reconciler>) => Promise<Value>,
): Promise<Value> {
  if (own && name === defaultName) return work(own);
  if (fleet) return fleet.use(name, work);
  throw new UnknownCluster(name, "these functions have no registry, and do not serve");
}

export async function clusterNames({
  own,
  defaultName,
  fleet,
}: Clusters<WatchedFunction>): Promise<(string | undefined)[]> {
  return unique([...(own ? [defaultName] : []), ...((await fleet?.names()) ?? [])]);
}
