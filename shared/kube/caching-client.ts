import type { Kind } from "../api/kinds.ts";
import { type KubeObject, qualifiedName } from "../api/object.ts";
import { targetOf, type Write } from "../engine/plan.ts";
import { unique } from "../util/collections.ts";
import { ApiClient } from "./api-client.ts";
import type { Reader, Selector } from "./client.ts";
import type { Connection } from "./connection.ts";

/** With more changes than this, one list is quicker than a request for each. */
const MOST_FETCHES = 32;

/** The version of every object of a kind by its qualified name, or undefined while no watch follows the kind. */
export type WatchedVersions = (kind: Kind) => ReadonlyMap<string, { version: string | undefined }> | undefined;

/** Undefined if the kind is not served. */
type Listing = Map<string, KubeObject> | undefined;

/**
 * Remembers the last answer to each cluster-wide list. An object that has not changed comes back as the very same
 * value, so that what was worked out from it can be used again.
 */
export class CachingClient extends ApiClient {
  readonly watched?: Reader;
  /** By kind, then by the name that was asked for. */
  #listings = new Map<string, Map<string | undefined, Listing>>();

  constructor(connection: Connection, versionsOf?: WatchedVersions) {
    super(connection);
    this.watched = versionsOf && {
      get: (ref) => this.get(ref),
      list: (kind, selector) => this.#listAsWatched(kind, selector, versionsOf(kind)),
      serves: (kind) => this.serves(kind),
      askPod: (pod, port, path) => this.askPod(pod, port, path),
    };
  }

  forget(): void {
    this.#listings = new Map();
  }

  override async list(kind: Kind, selector?: Selector): Promise<KubeObject[] | undefined> {
    if (!isClusterWide(selector)) return super.list(kind, selector);
    // Taken first, so that an answer which was under way when all was forgotten is not kept.
    const listings = this.#listingsOf(kind);
    const known = listings.get(selector?.name);
    const objects = (await super.list(kind, selector))?.map((object) => {
      const before = known?.get(qualifiedName(object.metadata));
      return before && isSame(before, object) ? before : object;
    });
    listings.set(selector?.name, objects && new Map(objects.map((object) => [qualifiedName(object.metadata), object])));
    return objects;
  }

  override async write(write: Write): Promise<KubeObject | undefined> {
    const target = targetOf(write);
    try {
      const stored = await super.write(write);
      const name = qualifiedName(target.metadata);
      for (const listing of this.#listingsOf(target).values())
        if (stored && listing?.has(name)) listing.set(name, stored);
      return stored;
    } catch (error) {
      // What it was based on may be out of date, and the watch may not know.
      this.#listings.delete(target.kind);
      throw error;
    }
  }

  /** The watch only says where to look: each difference is read from the API server, so nothing goes back in time. */
  async #listAsWatched(
    kind: Kind,
    selector: Selector | undefined,
    watched: ReturnType<WatchedVersions>,
  ): Promise<KubeObject[] | undefined> {
    const listings = this.#listingsOf(kind);
    if (!watched || !isClusterWide(selector) || !listings.has(selector?.name)) return this.list(kind, selector);
    const listing = listings.get(selector?.name);
    if (!listing) return undefined;

    const changes = unique([...watched.keys(), ...listing.keys()])
      .filter((id) => watched.get(id)?.version !== listing.get(id)?.metadata.resourceVersion)
      .map((id) => ({ id, place: placeOf(id), version: watched.get(id)?.version }))
      .filter(({ place }) => place.name === (selector?.name ?? place.name));
    if (changes.length > MOST_FETCHES) return this.list(kind, selector);
    // A list of one, which takes no right beyond that to list.
    const fetched = await Promise.all(changes.map(({ place }) => super.list(kind, place)));

    for (const [index, { id, version }] of changes.entries()) {
      const [object] = fetched[index] ?? [];
      if (isSame(listing.get(id), object)) continue;
      // It is ahead of the watch, and may rely on a change to another object that the watch has yet to tell of.
      if (object?.metadata.resourceVersion !== version) return this.list(kind, selector);
      if (object) listing.set(id, object);
      else listing.delete(id);
    }
    return [...listing.values()];
  }

  #listingsOf({ kind }: Kind): Map<string | undefined, Listing> {
    const listings = this.#listings.get(kind) ?? new Map();
    this.#listings.set(kind, listings);
    return listings;
  }
}

function isClusterWide({ namespace, labels, fields }: Selector = {}): boolean {
  return !namespace && !labels && !fields;
}

function isSame(left: KubeObject | undefined, right: KubeObject | undefined): boolean {
  return (
    left?.metadata.uid === right?.metadata.uid && left?.metadata.resourceVersion === right?.metadata.resourceVersion
  );
}

function placeOf(qualified: string): Selector {
  const [name, namespace] = qualified.split("/").reverse();
  return { namespace, name };
}
