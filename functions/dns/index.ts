import { kinds } from "../../shared/api/kinds.ts";
import type { ListenerPolicyResources } from "../../shared/listener-policies/kind.ts";
import { CLUSTER_NAMESPACE } from "./cluster-namespace.ts";

/** Gives each listener that has a hostname and a route a DNSRecord, which dns-operator publishes. */
export const dns: ListenerPolicyResources = {
  name: "dns",
  policyKind: kinds.DNSPolicy,
  outputKind: kinds.DNSRecord,
  referencedKinds: [],
  fixedReference: CLUSTER_NAMESPACE,
  loadRules: async () => (await import("./rules.ts")).dnsRules,
};
