import type { Definition } from "../../shared/api/definition.ts";
import type { Kind } from "../../shared/api/kinds.ts";
import { controllerOf, isTerminating, type KubeObject, type Ref } from "../../shared/api/object.ts";
import { type Parsed, parseAs as parseAfresh, type Typed } from "../../shared/api/parse.ts";
import type { Lookup } from "../../shared/engine/steps.ts";
import { memoised } from "../../shared/memo.ts";
import type { Settings } from "../../shared/runtime/settings.ts";
import { groupBy } from "../../shared/util/collections.ts";

const parseOnce = memoised(<Spec, Status>(object: KubeObject, definition: Definition<Spec, Status>) =>
  parseAfresh(definition, object),
);
export const parseAs: typeof parseAfresh = (definition, object) => parseOnce(object, definition);

/**
 * What one pass knows of its namespace: what it has read, with its own writes folded in.
 * Asking for something unread gives nothing and notes it as wanted. The answer that was
 * built on that is thrown away, and the question is put again once the engine has read it.
 */
export class World {
  readonly keptnNamespace: string;
  readonly #read = new Map<string, { lookup: Lookup; objects: Map<string, KubeObject> }>();
  /** By kind, then by the function that made them. Dropped when an object of that kind changes. */
  readonly #groups = new Map<string, Map<unknown, unknown>>();
  readonly #wanted = new Map<string, Lookup>();

  constructor(
    readonly namespace: string,
    readonly settings: Settings,
    readonly now: Date,
  ) {
    this.keptnNamespace = settings.SLUICE_KEPTN_NAMESPACE ?? settings.POD_NAMESPACE ?? "keptn-system";
  }

  /** In this namespace, unless the selector says otherwise. */
  list(kind: Kind, selector: Omit<Lookup, "kind" | "name"> = {}): KubeObject[] {
    return [...this.#objects({ kind, namespace: this.namespace, ...selector }).values()];
  }

  get(kind: Kind, name: string, namespace = this.namespace): KubeObject | undefined {
    const listed = this.#read.get(idOf({ kind, namespace }));
    return (listed?.objects ?? this.#objects({ kind, namespace, name })).get(`${namespace}/${name}`);
  }

  /** From the labelled list if it is there, which spares a read of its own. */
  getLabelled(kind: Kind, labels: Record<string, string>, name: string): KubeObject | undefined {
    const { namespace } = this;
    const isListed = this.#read.has(idOf({ kind, namespace, labels }));
    const labelled = this.#objects({ kind, namespace, labels }).get(`${namespace}/${name}`);
    return labelled ?? (isListed ? this.get(kind, name) : undefined);
  }

  /** The objects that are valid and not being deleted. */
  all<Spec, Status>(definition: Definition<Spec, Status>): Typed<Spec, Status>[] {
    return this.list(definition.kind).flatMap((object) =>
      isTerminating(object) ? [] : (parseAs(definition, object).value ?? []),
    );
  }

  /** Those for which `keyOf`, which must be the same function each time, gives `key`. A namespace can hold thousands. */
  where<Spec, Status>(
    definition: Definition<Spec, Status>,
    keyOf: (typed: Typed<Spec, Status>) => string | undefined,
    key: string | undefined,
  ): Typed<Spec, Status>[] {
    const ofKind = this.#groups.get(definition.kind.kind) ?? new Map();
    const groups: Map<string | undefined, Typed<Spec, Status>[]> =
      ofKind.get(keyOf) ?? groupBy(this.all(definition), keyOf);
    if (this.#read.has(idOf({ kind: definition.kind, namespace: this.namespace }))) {
      this.#groups.set(definition.kind.kind, ofKind.set(keyOf, groups));
    }
    return [...(groups.get(key) ?? [])];
  }

  /** Looks in this namespace, then in the Keptn namespace. */
  find<Spec, Status>(definition: Definition<Spec, Status>, name: string): Parsed<Typed<Spec, Status>, string> {
    const { kind } = definition;
    const object = this.get(kind, name) ?? this.get(kind, name, this.keptnNamespace);
    const parsed = object && parseAs(definition, object);
    if (parsed) return parsed.problem ? { problem: parsed.problem.message } : parsed;
    const places = [...new Set([this.namespace, this.keptnNamespace])].join(" or ");
    return { problem: `there is no ${kind.kind} ${JSON.stringify(name)} in ${places}` };
  }

  /** Whether anything that has been read shows the object. */
  has(ref: Ref): boolean {
    return [...this.#read.values()].some(
      ({ lookup, objects }) => lookup.kind.kind === ref.kind && objects.has(keyOf(ref)),
    );
  }

  takeWanted(): Lookup[] {
    const wanted = [...this.#wanted.values()];
    this.#wanted.clear();
    return wanted;
  }

  learn(found: Iterable<[Lookup, KubeObject[]]>): this {
    for (const [lookup, objects] of found) {
      this.#read.set(idOf(lookup), { lookup, objects: new Map(objects.map((object) => [keyOf(object), object])) });
    }
    return this;
  }

  /** `stored` is undefined if the object is gone. */
  record(ref: Ref, stored: KubeObject | undefined): void {
    this.#groups.delete(ref.kind);
    for (const { lookup, objects } of this.#read.values()) {
      const { kind, namespace, name = ref.metadata.name } = lookup;
      if (kind.kind !== ref.kind || namespace !== ref.metadata.namespace || name !== ref.metadata.name) continue;
      if (stored) objects.set(keyOf(ref), stored);
      else objects.delete(keyOf(ref));
    }
  }

  #objects(lookup: Lookup): Map<string, KubeObject> {
    const read = this.#read.get(idOf(lookup));
    if (!read) this.#wanted.set(idOf(lookup), lookup);
    return read?.objects ?? new Map();
  }
}

function idOf({ kind, namespace, name, labels, fields }: Lookup): string {
  return JSON.stringify([kind.kind, namespace, name, labels, fields]);
}

function keyOf({ metadata }: Ref): string {
  return `${metadata.namespace}/${metadata.name}`;
}

export const byController = ({ object }: { object: KubeObject }): string | undefined => controllerOf(object)?.uid;
export const byApp = ({ spec }: { spec: { app: string } | { appName: string } }): string =>
  "app" in spec ? spec.app : spec.appName;
