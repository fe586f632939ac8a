import { kinds } from "../../shared/api/kinds.ts";
import { type TlsPolicySpec, tlsPolicySpec } from "../../shared/api/kuadrant/tls-policy.ts";
import { refTo } from "../../shared/api/object.ts";
import { INVALID } from "../../shared/api/parse.ts";
import { newProblem } from "../../shared/api/problem.ts";
import { checkDuration, invalidPolicy, readSpec } from "../../shared/listener-policies/acceptance.ts";
import type { ListenerPolicyKind } from "../../shared/listener-policies/kind.ts";
import { listAt } from "../../shared/util/json.ts";
import { describeCertificate, desiredCertificate } from "./certificates.ts";
import { tlsStatus } from "./status.ts";

/** Gives each listener that terminates TLS a Certificate, from which cert-manager fills the listener's Secret. */
export const tls: ListenerPolicyKind<TlsPolicySpec> = {
  name: "tls",
  policyKind: kinds.TLSPolicy,
  outputKind: kinds.Certificate,
  operator: "Cert Manager",
  referencedKinds: [kinds.Issuer, kinds.ClusterIssuer],
  statusFields: [],
  assumption: "cert-manager is installed, its issuers are ready, and it issues every Certificate",
  read: (policy) =>
    readSpec(
      policy,
      tlsPolicySpec,
      ({ duration, renewBefore }) =>
        checkDuration(policy, ["spec", "duration"], duration) ??
        checkDuration(policy, ["spec", "renewBefore"], renewBefore),
    ),
  referenceOf: ({ metadata }, { issuerRef: { kind, name } }) =>
    kind === kinds.ClusterIssuer.kind
      ? refTo(kinds.ClusterIssuer, undefined, name)
      : refTo(kinds.Issuer, metadata.namespace, name),
  rejectDangling: (policy) =>
    invalidPolicy(newProblem(policy, INVALID, "unable to find issuer", { field: ["spec", "issuerRef"] })),
  desired: desiredCertificate,
  hostnamesOf: (certificate) => listAt(certificate, ["spec", "dnsNames"]),
  status: tlsStatus,
  describe: describeCertificate,
};
