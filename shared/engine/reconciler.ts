import type { Kind } from "../api/kinds.ts";
import { isNamespaceName } from "../api/names.ts";
import type { Metadata } from "../api/object.ts";
import type { Reader, Selector } from "../kube/client.ts";
import { unique } from "../util/collections.ts";
import type { Plan, Write } from "./plan.ts";

export interface Watch {
  kind: Kind;
  selector?: Selector;
  /** The keys that a change to this object wakes. */
  keys(metadata: Metadata): string[];
  /** True for a modification that wakes nothing, since the function made it itself. */
  isOwnWrite?(metadata: Metadata, hasNewGeneration: boolean): boolean;
}

export type Verb = "get" | "list" | "watch" | "create" | "update" | "patch" | "delete";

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

export interface Reconciler<Snapshot = unknown> {
  name: string;
  /** What one pass covers. Every resync wakes `CLUSTER_KEY`; an object's key is its `namespace/name`. */
  scope: "cluster" | "namespace" | "object";
  permissions: Permission[];
  watches: Watch[];
  /** Reads outputs before inputs, so that a plan made from old inputs meets a conflict rather than undoing a newer one. */
  read(reader: Reader, key: string): Promise<Snapshot>;
  plan(snapshot: Snapshot, now: Date): Plan;
  /** Lets a pass start from the store's `watched` view. At the first write that fails this test, it starts again from a full read. */
  isSafeOnWatchedView?(write: Write): boolean;
}

/** Every key that a function has work for. */
export async function allKeys({ scope, watches }: Reconciler, reader: Reader): Promise<string[]> {
  if (scope === "cluster") return [CLUSTER_KEY];
  const keys = await Promise.all(
    watches.map(async ({ kind, selector, keys }) => {
      const objects = (await reader.list(kind, selector)) ?? [];
      return objects.flatMap(({ metadata }) => keys(metadata));
    }),
  );
  return unique(keys.flat());
}

/** A second spelling of a key would let its work run in two places at once. */
export function keyProblem({ name, scope }: Reconciler, key: string): string | undefined {
  if (scope === "cluster") return key === CLUSTER_KEY ? undefined : `the only key of ${name} is "${CLUSTER_KEY}"`;
  if (scope === "namespace") return isNamespaceName(key) ? undefined : `a key of ${name} is a namespace`;
  return /^[a-z0-9-]+\/[a-z0-9][a-z0-9.-]*$/.test(key) ? undefined : `a key of ${name} is namespace/name`;
}
