import { kinds } from "../../shared/api/kinds.ts";
import type { ListenerPolicyResources } from "../../shared/listener-policies/kind.ts";

/** Gives each listener that terminates TLS a Certificate, from which cert-manager fills the listener's Secret. */
export const tls: ListenerPolicyResources = {
  name: "tls",
  policyKind: kinds.TLSPolicy,
  outputKind: kinds.Certificate,
  referencedKinds: [kinds.Issuer, kinds.ClusterIssuer],
  loadRules: async () => (await import("./rules.ts")).tlsRules,
};
