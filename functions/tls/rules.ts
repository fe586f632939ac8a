import { kinds } from "../../shared/api/kinds.ts";
import { type TlsPolicySpec, tlsPolicySpec } from "../../shared/api/kuadrant/tls-policy.ts";
import { refTo } from "../../shared/api/object.ts";
import { INVALID } from "../../shared/api/parse.ts";
import { newProblem } from "../../shared/api/problem.ts";
import { checkDuration, invalidPolicy, readSpec } from "../../shared/listener-policies/acceptance.ts";
import type { ListenerPolicyRules } from "../../shared/listener-policies/kind.ts";
import { listAt } from "../../shared/util/json.ts";
import { describeCertificate, desiredCertificate } from "./certificates.ts";
import { tlsStatus } from "./status.ts";

export const tlsRules: ListenerPolicyRules<TlsPolicySpec> = {
  operator: "Cert Manager",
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
