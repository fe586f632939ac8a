import type { Kind } from "../api/kinds.ts";
import { isNamespaceName } from "../api/names.ts";
import type { Metadata } from "../api/object.ts";
import type { Cache } from "../kube/cache.ts";
import type { Reader, Selector } from "../kube/client.ts";
import type { Write } from "../kube/writes.ts";
import { present, unique } from "../util/collections.ts";
import type { Lookup, Steps } from "./steps.ts";

export interface Watch {
  kind: Kind;
  selector?: Selector;
  /** The keys that a change to this object wakes. */
  keys?(metadata: Metadata): string[];
  /**
   * For objects that keys wait for without owning them: whether a key reads this kind in that namespace. When one comes,
   * goes or gets a new spec, it wakes those of these keys that some other watched object has.
   */
  isReadBy?(key: string, namespace: string | undefined): boolean;
  /** With `isReadBy`: any change wakes those keys, and not only a new spec. */
  isStatusRead?: boolean;
  /** True for a modification that wakes nothing, such as one that the function made itself. */
  ignores?(metadata: Metadata, hasNewGeneration: boolean): boolean;
  /** A new spec wakes the keys together with the status that follows it, or after a second if none does. */
  awaitsStatus?: boolean;
  /** Annotations whose change counts as a new generation, though Kubernetes makes none for it. */
  specAnnotations?: string[];
  /** Whether a new object may call for new protection, or a new spec too. No throttle holds such a change back. */
  urgentWhen?: "added" | "edited";
}

type Verb = "get" | "list" | "watch" | "create" | "update" | "patch" | "delete";

/** What a function may do, in every namespace. The chart's roles are made from this. */
export interface Permission {
  kinds: Kind[];
  verbs: Verb[];
  /** `update` on `finalizers` is what some clusters demand before an object may name its owner. */
  subresource?: "status" | "finalizers" | "proxy";
  names?: string[];
}

/** The only key of a function that looks at the whole cluster at once. */
export const CLUSTER_KEY = "cluster";

/** All that the watcher knows of a function. The function's `watches.ts` exports it. */
export interface WatchedFunction {
  name: string;
  /** What one key stands for. The key of an object is its `namespace/name`, and every resync wakes `CLUSTER_KEY`. */
  scope: "cluster" | "namespace" | "object";
  /** For the part of the work that spans namespaces: one more key, which is no valid name. Every resync wakes it. */
  extraKey?: string;
  watches: Watch[];
  /** Lets a reconcile start from the watched view. At the first write that is not safe, it starts again from consistent lists. */
  usesWatchedView?: boolean;
}

export interface Reconciler<Snapshot = unknown> extends WatchedFunction {
  permissions: Permission[];
  /** Must read outputs before inputs. A write that is based on old inputs then meets a conflict, and undoes no newer one. */
  read(reader: Reader, key: string, now: Date): Promise<Snapshot>;
  /** Does no I/O itself: it yields steps, and the engine carries them out. */
  reconcile(snapshot: Snapshot, context: ReconcileContext): Steps;
  /**
   * True if the write is safe. A list of lookups, each for a whole kind or one object, means that it is safe only if
   * consistent reads of those match the view. Without this method, no write is safe.
   */
  isSafeOnWatchedView?(write: Write, cache: Cache): boolean | Lookup[];
  /** For a key that many tenants share. A conflict then fails only its own write, once that has been retried where it can be. */
  isolatesConflicts?: boolean;
}

export interface ReconcileContext {
  now: Date;
  cache: Cache;
  /** Whether a watched change has brought this reconcile. Any other, such as a resync, must leave no work for later. */
  isChange?: boolean;
  /** Whether that change may call for new protection. See `urgentWhen`. */
  isUrgent?: boolean;
}

/** The keys that a function has whatever the cluster holds. */
export function singletonKeys({ scope, extraKey }: WatchedFunction): string[] {
  return present([scope === "cluster" && CLUSTER_KEY, extraKey]);
}

/** Every key that a function has work for. */
export async function allKeys(reconciler: WatchedFunction, reader: Reader): Promise<string[]> {
  const keysOf = async ({ kind, selector, keys }: Watch): Promise<string[]> => {
    if (!keys) return [];
    const objects = await reader.list(kind, selector);
    return (objects ?? []).flatMap(({ metadata }) => keys(metadata));
  };
  const found = reconciler.scope === "cluster" ? [] : await Promise.all(reconciler.watches.map(keysOf));
  return unique([...singletonKeys(reconciler), ...found.flat()]);
}

/** A second spelling of a key would let its work run in two places at once. */
export function keyProblem({ name, scope, extraKey }: WatchedFunction, key: string): string | undefined {
  if (key === extraKey) return undefined;
  if (scope === "cluster") return key === CLUSTER_KEY ? undefined : `the only key of ${name} is "${CLUSTER_KEY}"`;
  if (scope === "namespace") return isNamespaceName(key) ? undefined : `a key of ${name} is a namespace`;
  return /^[a-z0-9-]+\/[a-z0-9][a-z0-9.-]*$/.test(key) ? undefined : `a key of ${name} is namespace/name`;
}
