import { LISTENER_POLICIES } from "../../functions/index.ts";
import { groupOf, type Kind, kinds } from "../../shared/api/kinds.ts";
import { formatRef, isTerminating, type KubeObject } from "../../shared/api/object.ts";
import { listKinds, type Reader } from "../../shared/kube/client.ts";
import type { ListenerPolicyKind } from "../../shared/listener-policies/kind.ts";
import { sortBy } from "../../shared/util/collections.ts";

export const LISTENER_POLICY_KINDS: ListenerPolicyKind[] = LISTENER_POLICIES;

export function isPolicyKind(kind: Kind): boolean {
  return kind.kind.endsWith("Policy") && groupOf(kind).endsWith("kuadrant.io");
}

/** The policies of every kind, served or not, without those that are being deleted. */
export async function allPolicies(reader: Reader): Promise<KubeObject[]> {
  const policyKinds = Object.values(kinds).filter(isPolicyKind);
  return sortBy(await listKinds(reader, policyKinds), formatRef).filter((policy) => !isTerminating(policy));
}
