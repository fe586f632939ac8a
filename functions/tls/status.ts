// A TLSPolicy is enforced once its issuer is ready, and the Certificate of every listener under its target.

import { conditionOf, type DesiredCondition, isOutdated, isReady } from "../../shared/api/conditions.ts";
import type { TlsPolicySpec } from "../../shared/api/kuadrant/tls-policy.ts";
import { isTerminating, type KubeObject } from "../../shared/api/object.ts";
import { newProblem, type Problem } from "../../shared/api/problem.ts";
import { encounteredIssues, enforcedCondition } from "../../shared/gateway-api/policy-status.ts";
import type { KindStatus, PolicyOutcome } from "../../shared/listener-policies/kind.ts";
import { groupBy, present } from "../../shared/util/collections.ts";
import { fieldAt, listAt } from "../../shared/util/json.ts";
import { secretsOf } from "./certificates.ts";

const SHARED_SECRET_ADVICE =
  ". Shared TLS certificates refs between listeners not supported. Use unique certificates refs in the Gateway listeners to fully enforce policy";

export function tlsStatus(outcome: PolicyOutcome<TlsPolicySpec>): KindStatus {
  const { object, referenced: issuer, listeners } = outcome;
  // One that a rejected policy has left as it was may be for an earlier hostname.
  const certificates = listeners
    .filter(({ listener }) => secretsOf(listener).value)
    .map(({ listener, output }) =>
      listAt(output, ["spec", "dnsNames"]).includes(listener.hostname) ? output : undefined,
    );
  const unready =
    issuer && !isReady(issuer)
      ? encounteredIssues(object, `${issuer.kind} not ready`)
      : certificates.map((certificate) => unreadiness(object, certificate)).find(Boolean);
  const isIdle = certificates.length === 0 && listeners.every(({ output }) => !output);
  const idle =
    isIdle &&
    newProblem(
      object,
      "NoCertificates",
      "none of its listeners has a hostname and terminates TLS with Secrets of its namespace",
    );
  return { Enforced: unready ?? enforcedCondition(object), problems: present([idle, ...sharedSecrets(outcome)]) };
}

function unreadiness(policy: KubeObject, certificate: KubeObject | undefined): DesiredCondition | undefined {
  if (!certificate || isTerminating(certificate)) return encounteredIssues(policy, "certificate not found");
  const { name } = certificate.metadata;
  const ready = conditionOf(certificate, "Ready");
  // Just after an edit, `Ready` is still about the old hostname or issuer.
  if (!ready || isOutdated(ready, certificate))
    return encounteredIssues(policy, `certificate ${name} not ready`, { isTransient: true });
  if (ready.status === "True") return undefined;
  const { reason = "", message = "" } = ready;
  const advice = reason === "IncorrectCertificate" ? SHARED_SECRET_ADVICE : "";
  return encounteredIssues(policy, `certificate ${name} is not ready: ${reason} - ${message}${advice}`);
}

/** cert-manager lets only one Certificate fill a Secret. */
function sharedSecrets({ object, listeners }: PolicyOutcome<TlsPolicySpec>): Problem[] {
  const bySecret = groupBy(listeners, ({ output }) => fieldAt(output, ["spec", "secretName"]));
  return [...bySecret].flatMap(([secret, sharing]) => {
    const names = sharing.map(({ listener }) => listener.name).join(" and ");
    const message = `listeners ${names} share the Secret ${secret}, and only one of their Certificates can fill it`;
    return secret && sharing.length > 1 ? newProblem(object, "SharedSecret", message) : [];
  });
}
