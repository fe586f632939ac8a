import { kinds } from "../../shared/api/kinds.ts";
import type { ListenerPolicyResources } from "../../shared/listener-policies/kind.ts";

export const tlsResources: ListenerPolicyResources = {
  name: "tls",
  policyKind: kinds.TLSPolicy,
  outputKind: kinds.Certificate,
  referencedKinds: [kinds.Issuer, kinds.ClusterIssuer],
};
