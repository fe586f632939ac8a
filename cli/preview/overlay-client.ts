import { type Kind, kinds } from "../../shared/api/kinds.ts";
import { formatRef, type KubeObject, type Ref } from "../../shared/api/object.ts";
import type { Reader, Selector } from "../../shared/kube/client.ts";
import { MemoryClient } from "../../shared/kube/memory-client.ts";
import { targetOf, type Write } from "../../shared/kube/writes.ts";
import { present } from "../../shared/util/collections.ts";

/** Not read from the cluster: a preview assumes that the old operators' Leases are gone, and ignores past Events. */
const UNREAD_KINDS = [kinds.Lease.kind, kinds.Event.kind];

/** A copy-on-write layer over a cluster, which is optional. Each object is read from it once, and none is written. */
export class OverlayClient extends MemoryClient {
  readonly #reads = new Map<string, Promise<boolean>>();
  readonly #seen = new Set<string>();
  readonly #changed = new Set<string>();
  readonly #before = new Map<string, KubeObject | undefined>();

  constructor(
    private readonly cluster: Reader | undefined,
    now: () => Date,
    missingKinds?: Kind[],
  ) {
    super({ now, missingKinds });
  }

  override async get(ref: Ref): Promise<KubeObject | undefined> {
    const id = formatRef(ref);
    if (!this.#seen.has(id)) await this.#readOnce(ref, id, async (reader) => present([await reader.get(ref)]));
    return super.get(ref);
  }

  override async list(kind: Kind, selector?: Selector): Promise<KubeObject[] | undefined> {
    const id = JSON.stringify([kind.kind, selector]);
    // Each object is read once for all its readers, so it is read whole.
    const isServed = await this.#readOnce(kind, id, (reader) =>
      reader.list(kind, { ...selector, metadataOnly: false }),
    );
    // Asking again would list the whole cluster, which someone with rights in one namespace may not do.
    if (!this.#reads.has(kind.kind)) this.#reads.set(kind.kind, Promise.resolve(isServed));
    return isServed ? super.list(kind, selector) : undefined;
  }

  override serves(kind: Kind): Promise<boolean> {
    if (!this.cluster) return super.serves(kind);
    return this.#readOnce(kind, kind.kind, async (reader) => ((await reader.serves(kind)) ? [] : undefined));
  }

  override askPod(pod: Ref, port: number, path: string): Promise<unknown> {
    return this.cluster?.askPod(pod, port, path) ?? super.askPod(pod, port, path);
  }

  /** Call `get` first, so that the cluster's version of the object has been loaded. */
  override put(object: KubeObject): KubeObject {
    this.#seen.add(formatRef(object));
    this.#changed.add(formatRef(object));
    return super.put(object);
  }

  override async write(write: Write): Promise<KubeObject | undefined> {
    const target = targetOf(write);
    const stored = await this.get(target);
    if (!this.#before.has(formatRef(target))) this.#before.set(formatRef(target), stored);
    this.#seen.add(formatRef(target));
    const result = await super.write(write);
    if (result?.metadata.generation !== stored?.metadata.generation) this.#changed.add(formatRef(target));
    return result;
  }

  /** Whether the object's spec differs from the cluster's, in which case no real controller has seen it. */
  isNew(ref: Ref): boolean {
    return this.#changed.has(formatRef(ref));
  }

  /** The object as it was before the first write to it. */
  before(ref: Ref): KubeObject | undefined {
    return this.#before.get(formatRef(ref));
  }

  /** Makes `before` start from the present state. */
  forgetWrites(): void {
    this.#before.clear();
  }

  /** Loads objects from the cluster, once for each `id`. Returns false if the kind is not served. */
  #readOnce({ kind }: Kind, id: string, read: (reader: Reader) => ReturnType<Reader["list"]>): Promise<boolean> {
    if (!this.cluster || UNREAD_KINDS.includes(kind)) return Promise.resolve(true);
    const reading = this.#reads.get(id) ?? read(this.cluster).then((objects) => this.#keepUnseen(objects));
    this.#reads.set(id, reading);
    return reading;
  }

  #keepUnseen(objects: KubeObject[] | undefined): boolean {
    for (const object of objects ?? []) {
      if (!this.#seen.has(formatRef(object))) this.keep(object);
      this.#seen.add(formatRef(object));
    }
    return objects !== undefined;
  }
}
