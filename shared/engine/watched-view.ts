// One reconcile's use of the watched view, which is quick but can be behind the cluster.
import type { Kind } from "../api/kinds.ts";
import type { KubeObject } from "../api/object.ts";
import type { Reader } from "../kube/client.ts";
import type { Write } from "../kube/writes.ts";
import { unique } from "../util/collections.ts";

export class WatchedView {
  /** For the reconcile's snapshot. */
  readonly reader: Reader;
  /** The cluster-wide lists that the snapshot was made from. */
  readonly #lists = new Map<Kind, KubeObject[] | undefined>();

  constructor(
    watched: Reader,
    private readonly cluster: Reader,
    private readonly isSafe: (write: Write) => boolean | Kind[],
  ) {
    const list: Reader["list"] = async (kind, selector) => {
      const objects = await watched.list(kind, selector);
      if (!selector) this.#lists.set(kind, objects);
      return objects;
    };
    this.reader = { ...watched, list };
  }

  async allows(writes: Write[]): Promise<boolean> {
    const answers = writes.map(this.isSafe);
    if (answers.includes(false)) return false;
    const kinds = unique(answers.flatMap((answer) => (Array.isArray(answer) ? answer : [])));
    return (await Promise.all(kinds.map((kind) => this.#isCurrent(kind)))).every(Boolean);
  }

  /** A list of metadata costs the API server half as much as a whole one, and the plan need not be made again. */
  async #isCurrent(kind: Kind): Promise<boolean> {
    const [seen, stored] = [this.#lists.get(kind), await this.cluster.list(kind, { metadataOnly: true })];
    const versionOf = ({ metadata }: KubeObject): string => `${metadata.uid} ${metadata.resourceVersion}`;
    const versions = new Set(seen?.map(versionOf));
    return seen?.length === stored?.length && (stored ?? []).every((object) => versions.has(versionOf(object)));
  }
}
