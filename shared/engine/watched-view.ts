// One reconcile's use of the watched view, which is quick but can be behind the cluster.
import { type KubeObject, qualifiedName } from "../api/object.ts";
import type { Reader } from "../kube/client.ts";
import type { Write } from "../kube/writes.ts";
import { groupBy, indexBy } from "../util/collections.ts";
import type { Lookup } from "./steps.ts";

/** For more objects of one kind than this, one list is quicker than a request for each. */
const MOST_SINGLE_READS = 16;

export class WatchedView {
  /** For the reconcile's snapshot. */
  readonly reader: Reader;
  /** The cluster-wide lists that the snapshot was made from. */
  readonly #lists = new Map<string, KubeObject[] | undefined>();
  /** A lookup that has matched once since the snapshot was read is as good as a consistent read, so it is not repeated. */
  readonly #matches = new Map<string, Promise<boolean>>();

  constructor(
    watched: Reader,
    private readonly cluster: Reader,
    private readonly isSafe: (write: Write) => boolean | Lookup[],
  ) {
    const list: Reader["list"] = async (kind, selector) => {
      const objects = await watched.list(kind, selector);
      if (!selector) this.#lists.set(kind.kind, objects);
      return objects;
    };
    this.reader = { ...watched, list };
  }

  startConfirming(lookups: Lookup[]): void {
    // A read that fails throws in `allows`, if a write needs it.
    for (const lookup of lookups) this.#isCurrent(lookup).catch(() => {});
  }

  async allows(writes: Write[], mustBeCurrent: Lookup[]): Promise<boolean> {
    const answers = writes.map(this.isSafe);
    if (answers.includes(false)) return false;
    const all = [...mustBeCurrent, ...answers.flatMap((answer) => (Array.isArray(answer) ? answer : []))];
    const lookups = [...groupBy(all, ({ kind }) => kind.kind).values()].flatMap((ofKind): Lookup[] => {
      const distinct = indexBy(ofKind, ({ namespace, name = "" }) => qualifiedName({ namespace, name }));
      return distinct.size > MOST_SINGLE_READS
        ? ofKind.slice(0, 1).map(({ kind }) => ({ kind }))
        : [...distinct.values()];
    });
    return (await Promise.all(lookups.map((lookup) => this.#isCurrent(lookup)))).every(Boolean);
  }

  #isCurrent(lookup: Lookup): Promise<boolean> {
    const key = [lookup.kind.kind, lookup.namespace, lookup.name].join("/");
    const match = this.#matches.get(key) ?? this.#matchesStored(lookup);
    this.#matches.set(key, match);
    return match;
  }

  /** A list of metadata costs the API server half as much as a whole one, and the plan need not be made again. */
  async #matchesStored({ kind, namespace, name }: Lookup): Promise<boolean> {
    const stored = await this.cluster.list(kind, { namespace, name, metadataOnly: true });
    const seen = this.#lists
      .get(kind.kind)
      ?.filter(({ metadata }) => !name || (metadata.name === name && metadata.namespace === namespace));
    const versionOf = ({ metadata }: KubeObject): string => `${metadata.uid} ${metadata.resourceVersion}`;
    const versions = new Set(seen?.map(versionOf));
    return seen?.length === stored?.length && (stored ?? []).every((object) => versions.has(versionOf(object)));
  }
}
