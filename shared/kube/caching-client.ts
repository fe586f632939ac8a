import type { Kind } from "../api/kinds.ts";
import { type KubeObject, qualifiedName, splitQualifiedName } from "../api/object.ts";
import { indexBy, unique } from "../util/collections.ts";
import type { Cache, CachedList } from "./cache.ts";
import type { Client, Reader, Selector } from "./client.ts";
import { targetOf, type Write } from "./writes.ts";

/** With more changes than this, one list is quicker than a request for each. */
const MOST_SINGLE_READS = 32;

/** The `resourceVersion` of each object of a kind by `namespace/name`, or undefined while its watch is down. */
type Versions = ReadonlyMap<string, { version: string | undefined }> | "unserved" | undefined;
export type WatchedVersions = (kind: Kind, name?: string) => Versions | Promise<Versions>;

/**
 * Keeps the last answer to each cluster-wide list in the cache. An object that has not changed comes back as the very
 * same value, so that results which were memoised for it are used again.
 */
export class CachingClient implements Client {
  readonly watched?: Reader;
  readonly get: Client["get"] = (ref) => this.client.get(ref);
  readonly serves: Client["serves"] = (kind) => this.client.serves(kind);
  readonly askPod: Client["askPod"] = (pod, port, path) => this.client.askPod(pod, port, path);

  constructor(
    private readonly client: Client,
    private readonly cache: Cache,
    versionsOf?: WatchedVersions,
  ) {
    const { get, serves, askPod } = this;
    const list: Reader["list"] = (kind, selector) => this.#listAsWatched(kind, selector, versionsOf);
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

  async write(write: Write): Promise<KubeObject | undefined> {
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
  async #listAsWatched(kind: Kind, selector?: Selector, versionsOf?: WatchedVersions): ReturnType<Reader["list"]> {
    const lists = this.#listsOf(kind);
    const isCached = isClusterWide(selector) && lists.has(selector?.name);
    const watched = isCached && (await versionsOf?.(kind, selector?.name));
    if (!watched) return this.list(kind, selector);
    const list = lists.get(selector?.name);
    if (!list || watched === "unserved") return !list && watched === "unserved" ? undefined : this.list(kind, selector);

    const changes = unique([...watched.keys(), ...list.keys()])
      .filter((id) => watched.get(id)?.version !== list.get(id)?.metadata.resourceVersion)
      .map((id) => ({ id, only: splitQualifiedName(id), version: watched.get(id)?.version }))
      .filter(({ only }) => only.name === (selector?.name ?? only.name));
    if (changes.length > MOST_SINGLE_READS) return this.list(kind, selector);
    // Each is read by a list that is narrowed to its name, since the function may be permitted to list but not to get.
    const fetched = await Promise.all(changes.map(({ only }) => this.client.list(kind, only)));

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
