import { kinds } from "../../shared/api/kinds.ts";
import type { ListenerPolicyResources } from "../../shared/listener-policies/kind.ts";

export const dnsResources: ListenerPolicyResources = {
  name: "dns",
  policyKind: kinds.DNSPolicy,
  outputKind: kinds.DNSRecord,
  referencedKinds: [],
};
