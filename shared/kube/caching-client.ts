import type { Kind } from "../api/kinds.ts";
import { type KubeObject, nameOf, splitQualifiedName } from "../api/object.ts";
import { indexBy, unique } from "../util/collections.ts";
import type { Cache, CachedList } from "./cache.ts";
import type { Client, KindVersions, Reader, Selector } from "./client.ts";
import { targetOf, type Write } from "./writes.ts";

/** With more changes than this, one list is quicker than a request for each. */
const MOST_SINGLE_READS = 32;

/**
 * Keeps the last answer to each cluster-wide list in the cache. An object that has not changed comes back as the very
 * same value, so that results which were memoised for it are used again.
 */
export class CachingClient implements Client {
  readonly get: Client["get"] = (ref) => this.client.get(ref);
  readonly serves: Client["serves"] = (kind) => this.client.serves(kind);
  readonly askPod: Client["askPod"] = (pod, port, path) => this.client.askPod(pod, port, path);

  constructor(
    private readonly client: Client,
    private readonly cache: Cache,
  ) {}

  async list(kind: Kind, selector?: Selector): Promise<KubeObject[] | undefined> {
    if (!isClusterWide(selector)) return this.client.list(kind, selector);
    // Taken before the request, so that its answer is dropped if the cache is cleared meanwhile.
    const lists = this.#listsOf(kind);
    const listed = await this.client.list(kind, selector);
    // Another function may have listed this kind meanwhile. Both then go on with the same values.
    const known = lists.get(selector?.name);
    const objects = listed?.map((object) => {
      const before = known?.get(nameOf(object));
      return before && isSame(before, object) ? before : object;
    });
    lists.set(selector?.name, objects && byName(objects));
    return objects;
  }

  async write(write: Write): Promise<KubeObject | undefined> {
    const target = targetOf(write);
    try {
      const stored = await this.client.write(write);
      const name = nameOf(target);
      for (const list of this.#listsOf(target).values()) {
        if (!stored || !list?.has(name)) continue;
        list.set(name, stored);
        // A late answer may have replaced a newer object.
        this.cache.reachedVersions.delete(list);
      }
      return stored;
    } catch (error) {
      // The write may have failed because the cached object is out of date, and the watch cache may not know that yet.
      this.cache.lists.delete(target.kind);
      throw error;
    }
  }

  watchedView(versions: KindVersions, isChange: boolean): Reader {
    const { get, serves, askPod } = this;
    const list: Reader["list"] = async (kind, selector) => {
      const lists = this.#listsOf(kind);
      if (!isClusterWide(selector) || !lists.has(selector?.name)) return this.list(kind, selector);
      const cached = lists.get(selector?.name);
      const version = versions[kind.kind];
      const hasReached = cached && version && this.cache.reachedVersions.get(cached) === version;
      if (isChange && hasReached) return [...cached.values()];
      const refreshed = await this.#refresh(kind, selector?.name, version);
      return refreshed ? refreshed.objects : this.list(kind, selector);
    };
    return { get, serves, askPod, list };
  }

  /**
   * Brings a cached list up to date with the watch cache, or returns undefined if the kind must be listed in full.
   * The watch cache only says which objects to read again. Those reads are consistent, so no object goes back in time.
   */
  async #refresh(
    kind: Kind,
    name: string | undefined,
    notOlderThan: string | undefined,
  ): Promise<{ objects: KubeObject[] | undefined } | undefined> {
    const lists = this.#listsOf(kind);
    // This fails if the watch cache does not reach the version in time.
    const watched = await this.client
      .list(kind, { name, metadataOnly: true, mayLag: true, notOlderThan })
      .then((objects) => objects && byName(objects))
      .catch(() => "failed" as const);
    const cached = lists.get(name);
    if (!watched && !cached) return { objects: undefined };
    if (watched === "failed" || !watched || !cached) return undefined;

    const changed = unique([...watched.keys(), ...cached.keys()]).filter(
      (id) => !isSame(watched.get(id), cached.get(id)),
    );
    if (changed.length > MOST_SINGLE_READS) return undefined;
    // Each is read by a list that is narrowed to its name, since the function may be permitted to list but not to get.
    const fetched = await Promise.all(changed.map((id) => this.client.list(kind, splitQualifiedName(id))));
    this.cache.reachedVersions.delete(cached);
    for (const [index, id] of changed.entries()) {
      const [object] = fetched[index] ?? [];
      if (isSame(cached.get(id), object)) continue;
      // The watch cache is behind on this object, so it may be behind on others that this one depends on.
      if (!isSame(watched.get(id), object)) return undefined;
      if (object) cached.set(id, object);
      else cached.delete(id);
    }
    if (notOlderThan) this.cache.reachedVersions.set(cached, notOlderThan);
    return { objects: [...cached.values()] };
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
  const one = left?.metadata;
  const other = right?.metadata;
  return one?.uid === other?.uid && one?.resourceVersion === other?.resourceVersion;
}

function byName(objects: KubeObject[]): Map<string, KubeObject> {
  return indexBy(objects, nameOf);
}
