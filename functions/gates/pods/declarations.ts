// The checks that pods name. Several owners can share a version, as the Deployments of one Helm chart do.
import {
  CHECK_KEYS,
  CHECK_LISTS,
  type CheckList,
  keptnValue,
  revisionOf,
  workloadOwnerOf,
} from "../../../shared/api/keptn/keys.ts";
import type { WorkloadSpec } from "../../../shared/api/keptn/versions.ts";
import { kinds } from "../../../shared/api/kinds.ts";
import { formatRef, type KubeObject } from "../../../shared/api/object.ts";
import { type Steps, together } from "../../../shared/engine/steps.ts";
import { groupBy, present, sortBy, splitList, unique, unlessEmpty } from "../../../shared/util/collections.ts";
import { sameJson } from "../../../shared/util/json.ts";
import type { NamespaceState } from "../state.ts";

const TEMPLATE_HASH_LABELS = ["pod-template-hash", "rollouts-pod-template-hash"];

export type Declaration = Omit<WorkloadSpec, "app" | "version" | "resourceReference">;

export function declarationOf({ metadata }: KubeObject): Declaration {
  const items = (keptnValue(metadata, "metadata") ?? "").split(",").map((item) => item.split("="));
  // zod leaves `__proto__` out of what it parses, so a version with that key would never look up to date.
  const pairs = items.filter((pair) => pair.length === 2 && pair[0] !== "__proto__");
  return declaration((list) => splitList(keptnValue(metadata, CHECK_KEYS[list]) ?? ""), pairs);
}

/** Everything that any of them declares. Fields of a spec that are no part of a declaration are left out. */
export function merged(declarations: Declaration[]): Declaration {
  const pairs = declarations.flatMap(({ metadata = {} }) => Object.entries(metadata));
  return declaration((list) => declarations.flatMap((one) => one[list] ?? []), pairs);
}

function declaration(checksOf: (list: CheckList) => string[], pairs: string[][]): Declaration {
  const lists = Object.fromEntries(CHECK_LISTS.map((list) => [list, unlessEmpty(unique(checksOf(list)))]));
  return { ...lists, metadata: pairs.length > 0 ? Object.fromEntries(pairs) : undefined };
}

/**
 * What the pods of one version, given oldest first, ask for together. Each Deployment or other parent counts with its
 * newest template alone, so that editing a template corrects its checks.
 */
export function* declaredBy(state: NamespaceState, pods: KubeObject[]): Steps<Declaration> {
  const byParent = sortBy(groupBy(pods, parentOf), ([parent]) => parent);
  return merged(present(yield* together(byParent.map(([, own]) => newestDeclaration(state, own)))));
}

/** A ReplicaSet is named after its parent and its template's hash, so no read is needed. */
function parentOf(pod: KubeObject): string {
  const owner = workloadOwnerOf(pod.metadata);
  if (!owner) return formatRef(pod);
  const [hash] = present(TEMPLATE_HASH_LABELS.map((label) => pod.metadata.labels?.[label]));
  return `${owner.kind} ${hash && owner.name.endsWith(`-${hash}`) ? owner.name.slice(0, -hash.length) : owner.name}`;
}

/** The newest pod can be a replacement from an old ReplicaSet, so revisions decide where pods disagree. */
function* newestDeclaration(state: NamespaceState, pods: KubeObject[]): Steps<Declaration | undefined> {
  const declarations = pods.map(declarationOf);
  if (declarations.every((one) => sameJson(one, declarations[0]))) return declarations[0];
  const revisions = yield* together(pods.map((pod) => revisionOfOwner(state, pod)));
  return declarations[revisions.lastIndexOf(Math.max(...revisions))];
}

/** A ReplicaSet without a revision is one that `sluice diff` made up for an edit, and so the newest. */
function* revisionOfOwner(state: NamespaceState, pod: KubeObject): Steps<number> {
  const owner = workloadOwnerOf(pod.metadata);
  const set = owner?.kind === kinds.ReplicaSet.kind && (yield* state.get(kinds.ReplicaSet, owner.name));
  return set ? (revisionOf(set) ?? Infinity) : 0;
}
