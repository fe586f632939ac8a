// A listener's Certificate. Its fields are kuadrant-operator's to the byte, since any change makes cert-manager issue again.

import type { TlsPolicySpec } from "../../shared/api/kuadrant/tls-policy.ts";
import { formatRef, type KubeObject } from "../../shared/api/object.ts";
import type { Parsed } from "../../shared/api/parse.ts";
import { newProblem } from "../../shared/api/problem.ts";
import { hasHostname, type Listener } from "../../shared/gateway-api/graph.ts";
import type { AcceptedPolicy, Desired } from "../../shared/listener-policies/kind.ts";
import { present, unlessEmpty } from "../../shared/util/collections.ts";
import { canonicalDuration } from "../../shared/util/duration.ts";
import { fieldAt, type JsonRecord, listAt, recordAt } from "../../shared/util/json.ts";

const DEFAULT_USAGES = ["digital signature", "key encipherment"];

/** The Secrets that the listener's Certificate may fill, or why it gets none. */
export function secretsOf(listener: Listener): Parsed<string[], string> {
  const { owner: gateway, tls } = listener;
  if (tls?.mode !== "Terminate") return { problem: "it does not terminate TLS" };
  if (!hasHostname(listener)) return { problem: "it has no hostname" };
  const { certificateRefs } = tls;
  if (certificateRefs.length === 0) return { problem: "it has no certificateRefs" };
  const areLocalSecrets = certificateRefs.every(
    ({ group, kind, namespace = gateway.metadata.namespace }) =>
      ["", "core"].includes(group) && kind === "Secret" && namespace === gateway.metadata.namespace,
  );
  if (!areLocalSecrets) return { problem: "not all of its certificateRefs are Secrets in the gateway's namespace" };
  return { value: certificateRefs.map(({ name }) => name) };
}

export function desiredCertificate(
  listener: Listener,
  { object, spec }: AcceptedPolicy<TlsPolicySpec>,
  stored: KubeObject | undefined,
): Desired {
  const { value: secrets, problem } = secretsOf(listener);
  if (!secrets) {
    // A listener that still terminates TLS may well go on using the Secret, so its renewal must not end.
    const isInUse = stored && listener.tls?.mode === "Terminate";
    const kept = isInUse && newProblem(object, "CertificateKept", `${problem}, so ${formatRef(stored)} stays as it is`);
    return kept ? { action: "keep", reason: problem, problem: kept } : { action: "delete", reason: problem };
  }
  const {
    issuerRef,
    commonName,
    duration,
    renewBefore,
    usages = DEFAULT_USAGES,
    revisionHistoryLimit,
    privateKey,
  } = spec;
  return {
    action: "write",
    spec: {
      dnsNames: [listener.hostname],
      // One Certificate fills one Secret. It stays with the one that it has.
      secretName: secrets.find((name) => name === fieldAt(stored, ["spec", "secretName"])) ?? secrets[0],
      issuerRef: { ...issuerRef, group: issuerRef.group || undefined },
      commonName: commonName || undefined,
      duration: duration && canonicalDuration(duration),
      renewBefore: renewBefore && canonicalDuration(renewBefore),
      usages: unlessEmpty(usages),
      revisionHistoryLimit,
      privateKey: privateKey && { ...privateKey, size: privateKey.size || undefined },
    },
  };
}

export function describeCertificate(spec: JsonRecord): string[] {
  const { kind = "Issuer", name } = recordAt(spec, ["issuerRef"]);
  const parts = present([
    `${listAt(spec, ["dnsNames"]).join(" and ")} from ${kind} ${name}`,
    `into Secret ${spec.secretName}`,
    spec.duration !== undefined && `valid for ${spec.duration}`,
  ]);
  return [parts.join(", ")];
}
