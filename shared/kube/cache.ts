import type { KubeObject } from "../api/object.ts";
import { sameJson, stringifyJson } from "../util/json.ts";
import type { WatchPosition } from "./client.ts";

export interface CachedList {
  /** By `namespace/name`. Undefined if the kind's CRD is not installed. */
  objects: Map<string, KubeObject> | undefined;
  /** No change up to this position is missing from the objects. */
  reached: WatchPosition | undefined;
}

/** The values that Sluice asked for in one write and that the API server did not store, by field. */
type MutatedWrite = { fields: Map<string, unknown>; retryAt: number };

type Memo = { args: unknown[]; value: unknown };

/**
 * All that a host remembers about one cluster from one reconcile to the next. It only saves work:
 * a reconcile with an empty cache leaves the cluster in the same state.
 */
export class Cache {
  /** The last answer to each cluster-wide list: by kind, then by the name that the list was narrowed to. */
  lists = new Map<string, Map<string | undefined, CachedList>>();
  mutatedWrites = new Map<string, MutatedWrite>();
  #results = new Map<unknown, WeakMap<object, Memo>>();
  readonly #sizes = new WeakMap<KubeObject, number>();

  /**
   * Returns `compute(key, ...args)`, and keeps the result for as long as `key` is in use. It is computed again when an
   * argument is another value; lists count as the same if their items are. So `compute` must be pure, and nobody may
   * change an argument or a result in place.
   */
  memo<Key extends object, Args extends unknown[], Value>(
    compute: (key: Key, ...args: Args) => Value,
    key: Key,
    ...args: Args
  ): Value {
    return this.#remember(compute, key, args, () => compute(key, ...args));
  }

  /** The same for a function that takes its arguments as the fields of one object. Those are compared, and not the object. */
  memoByFields<Key extends object, Fields extends object, Value>(
    compute: (key: Key, fields: Fields) => Value,
    key: Key,
    fields: Fields,
  ): Value {
    return this.#remember(compute, key, Object.values(fields), () => compute(key, fields));
  }

  /** Keeps only the last result of `compute`, and uses it again for an argument that is equal as JSON. */
  memoByValue<Argument, Value>(compute: (argument: Argument) => Value, argument: Argument): Value {
    return this.#remember(compute, compute, [argument], () => compute(argument), sameJson);
  }

  #remember<Value>(owner: unknown, key: object, args: unknown[], compute: () => Value, areEqual = areSame): Value {
    const known = this.#results.get(owner)?.get(key);
    // Results are filed under the function that returned them, which the types cannot express.
    if (known && areEqual(known.args, args)) return known.value as Value;
    const value = compute();
    const results = this.#results.get(owner) ?? new WeakMap<object, Memo>();
    this.#results.set(owner, results.set(key, { args, value }));
    return value;
  }

  /** The size of the listed objects as JSON. What is memoised for an object goes with it, so this bounds the whole cache. */
  listedBytes(): number {
    let total = 0;
    for (const list of [...this.lists.values()].flatMap((byName) => [...byName.values()])) {
      for (const object of list.objects?.values() ?? []) {
        const bytes = this.#sizes.get(object) ?? stringifyJson(object).length;
        this.#sizes.set(object, bytes);
        total += bytes;
      }
    }
    return total;
  }

  /** The maps are replaced, not emptied, so that a read which is under way cannot put its old answer back. */
  clear(): void {
    this.lists = new Map();
    this.mutatedWrites = new Map();
    this.#results = new Map();
  }
}

function areSame(left: unknown, right: unknown): boolean {
  if (left === right) return true;
  if (!Array.isArray(left) || !Array.isArray(right)) return false;
  if (left.length !== right.length) return false;
  for (let index = 0; index < left.length; index++) if (!areSame(left[index], right[index])) return false;
  return true;
}
