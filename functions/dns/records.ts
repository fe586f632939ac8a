// A listener's DNSRecord, and when it must be deleted. dns-operator withdraws the name of a deleted record.

import * as z from "zod";
import { kinds } from "../../shared/api/kinds.ts";
import type { DnsPolicySpec } from "../../shared/api/kuadrant/dns-policy.ts";
import { formatRef, type KubeObject, type Ref, refTo } from "../../shared/api/object.ts";
import { readableItems } from "../../shared/api/parse.ts";
import { fieldProblem, newProblem, type Problem } from "../../shared/api/problem.ts";
import { hasHostname, type Listener } from "../../shared/gateway-api/graph.ts";
import type { AcceptedPolicy, Desired } from "../../shared/listener-policies/kind.ts";
import type { Settings } from "../../shared/runtime/settings.ts";
import { present } from "../../shared/util/collections.ts";
import { canonicalDuration } from "../../shared/util/duration.ts";
import { sha256 } from "../../shared/util/hash.ts";
import { fieldAt, type JsonRecord, recordAt } from "../../shared/util/json.ts";
import { loadBalancedEndpoints, publishedAddresses, simpleEndpoints } from "./endpoints.ts";

const endpointList = readableItems(
  z.object({
    dnsName: z.string(),
    recordType: z.string(),
    targets: z.array(z.string()).default([]),
    providerSpecific: z.array(z.object({ name: z.string(), value: z.string() }).partial()).default([]),
  }),
);

/** Why no record can be made for a hostname, whatever its addresses. */
export function whyUnpublishable(
  hostname: string,
  { object, spec, referenced }: AcceptedPolicy<DnsPolicySpec>,
): Problem | undefined {
  if (!hostname.includes(".")) return newProblem(object, "BadHostname", `the hostname ${hostname} has no dot`);
  if (!spec.loadBalancing) return undefined;
  if (spec.loadBalancing.weight < 0)
    return fieldProblem(object, ["spec", "loadBalancing", "weight"], "BadWeight", "must not be negative");
  return referenced?.metadata.uid
    ? undefined
    : newProblem(object, "NoClusterId", "the Namespace kube-system, whose uid names the cluster, was not found");
}

export function desiredRecord(
  listener: Listener,
  policy: AcceptedPolicy<DnsPolicySpec>,
  stored: KubeObject | undefined,
  settings: Settings,
): Desired {
  const { name, owner: gateway, hostname, addresses: all, attachedRoutes } = listener;
  if (!hasHostname(listener)) return { action: "keep", reason: "it has no hostname" };
  const problem = whyUnpublishable(hostname, policy);
  if (problem) return { action: "keep", reason: problem.message, problem };
  // A gateway's controller can leave a listener out of its status, which is no reason to delete.
  // What the status does say counts, since fail-over between clusters relies on that.
  if (attachedRoutes === undefined) return { action: "keep", reason: "the gateway's status does not list it" };
  if (attachedRoutes <= 0) return { action: "delete", reason: "no route is attached to it" };
  const [from, to] = providersOfMove(policy, stored).map((ref) => policy.references.get(formatRef(ref)));
  if (from && !to) {
    const field = ["spec", "providerRefs", 0, "name"];
    const missing = fieldProblem(
      policy.object,
      field,
      "ProviderNotFound",
      `there is no such Secret, so the record stays with ${formatRef(from)}`,
    );
    if (publishedAddresses(all, policy.spec.excludeAddresses))
      return { action: "keep", reason: missing.message, problem: missing, isPolled: true };
  }
  const { providerRefs, delegate, healthCheck, loadBalancing, excludeAddresses } = policy.spec;
  const addresses = publishedAddresses(all, excludeAddresses);
  if (!addresses)
    return { action: "delete", reason: all.length > 0 ? "every address is excluded" : "the gateway has no address" };

  const clusterId = policy.referenced?.metadata.uid ?? "";
  const spec = {
    rootHost: hostname,
    providerRef: providerRefs?.[0],
    delegate: delegate || undefined,
    healthCheck: healthCheck && { ...healthCheck, interval: canonicalDuration(healthCheck.interval) },
    endpoints: loadBalancing
      ? loadBalancedEndpoints(hostname, addresses, { ...loadBalancing, clusterId, gateway }, settings)
      : simpleEndpoints(hostname, addresses, settings),
    // The CRD refuses an update that removes this.
    ownerID: fieldAt(stored, ["spec", "ownerID"]),
  };
  return { action: "write", spec, labels: { "kuadrant.io/listener-name": asLabel(name) } };
}

/** A listener's name can have 253 characters, and a label's value 63. */
function asLabel(name: string): string {
  return name.length <= 63 ? name : `${name.slice(0, 54)}-${sha256(name).slice(0, 8)}`;
}

/** dns-operator copies the provider to the status once, and then reads only that. */
function providerOf(record: KubeObject): unknown {
  return fieldAt(record, ["status", "providerRef", "name"]) || fieldAt(record, ["spec", "providerRef", "name"]);
}

/** The Secrets of a record's provider and of its policy's, if those differ. A mistyped name must not withdraw the record. */
export function providersOfMove(
  { object, spec }: Pick<AcceptedPolicy<DnsPolicySpec>, "object" | "spec">,
  record: KubeObject | undefined,
): Ref[] {
  const names = [record && providerOf(record), spec.providerRefs?.[0]?.name];
  if (!names.every(Boolean) || names[0] === names[1]) return [];
  return names.map((name) => refTo(kinds.Secret, object.metadata.namespace, String(name)));
}

/** The CRD forbids the first two changes, and dns-operator cannot make the others. */
export function whyReplaced(stored: KubeObject, spec: JsonRecord): string | undefined {
  const before = recordAt(stored, ["spec"]);
  if (before.rootHost !== spec.rootHost) return `its hostname changes from ${before.rootHost} to ${spec.rootHost}`;
  if (Boolean(before.delegate) !== Boolean(spec.delegate)) return "its delegate changes";
  const provider = fieldAt(spec, ["providerRef", "name"]);
  // A record that names no provider has the default one, which may be the one that is named now.
  const isMoved = provider ? provider !== providerOf(stored) : before.providerRef !== undefined;
  if (isMoved) return `its provider changes to ${provider ?? "the default one"}`;
  const clash = clashBetween(before, spec);
  return clash && `${clash.dnsName} changes from ${clash.from} to ${clash.to}`;
}

/** A name that has a CNAME in one of the specs and addresses in the other. DNS does not allow both. */
export function clashBetween(one: unknown, other: unknown): { dnsName: string; from: string; to: string } | undefined {
  const first = endpointList.parse(fieldAt(one, ["endpoints"]));
  const second = endpointList.parse(fieldAt(other, ["endpoints"]));
  const clashes = second.map(({ dnsName, recordType: to }) => {
    const from = first.find((endpoint) => endpoint.dnsName === dnsName)?.recordType;
    return from !== undefined && (from === "CNAME") !== (to === "CNAME") && { dnsName, from, to };
  });
  return present(clashes)[0];
}

export function describeRecord(spec: JsonRecord): string[] {
  return endpointList
    .parse(spec.endpoints)
    .map(({ dnsName, recordType, targets, providerSpecific }) =>
      [
        `${dnsName} ${recordType} ${targets.join(" ")}`,
        ...providerSpecific.map(({ name, value }) => `${name} ${value}`),
      ].join(", "),
    );
}
