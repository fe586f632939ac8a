import type { Kind } from "../api/kinds.ts";
import type { KubeObject, Ref } from "../api/object.ts";
import { formatRef, hasLabels, isTerminating, objectSchema, timestamp } from "../api/object.ts";
import { fieldAt, parseJson, sameJson, stringifyJson } from "../util/json.ts";
import { ApiError, type Client, type Selector } from "./client.ts";
import { predictApply, recordApply } from "./server-side-apply.ts";
import { targetOf, type Write, withChanges } from "./writes.ts";

interface MemoryClientOptions {
  /** Kinds whose CRD counts as not installed. */
  missingKinds?: Kind[];
  now?(): Date;
}

/** A fake API server with versions, preconditions, finalizers and garbage collection, but no validation or defaults. */
export class MemoryClient implements Client {
  readonly #objects = new Map<string, KubeObject>();
  #version = 0;

  constructor(private readonly options: MemoryClientOptions = {}) {}

  all(): KubeObject[] {
    return [...this.#objects.values()];
  }

  /** Creates or replaces an object as a user would. The stored status is kept unless the object has one. */
  put(object: KubeObject): KubeObject {
    const before = this.#objects.get(idOf(object));
    return this.#save({ status: before?.status, ...object, metadata: { ...before?.metadata, ...object.metadata } });
  }

  /** Deletes an object and what only it owns. If it has finalizers, it only gets a `deletionTimestamp`. */
  remove(ref: Ref): void {
    const stored = this.#objects.get(idOf(ref));
    if (!stored) return;
    const { uid, finalizers, deletionTimestamp = this.#time() } = stored.metadata;
    if (finalizers?.length) {
      this.#save({ ...stored, metadata: { ...stored.metadata, deletionTimestamp } });
      return;
    }
    this.#objects.delete(idOf(ref));
    const owned = this.all().filter(({ metadata }) => metadata.ownerReferences?.some((owner) => owner.uid === uid));
    for (const object of owned) {
      const ownerReferences = object.metadata.ownerReferences?.filter((owner) => owner.uid !== uid);
      if (ownerReferences?.length) this.#save({ ...object, metadata: { ...object.metadata, ownerReferences } });
      else this.remove(object);
    }
  }

  async get(ref: Ref): Promise<KubeObject | undefined> {
    return this.#objects.get(idOf(ref));
  }

  async list(kind: Kind, selector: Selector = {}): Promise<KubeObject[] | undefined> {
    const { namespace, name, labels = {}, fields = {} } = selector;
    if (!(await this.serves(kind))) return undefined;
    const isSelected = (object: KubeObject): boolean =>
      (!namespace || object.metadata.namespace === namespace) &&
      (!name || object.metadata.name === name) &&
      Object.entries(fields).every(([path, value]) => (fieldAt(object, path.split(".")) ?? "") === value);
    return this.all().filter((object) => isOfKind(object, kind) && hasLabels(object, labels) && isSelected(object));
  }

  async serves(kind: Kind): Promise<boolean> {
    return !this.options.missingKinds?.some((missing) => isOfKind(missing, kind));
  }

  async askPod(_pod: Ref, _port: number, _path: string): Promise<unknown> {
    throw new Error("no pod runs in memory");
  }

  async write(write: Write): Promise<KubeObject | undefined> {
    const target = targetOf(write);
    if (!(await this.serves(target))) throw new ApiError(404, `the CRD of ${target.kind} is not installed`);
    const stored = this.#objects.get(idOf(target));
    if (!stored && (write.action === "update" || write.action === "delete")) return undefined;
    if (
      stored &&
      write.action === "update" &&
      write.ignoresResourceVersion &&
      stored.metadata.uid === write.observed.metadata.uid
    ) {
      return this.#save(withChanges(stored, write));
    }
    if (stored?.metadata.resourceVersion !== write.observed?.metadata.resourceVersion) {
      throw new ApiError(409, `${formatRef(target)} has changed since it was read`);
    }
    if (write.action === "delete") {
      this.remove(target);
      return undefined;
    }
    if (write.action !== "apply") return this.#save(write.desired);
    const merged = stored ? predictApply(stored, write.desired, write.manager) : write.desired;
    return this.#save(recordApply(merged, write.desired, write.manager));
  }

  /** Stores an object unchanged, without a new version. */
  protected keep(object: KubeObject): void {
    this.#objects.set(idOf(object), object);
  }

  #save(object: KubeObject): KubeObject {
    const before = this.#objects.get(idOf(object));
    const version = String(++this.#version);
    const specChanges = before && !sameJson(before.spec, object.spec) ? 1 : 0;
    const metadata = {
      uid: `uid-${version}`,
      creationTimestamp: this.#time(),
      ...object.metadata,
      generation: (before?.metadata.generation ?? object.metadata.generation ?? 1) + specChanges,
      resourceVersion: version,
    };
    const saved = objectSchema.parse(parseJson(stringifyJson({ ...object, metadata })));
    this.#objects.set(idOf(saved), saved);
    if (isTerminating(saved) && !saved.metadata.finalizers?.length) this.remove(saved);
    return saved;
  }

  #time(): string {
    return timestamp(this.options.now?.() ?? new Date());
  }
}

function idOf(ref: Ref): string {
  return `${ref.apiVersion} ${formatRef(ref)}`;
}

function isOfKind(object: Kind, kind: Kind): boolean {
  return object.kind === kind.kind && object.apiVersion === kind.apiVersion;
}
