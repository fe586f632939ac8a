import { type Kind, kinds } from "../api/kinds.ts";
import { formatRef, type KubeObject, type Ref } from "../api/object.ts";
import type { Reader, Selector } from "./client.ts";
import { MemoryClient } from "./memory-client.ts";
import type { Write } from "./writes.ts";
import { targetOf } from "./writes.ts";

/** A preview shows what Sluice will do once the old operators have stopped, and repeats no Event. */
const UNREAD_KINDS = [kinds.Lease.kind, kinds.Event.kind];

/** Memory laid over a cluster, or over nothing. What is beneath is read once, and never written. */
export class OverlayClient extends MemoryClient {
  readonly #reads = new Map<string, Promise<boolean>>();
  readonly #seen = new Set<string>();
  readonly #changed = new Set<string>();
  readonly #before = new Map<string, KubeObject | undefined>();

  constructor(
    private readonly beneath: Reader | undefined,
    now: () => Date,
  ) {
    super({ now });
  }

  override async get(ref: Ref): Promise<KubeObject | undefined> {
    if (!this.#seen.has(formatRef(ref))) {
      await this.#readOnce(ref, formatRef(ref), async (reader) => [await reader.get(ref)]);
    }
    return super.get(ref);
  }

  override async list(kind: Kind, selector?: Selector): Promise<KubeObject[] | undefined> {
    const isServed = await this.#readOnce(kind, JSON.stringify([kind.kind, selector]), (reader) =>
      reader.list(kind, selector),
    );
    return isServed ? super.list(kind, selector) : undefined;
  }

  override serves(kind: Kind): Promise<boolean> {
    return this.#readOnce(kind, kind.kind, async (reader) => ((await reader.serves(kind)) ? [] : undefined));
  }

  override askPod(pod: Ref, port: number, path: string): Promise<unknown> {
    return this.beneath?.askPod(pod, port, path) ?? super.askPod(pod, port, path);
  }

  /** Get the object first, so that what is beneath it is known. */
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

  /** Whether its spec is not the one beneath, so that no real controller has seen it. */
  isNew(ref: Ref): boolean {
    return this.#changed.has(formatRef(ref));
  }

  /** As it was before the first write to it. */
  before(ref: Ref): KubeObject | undefined {
    return this.#before.get(formatRef(ref));
  }

  /** False if the kind is not served. */
  #readOnce(
    { kind }: Kind,
    id: string,
    read: (reader: Reader) => Promise<(KubeObject | undefined)[] | undefined>,
  ): Promise<boolean> {
    if (!this.beneath || UNREAD_KINDS.includes(kind)) return Promise.resolve(true);
    const reading =
      this.#reads.get(id) ??
      read(this.beneath).then((objects) => {
        for (const object of objects ?? []) {
          if (!object || this.#seen.has(formatRef(object))) continue;
          this.#seen.add(formatRef(object));
          this.keep(object);
        }
        return objects !== undefined;
      });
    this.#reads.set(id, reading);
    return reading;
  }
}
