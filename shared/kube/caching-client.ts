import type { Kind } from "../api/kinds.ts";
import { formatRef, type KubeObject, qualifiedName, type Ref, splitQualifiedName } from "../api/object.ts";
import { indexBy, unique } from "../util/collections.ts";
import type { Cache, CachedList } from "./cache.ts";
import type { Client, Reader, Selector } from "./client.ts";
import { targetOf, type Write } from "./writes.ts";

/** With more changes than this, one list is quicker than a request for each. */
const MOST_SINGLE_READS = 32;
/** Far less than the time between one leader's last write and the next leader's first. */
const FRESH_FOR_MS = 2000;

/** The `resourceVersion` of each object of a kind by `namespace/name`, or undefined while its watch is down. */
type Versions = ReadonlyMap<string, { version: string | undefined }> | "unserved" | undefined;
export type WatchedVersions = (kind: Kind, name?: string) => Versions | Promise<Versions>;

/**
 * Keeps the last answer to each cluster-wide list in the cache. An object that has not changed comes back as the very
 * same value, so that results which were memoised for it are used again.
 */
export class CachingClient implements Client {
  readonly watched?: Reader;
  readonly get: Client["get"] = (ref) => this.#get(ref);
  readonly serves: Client["serves"] = (kind) => this.client.serves(kind);
  readonly askPod: Client["askPod"] = (pod, port, path) => this.client.askPod(pod, port, path);

  constructor(
    private readonly client: Client,
    private readonly cache: Cache,
    private readonly versionsOf?: WatchedVersions,
    /** True if the view is that of a watcher in this process, and no other process reconciles meanwhile. */
    private readonly holdsLease = false,
  ) {
    const { get, askPod } = this;
    const serves: Reader["serves"] = (kind) => this.#servesAsWatched(kind);
    const list: Reader["list"] = (kind, selector) => this.#listAsWatched(kind, selector);
    this.watched = versionsOf && { get, serves, askPod, list };
  }

  /** The API server's watch cache stands in for the watcher. If it has not come as far, the kind is listed as usual. */
  notOlderThan(versions: Record<string, string>): Client {
    if (this.watched) return this;
    return new CachingClient(this.client, this.cache, (kind, name) =>
      this.client
        .list(kind, { name, metadataOnly: true, mayLag: true, notOlderThan: versions[kind.kind] })
        .then((objects) => (objects ? new Map(objects.map(versionEntry)) : "unserved"))
        .catch(() => undefined),
    );
  }

  async list(kind: Kind, selector?: Selector): Promise<KubeObject[] | undefined> {
    if (!isClusterWide(selector)) return this.client.list(kind, selector);
    // Taken before the request, so that its answer is dropped if the cache is cleared meanwhile.
    const lists = this.#listsOf(kind);
    const listed = await this.client.list(kind, selector);
    // Another function may have listed this kind meanwhile. Both then go on with the same values.
    const known = lists.get(selector?.name);
    const objects = listed?.map((object) => {
      const before = known?.get(qualifiedName(object.metadata));
      return before && isSame(before, object) ? before : object;
    });
    lists.set(selector?.name, objects && indexBy(objects, ({ metadata }) => qualifiedName(metadata)));
    return objects;
  }

  write(write: Write): Promise<KubeObject | undefined> {
    const target = targetOf(write);
    const answer = this.#writeThrough(write);
    const isListedByName = this.#listsOf(target).get(target.metadata.name)?.has(qualifiedName(target.metadata));
    if (isListedByName) this.cache.lastWrites.set(formatRef(target), { answer, sentAt: performance.now() });
    return answer;
  }

  /**
   * `limitador` is woken by the write of `rate-limits`, whose answer is as good as a read for a moment: under the Lease,
   * nobody else can have acted on a newer version. It is used once, since a later read may have seen a newer one.
   */
  async #get(ref: Ref): Promise<KubeObject | undefined> {
    const { lastWrites } = this.cache;
    const last = this.holdsLease ? lastWrites.get(formatRef(ref)) : undefined;
    if (!last) return this.client.get(ref).finally(() => lastWrites.delete(formatRef(ref)));
    lastWrites.delete(formatRef(ref));
    const written = await last.answer.catch(() => undefined);
    const versions = await this.versionsOf?.(ref);
    const seen = versions !== "unserved" && versions?.get(qualifiedName(ref.metadata))?.version;
    const isFresh = seen === written?.metadata.resourceVersion && performance.now() - last.sentAt < FRESH_FOR_MS;
    return written && isFresh ? written : this.#get(ref);
  }

  /** A CRD that comes or goes causes a resync, which does not use the cached lists. */
  async #servesAsWatched(kind: Kind): Promise<boolean> {
    const lists = this.#listsOf(kind);
    return lists.has(undefined) ? lists.get(undefined) !== undefined : this.client.serves(kind);
  }

  async #writeThrough(write: Write): Promise<KubeObject | undefined> {
    const target = targetOf(write);
    try {
      const stored = await this.client.write(write);
      const name = qualifiedName(target.metadata);
      for (const list of this.#listsOf(target).values()) if (stored && list?.has(name)) list.set(name, stored);
      return stored;
    } catch (error) {
      // The write may have failed because the cached object is out of date, and the watch may not know that yet.
      this.cache.lists.delete(target.kind);
      throw error;
    }
  }

  /** The watch only says which objects to read again. They come from the API server, so none is an older version. */
  async #listAsWatched(kind: Kind, selector?: Selector): ReturnType<Reader["list"]> {
    const lists = this.#listsOf(kind);
    const isCached = isClusterWide(selector) && lists.has(selector?.name);
    const watched = isCached && (await this.versionsOf?.(kind, selector?.name));
    if (!watched) return this.list(kind, selector);
    const list = lists.get(selector?.name);
    if (!list || watched === "unserved") return !list && watched === "unserved" ? undefined : this.list(kind, selector);

    const changes = unique([...watched.keys(), ...list.keys()])
      .filter((id) => watched.get(id)?.version !== list.get(id)?.metadata.resourceVersion)
      .map((id) => ({ id, only: splitQualifiedName(id), version: watched.get(id)?.version }))
      .filter(({ only }) => only.name === (selector?.name ?? only.name));
    if (changes.length > MOST_SINGLE_READS) return this.list(kind, selector);
    // Each is read by a list that is narrowed to its name, since the function may be permitted to list but not to get.
    const fetched = await Promise.all(
      changes.map(async ({ id, only, version }) => {
        // A change can be seen before the write that made it is answered, and that answer saves reading the object.
        await this.cache.lastWrites.get(formatRef({ ...kind, metadata: only }))?.answer.catch(() => {});
        const known = list.get(id);
        return known && known.metadata.resourceVersion === version ? [known] : this.client.list(kind, only);
      }),
    );

    for (const [index, { id, version }] of changes.entries()) {
      const [object] = fetched[index] ?? [];
      if (isSame(list.get(id), object)) continue;
      // The watch is behind on this object, so it may be behind on others that this one depends on. List them all.
      if (object?.metadata.resourceVersion !== version) return this.list(kind, selector);
      if (object) list.set(id, object);
      else list.delete(id);
    }
    return [...list.values()];
  }

  #listsOf({ kind }: Kind): Map<string | undefined, CachedList> {
    const lists = this.cache.lists.get(kind) ?? new Map();
    this.cache.lists.set(kind, lists);
    return lists;
  }
}

function isClusterWide({ namespace, labels, fields, firstOnly, metadataOnly }: Selector = {}): boolean {
  return !namespace && !labels && !fields && !firstOnly && !metadataOnly;
}

function isSame(left: KubeObject | undefined, right: KubeObject | undefined): boolean {
  const [one, other] = [left?.metadata, right?.metadata];
  return one?.uid === other?.uid && one?.resourceVersion === other?.resourceVersion;
}

function versionEntry({ metadata }: KubeObject): [string, { version: string | undefined }] {
  return [qualifiedName(metadata), { version: metadata.resourceVersion }];
}
