import type { Kind } from "../api/kinds.ts";
import { type KubeObject, nameOf, splitQualifiedName } from "../api/object.ts";
import { indexBy } from "../util/collections.ts";
import type { Cache, CachedList } from "./cache.ts";
import type { Client, Reader, Seen, Selector, WatchPosition } from "./client.ts";
import { targetOf, type Write } from "./writes.ts";

/** With more changes than this, one list is quicker than a request for each. */
const MOST_SINGLE_READS = 32;

/** The `resourceVersion` of objects by `namespace/name`, and undefined for one that is gone. */
type Versions = Map<string, string | undefined>;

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

  /** `position` is one that the watcher had come to before this call. */
  async list(kind: Kind, selector?: Selector, position?: WatchPosition): Promise<KubeObject[] | undefined> {
    if (!isClusterWide(selector)) return this.client.list(kind, selector);
    // Taken before the request, so that its answer is dropped if the cache is cleared meanwhile.
    const lists = this.#listsOf(kind);
    const reached = position ?? lists.get(selector?.name)?.reached;
    const listed = await this.client.list(kind, selector);
    // Another function may have listed this kind meanwhile. Both then go on with the same values.
    const known = lists.get(selector?.name)?.objects;
    const objects = listed?.map((object) => {
      const before = known?.get(nameOf(object));
      return before && isSame(before, object) ? before : object;
    });
    lists.set(selector?.name, { objects: objects && indexBy(objects, nameOf), reached });
    return objects;
  }

  async write(write: Write): Promise<KubeObject | undefined> {
    const target = targetOf(write);
    try {
      const stored = await this.client.write(write);
      const name = nameOf(target);
      for (const { objects } of this.#listsOf(target).values()) {
        // A late answer must not replace a newer object.
        if (stored && Number(versionOf(stored)) > Number(versionOf(objects?.get(name)))) objects?.set(name, stored);
      }
      return stored;
    } catch (error) {
      // The write may have failed because the cached object is out of date, and the watch cache may not know that yet.
      this.cache.lists.delete(target.kind);
      throw error;
    }
  }

  watchedView(seen: Seen): Reader {
    const { get, askPod } = this;
    const serves: Reader["serves"] = async (kind) => {
      const { objects, reached } = this.#listsOf(kind).get(undefined) ?? {};
      // A CRD that comes or goes makes the watcher list again.
      return reached && reached.list === seen.positions?.[kind.kind]?.list ? objects !== undefined : this.serves(kind);
    };
    const list: Reader["list"] = async (kind, selector) => {
      const cached = isClusterWide(selector) && this.#listsOf(kind).get(selector?.name);
      const isFresh = cached && (await this.#refresh(cached, kind, selector?.name, seen));
      if (!isFresh) return this.list(kind, selector, seen.positions?.[kind.kind]);
      return cached.objects && [...cached.objects.values()];
    };
    return { get, serves, askPod, list };
  }

  /**
   * Brings a cached list up to date with the watch, or returns false if the kind must be listed in full.
   * The watch only says which objects to read again. Those reads are consistent, so no object goes back in time.
   */
  async #refresh(cached: CachedList, kind: Kind, name: string | undefined, seen: Seen): Promise<boolean> {
    const position = seen.positions?.[kind.kind];
    const { objects, reached } = cached;
    const watched = changesSince(reached, position, name) ?? (await this.#listVersions(cached, kind, name, seen));
    if (!watched) return false;
    const changed = [...watched].filter(([id, version]) => versionOf(objects?.get(id)) !== version);
    if (changed.length > (objects ? MOST_SINGLE_READS : 0)) return false;
    // Each is read by a list that is narrowed to its name, since the function may be permitted to list but not to get.
    const fetched = await Promise.all(changed.map(([id]) => this.client.list(kind, splitQualifiedName(id))));
    cached.reached = undefined;
    for (const [index, [id, version]] of changed.entries()) {
      const [object] = fetched[index] ?? [];
      if (isSame(objects?.get(id), object)) continue;
      // The watch is behind on this object, so it may be behind on others that this one depends on.
      if (versionOf(object) !== version) return false;
      if (object) objects?.set(id, object);
      else objects?.delete(id);
    }
    cached.reached = position ?? reached;
    return true;
  }

  /** Undefined if the watch cache does not reach the version in time, or if the kind's CRD has come or gone. */
  async #listVersions(
    { objects }: CachedList,
    kind: Kind,
    name: string | undefined,
    { versions, positions }: Seen,
  ): Promise<Versions | undefined> {
    // Before its first change, a watch has no version that would hold the watch cache to its position.
    const mayLag = positions?.[kind.kind]?.count !== 0;
    const selector = { name, metadataOnly: true, mayLag, notOlderThan: versions[kind.kind] };
    const listed = await this.client.list(kind, selector).catch(() => "failed" as const);
    if (listed === "failed" || !listed !== !objects) return undefined;
    const found: Versions = new Map(listed?.map((object) => [nameOf(object), versionOf(object)]));
    for (const id of objects?.keys() ?? []) found.set(id, found.get(id));
    return found;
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

function versionOf(object: KubeObject | undefined): string | undefined {
  return object?.metadata.resourceVersion;
}

/** Undefined unless the position names all of them. `only` leaves out the objects that have another name. */
function changesSince(
  reached: WatchPosition | undefined,
  position: WatchPosition | undefined,
  only: string | undefined,
): Versions | undefined {
  if (!reached || reached.list !== position?.list) return undefined;
  const { count, recent = [] } = position;
  const start = recent.length - (count - reached.count);
  if (start < 0) return undefined;
  const changes = recent.slice(start).filter(({ name }) => !only || splitQualifiedName(name).name === only);
  return new Map(changes.map(({ name, version }) => [name, version]));
}
