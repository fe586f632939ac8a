// The clusters of a registry. Each has its own connection, functions and cache, which are made when it is first named.
import { isNamespaceName } from "../api/names.ts";
import { eksKubeconfig } from "../aws/eks.ts";
import type { Reconciler } from "../engine/reconciler.ts";
import { KubectlConfig, renewedOnUse } from "../kube/kubeconfig.ts";
import type { Log } from "../runtime/log.ts";
import { type Environment, readSettings, type Settings } from "../runtime/settings.ts";
import { unique } from "../util/collections.ts";
import { messageOf } from "../util/errors.ts";
import { type Cluster, clusterOn, type RegisteredClusters, UnknownCluster } from "./clusters.ts";
import { type Entry, parseEntry } from "./entry.ts";
import { GuardedConnection } from "./guarded-connection.ts";
import type { Registry } from "./registry.ts";

const REREAD_MS = 60_000;
const FORGET_MS = 3_600_000;
/** Lambda allows 1,024 open files, and each cluster keeps up to 32 idle sockets. */
const MOST_CONNECTED = 16;
const UNNAMED = "the stack's own cluster";

/** Undefined for the cluster whose messages name none. */
type Name = string | undefined;

/** A cluster as one version of its entry describes it. An edit makes a new one, so a reconcile never changes server. */
interface Member extends Cluster {
  text: string;
  connection: GuardedConnection;
  readAt: number;
  usedAt: number;
  users: number;
  cachedBytes: number;
}

interface FleetOptions {
  registry: Registry;
  environment: Environment;
  reconcilersFor(settings: Settings): Reconciler[];
  log: Log;
}

export class Fleet implements RegisteredClusters {
  readonly reconcilers: Reconciler[];
  readonly #cacheBytes: number;
  /** The one that was used last comes last. */
  readonly #members = new Map<Name, Member>();
  readonly #reading = new Map<Name, Promise<Member>>();

  constructor(private readonly options: FleetOptions) {
    const settings = readSettings({ ...options.environment, SLUICE_FUNCTIONS: undefined });
    this.reconcilers = options.reconcilersFor(settings);
    this.#cacheBytes = settings.SLUICE_CACHE_MIB * 2 ** 20;
  }

  async names(): Promise<Name[]> {
    const names = await this.options.registry.names();
    return unique(names.filter((name) => name === undefined || isNamespaceName(name))).sort();
  }

  async use<Value>(name: Name, work: (cluster: Cluster) => Promise<Value>): Promise<Value> {
    const member = await this.#memberNamed(name);
    member.users++;
    member.usedAt = Date.now();
    if (this.#members.get(name) === member && this.#members.delete(name)) this.#members.set(name, member);
    try {
      return await work(member);
    } finally {
      member.users--;
      member.cachedBytes = member.cache.listedBytes();
      if (this.#members.get(name) !== member) this.#retire(member);
      this.#trim();
    }
  }

  async #memberNamed(name: Name): Promise<Member> {
    const known = this.#members.get(name);
    // A token that is refused may have been rotated.
    if (known && Date.now() - known.readAt < REREAD_MS && !known.connection.isRefused) return known;
    const reading = this.#reading.get(name) ?? this.#read(name, known).finally(() => this.#reading.delete(name));
    this.#reading.set(name, reading);
    return reading;
  }

  async #read(name: Name, known: Member | undefined): Promise<Member> {
    const text = await this.options.registry.read(name).catch((cause) => {
      const error = `cannot read the registry entry of ${name ?? UNNAMED}: ${messageOf(cause)}`;
      if (!known) throw new Error(error, { cause });
      this.options.log.warn({ cluster: name, error }, "keeping the last registry entry");
      return known.text;
    });
    if (known && known.text === text) return Object.assign(known, { readAt: Date.now() });
    this.#members.delete(name);
    if (known) this.#retire(known);
    if (text === undefined) throw new UnknownCluster(name, "the registry has no entry");
    try {
      const member = this.#connect(name, text);
      this.#members.set(name, member);
      return member;
    } catch (error) {
      throw new Error(`the registry entry of ${name ?? UNNAMED} is invalid: ${messageOf(error)}`);
    }
  }

  #connect(name: Name, text: string): Member {
    const { environment, reconcilersFor, log } = this.options;
    const { access, token, settings } = parseEntry(text, environment);
    if (name && !token)
      log.warn({ cluster: name }, "the registry entry has no token, so other watchers can speak for this cluster");
    const kubeconfig = renewedOnUse(loaderOf(access), ({ server }) =>
      log.info({ cluster: name, server }, "cluster chosen"),
    );
    const connection = new GuardedConnection(kubeconfig);
    const use = { readAt: Date.now(), usedAt: Date.now(), users: 0, cachedBytes: 0 };
    return { text, token, connection, ...clusterOn(connection, reconcilersFor(settings)), ...use };
  }

  #retire(member: Member): void {
    if (member.users === 0) member.connection.close();
  }

  /** The clusters that were used last keep their sockets and caches. No cluster gets more than half of the cache, unless it is alone. */
  #trim(): void {
    if (this.#members.size === 1) return;
    let room = this.#cacheBytes;
    const emptied: { cluster: Name; bytes: number }[] = [];
    for (const [rank, [name, member]] of [...this.#members].reverse().entries()) {
      if (rank >= MOST_CONNECTED) this.#retire(member);
      if (Date.now() - member.usedAt > FORGET_MS) {
        this.#retire(member);
        this.#members.delete(name);
      } else if (member.cachedBytes > Math.min(room, this.#cacheBytes / 2)) {
        emptied.push({ cluster: name, bytes: member.cachedBytes });
        member.cache.clear();
        member.cachedBytes = 0;
      }
      room -= member.cachedBytes;
    }
    for (const one of emptied) this.options.log.info({ ...one, fleetBytes: this.#cacheBytes - room }, "cache emptied");
  }
}

function loaderOf(access: Entry["access"]): () => Promise<KubectlConfig> {
  return async () => (access instanceof KubectlConfig ? access.withoutCachedTokens() : eksKubeconfig(access));
}
