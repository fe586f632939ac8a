import type { DesiredCondition } from "../../shared/api/conditions.ts";
import { kinds } from "../../shared/api/kinds.ts";
import { type DnsPolicySpec, dnsPolicySpec } from "../../shared/api/kuadrant/dns-policy.ts";
import type { KubeObject } from "../../shared/api/object.ts";
import { INVALID } from "../../shared/api/parse.ts";
import { newProblem } from "../../shared/api/problem.ts";
import { encounteredIssues } from "../../shared/gateway-api/policy-status.ts";
import { checkDuration, readSpec } from "../../shared/listener-policies/acceptance.ts";
import type { ListenerPolicyRules } from "../../shared/listener-policies/kind.ts";
import { parseCidr } from "../../shared/util/cidr.ts";
import { fieldAt } from "../../shared/util/json.ts";
import { CLUSTER_NAMESPACE } from "./cluster-namespace.ts";
import { describeRecord, desiredRecord, providersOfMove, whyReplaced } from "./records.ts";
import { dnsStatus } from "./status.ts";

export const dnsRules: ListenerPolicyRules<DnsPolicySpec> = {
  operator: "DNS Operator",
  fixedReference: CLUSTER_NAMESPACE,
  statusFields: ["totalRecords", "recordConditions"],
  drawsOwners: true,
  assumption: "dns-operator is installed, and publishes every DNSRecord",
  read: (policy) =>
    readSpec(
      policy,
      dnsPolicySpec,
      ({ healthCheck, excludeAddresses }) =>
        checkDuration(policy, ["spec", "healthCheck", "interval"], healthCheck?.interval) ??
        checkCidrs(policy, excludeAddresses),
    ),
  referenceOf: (_policy, { loadBalancing }) => loadBalancing && CLUSTER_NAMESPACE,
  polled: { kind: kinds.Secret, refsFor: providersOfMove },
  mustOverlap: true,
  desired: desiredRecord,
  hostnamesOf: (record) => [fieldAt(record, ["spec", "rootHost"])],
  whyReplaced,
  status: dnsStatus,
  describe: describeRecord,
};

function checkCidrs(policy: KubeObject, items: string[] = []): DesiredCondition | undefined {
  const index = items.findIndex((item) => item.includes("/") && !parseCidr(item));
  if (index < 0) return undefined;
  const text = `could not parse the CIDR from the excludeAddresses field invalid CIDR address: ${items[index]}`;
  const cause = newProblem(policy, INVALID, text, { field: ["spec", "excludeAddresses", index] });
  return encounteredIssues(policy, text, { cause, severity: "error" });
}
