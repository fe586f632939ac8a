import { LISTENER_POLICIES } from "../../functions/index.ts";
import { type ListenerPolicyKind, loadKind } from "../../shared/listener-policies/kind.ts";

export const LISTENER_POLICY_KINDS: ListenerPolicyKind[] = await Promise.all(LISTENER_POLICIES.map(loadKind));
