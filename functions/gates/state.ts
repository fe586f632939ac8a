import type { Definition } from "../../shared/api/definition.ts";
import type { Kind } from "../../shared/api/kinds.ts";
import { isTerminating, type KubeObject, nameOf, type Ref, refTo } from "../../shared/api/object.ts";
import { type Parsed, parseAs, type Typed } from "../../shared/api/parse.ts";
import { newProblem } from "../../shared/api/problem.ts";
import { type Lookup, read, type Steps } from "../../shared/engine/steps.ts";
import { Cache } from "../../shared/kube/cache.ts";
import type { Settings } from "../../shared/runtime/settings.ts";
import { indexBy, unique } from "../../shared/util/collections.ts";
import { keptnNamespaces, TASK_LABEL } from "./resources.ts";

export interface Snapshot {
  namespace: string;
  found: Iterable<[Lookup, KubeObject[]]>;
}

/** The key or keys under which an index files an item. */
type KeysOf<Item> = (item: Item) => string | string[] | undefined;
type Index = Map<string | undefined, KubeObject[]>;

/** The answer to one lookup. */
interface Answer {
  byName: Map<string, KubeObject>;
  /** For `where` and `listWhere`, by the function that gives the keys. They are dropped at each change. */
  indexes: Map<unknown, Index>;
}

type Routine = (state: NamespaceState) => Steps;

/**
 * What one reconcile has read of its namespace, and what its writes have stored. `trackState` keeps it up to date.
 * The generator methods read what is not known yet. The others throw unless their kind has been listed.
 */
export class NamespaceState {
  readonly namespace: string;
  readonly keptnNamespace: string;
  readonly sharedNamespaces: string[];
  readonly #answers = new Map<string, Answer>();
  /** The lists and single objects that have been read, by `scopeOf`, so that a write finds those that it changes. */
  readonly #byScope = new Map<string, Answer[]>();
  /** The runs of `shared` that have begun since the last write. */
  readonly #runs = new Map<Routine, { isDone: boolean }>();
  readonly #cache = new Cache();

  constructor(
    { namespace, found }: Snapshot,
    readonly settings: Settings,
    readonly now: Date,
  ) {
    this.namespace = namespace;
    this.sharedNamespaces = keptnNamespaces(settings);
    [this.keptnNamespace] = keptnNamespaces(settings);
    this.recordReads(found);
  }

  /** A lookup is in this namespace unless it says otherwise. */
  *load(...lookups: Lookup[]): Steps {
    const inNamespace = lookups.map((lookup) => ({ namespace: this.namespace, ...lookup }));
    const unread = inNamespace.filter((lookup) => !this.#answers.has(lookupId(lookup)));
    if (unread.length > 0) yield* read(unread);
  }

  *get(kind: Kind, name: string, namespace = this.namespace): Steps<KubeObject | undefined> {
    const lookup = this.#answers.has(lookupId({ kind, namespace })) ? { kind, namespace } : { kind, namespace, name };
    yield* this.load(lookup);
    return this.#answer(lookup).byName.get(`${namespace}/${name}`);
  }

  /** Gets a Job or a ConfigMap. One list holds all that Sluice made, so only the others cost a read each. */
  *getLabelled(kind: Kind, name: string): Steps<KubeObject | undefined> {
    const lookup = { kind, labels: TASK_LABEL };
    yield* this.load(lookup);
    return this.#answer(lookup).byName.get(`${this.namespace}/${name}`) ?? (yield* this.get(kind, name));
  }

  *getHereOrInKeptn(kind: Kind, name: string): Steps<KubeObject | undefined> {
    return (yield* this.get(kind, name)) ?? (yield* this.get(kind, name, this.keptnNamespace));
  }

  /** Finds a definition in this namespace or else in the Keptn namespace, or says why it cannot be used. */
  *find<Spec, Status>(definition: Definition<Spec, Status>, name: string): Steps<Parsed<Typed<Spec, Status>>> {
    const { kind } = definition;
    const object = yield* this.getHereOrInKeptn(kind, name);
    if (object) return this.parse(definition, object);
    const namespaces = unique([this.namespace, this.keptnNamespace]).join(" or ");
    const message = `there is no ${kind.kind} ${JSON.stringify(name)} in ${namespaces}`;
    return { problem: newProblem(refTo(kind, this.namespace, name), "NotFound", message) };
  }

  /** Generators that run side by side and call this with no write in between share one run of `routine`. */
  *shared(routine: Routine): Steps {
    const begun = this.#runs.get(routine);
    if (begun) {
      while (!begun.isDone) yield {};
      return;
    }
    const run = { isDone: false };
    this.#runs.set(routine, run);
    yield* routine(this);
    run.isDone = true;
  }

  list(lookup: Lookup): KubeObject[] {
    return [...this.#answer(lookup).byName.values()];
  }

  named(kind: Kind, name: string): KubeObject | undefined {
    return this.#answer({ kind }).byName.get(`${this.namespace}/${name}`);
  }

  /** The named object, parsed, unless it is absent or invalid. */
  valid<Spec, Status>(definition: Definition<Spec, Status>, name: string): Typed<Spec, Status> | undefined {
    const object = this.named(definition.kind, name);
    return object && this.parse(definition, object).value;
  }

  /** The objects that are valid and not being deleted. */
  all<Spec, Status>(definition: Definition<Spec, Status>): Typed<Spec, Status>[] {
    return this.#usable(definition, this.list({ kind: definition.kind }));
  }

  /** Filters `all` through an index, since a namespace can hold thousands. `keyOf` must be the same function each time. */
  where<Spec, Status>(
    definition: Definition<Spec, Status>,
    keyOf: KeysOf<Typed<Spec, Status>>,
    key: string | undefined,
  ): Typed<Spec, Status>[] {
    const index = this.#indexOf({ kind: definition.kind }, keyOf, (object) => {
      const { value } = this.parse(definition, object);
      return value && keyOf(value);
    });
    return this.#usable(definition, index.get(key) ?? []);
  }

  /** The same for `list`. */
  listWhere(lookup: Lookup, keyOf: KeysOf<KubeObject>, key: string | undefined): KubeObject[] {
    return [...(this.#indexOf(lookup, keyOf, keyOf).get(key) ?? [])];
  }

  parse<Spec, Status>(definition: Definition<Spec, Status>, object: KubeObject): Parsed<Typed<Spec, Status>> {
    return this.#cache.memo(parseAs<Spec, Status>, object, definition);
  }

  has(ref: Ref): boolean {
    return this.#answersFor(ref).some(({ byName }) => byName.has(nameOf(ref)));
  }

  recordReads(found: Snapshot["found"]): void {
    for (const [lookup, objects] of found) {
      const answer = { byName: indexBy(objects, nameOf), indexes: new Map() };
      const scope = scopeOf(lookup.kind.kind, lookup.namespace, lookup.name);
      this.#answers.set(lookupId(lookup), answer);
      this.#byScope.set(scope, [...(this.#byScope.get(scope) ?? []), answer]);
    }
  }

  /** `stored` is undefined if the object is gone. */
  recordWrite(ref: Ref, stored: KubeObject | undefined): void {
    this.#runs.clear();
    for (const answer of this.#answersFor(ref)) {
      answer.indexes.clear();
      if (stored) answer.byName.set(nameOf(ref), stored);
      else answer.byName.delete(nameOf(ref));
    }
  }

  #usable<Spec, Status>(definition: Definition<Spec, Status>, objects: KubeObject[]): Typed<Spec, Status>[] {
    return objects.flatMap((object) => (isTerminating(object) ? [] : (this.parse(definition, object).value ?? [])));
  }

  #indexOf(lookup: Lookup, id: unknown, keyOf: KeysOf<KubeObject>): Index {
    const { byName, indexes } = this.#answer(lookup);
    const known = indexes.get(id);
    if (known) return known;
    const index: Index = new Map();
    for (const object of byName.values()) {
      for (const key of new Set([keyOf(object) ?? []].flat())) {
        if (!index.has(key)) index.set(key, []);
        index.get(key)?.push(object);
      }
    }
    indexes.set(id, index);
    return index;
  }

  #answer(lookup: Lookup): Answer {
    const answer = this.#answers.get(lookupId({ namespace: this.namespace, ...lookup }));
    if (!answer) throw new Error(`${lookup.kind.kind} was used before it was read`);
    return answer;
  }

  #answersFor({ kind, metadata: { namespace, name } }: Ref): Answer[] {
    return [scopeOf(kind, namespace), scopeOf(kind, namespace, name)].flatMap(
      (scope) => this.#byScope.get(scope) ?? [],
    );
  }
}

/** Without a name, the scope is every object of the kind in the namespace. */
function scopeOf(kind: string, namespace: string | undefined, name?: string): string {
  return JSON.stringify([kind, namespace, name]);
}

export function lookupId({ kind, namespace, name, labels, fields }: Lookup): string {
  return JSON.stringify([kind.kind, namespace, name, labels, fields]);
}
