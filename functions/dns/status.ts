// A DNSPolicy's status, from the conditions that dns-operator gives its records. Most words are kuadrant-operator's.

import {
  type Condition,
  conditionOf,
  type DesiredCondition,
  isOutdated,
  storedConditions,
  trueCondition,
} from "../../shared/api/conditions.ts";
import type { DnsPolicySpec } from "../../shared/api/kuadrant/dns-policy.ts";
import { ageKey, formatRef, isTerminating, type KubeObject } from "../../shared/api/object.ts";
import { newProblem, type Problem } from "../../shared/api/problem.ts";
import { hasHostname } from "../../shared/gateway-api/graph.ts";
import { encounteredIssues, enforcedCondition, NO_ATTACHED_ROUTES } from "../../shared/gateway-api/policy-status.ts";
import type { KindStatus, PolicyOutcome } from "../../shared/listener-policies/kind.ts";
import { groupBy, present } from "../../shared/util/collections.ts";
import { fieldAt, listAt } from "../../shared/util/json.ts";
import { publishedAddresses } from "./endpoints.ts";
import { clashBetween, whyUnpublishable } from "./records.ts";

const HEALTHY = "SubResourcesHealthy";
const NO_ADDRESSES = "no valid status addresses to use on gateway";

export function dnsStatus(outcome: PolicyOutcome<DnsPolicySpec>): KindStatus {
  const { object, spec, outputs: records } = outcome;
  const enforced = enforcement(object, records);
  return {
    Enforced: { ...enforced, message: present([enforced.message, whyNoRecords(outcome)]).join(" : ") },
    others: { [HEALTHY]: spec.healthCheck && health(object, records) },
    fields: { totalRecords: records.length || undefined, recordConditions: recordConditions(records) },
    problems: records.flatMap((record) => clashOf(record, outcome) ?? []),
  };
}

/** dns-operator never publishes the newer of two such records. */
function clashOf(record: KubeObject, { object, neighbours }: PolicyOutcome<DnsPolicySpec>): Problem | undefined {
  const hostOf = (one: KubeObject): unknown => fieldAt(one, ["spec", "rootHost"]);
  const older = neighbours.filter((one) => hostOf(one) === hostOf(record) && ageKey(one) < ageKey(record));
  const problems = older.map((other) => {
    const clash = clashBetween(other.spec, record.spec);
    return (
      clash &&
      newProblem(
        object,
        "RecordConflict",
        `${clash.dnsName} cannot get a record of type ${clash.to}, since ${formatRef(other)} gives it one of type ${clash.from}`,
      )
    );
  });
  return present(problems)[0];
}

/** A record that lacks the condition does not count. */
function failing(records: KubeObject[], type: string): KubeObject[] {
  return records.filter((record) => conditionOf(record, type)?.status === "False");
}

function namesOf(records: KubeObject[]): string {
  return records.map(({ metadata }) => `${metadata.name} `).join("");
}

function enforcement(policy: KubeObject, records: KubeObject[]): DesiredCondition {
  if (records.length === 0)
    return encounteredIssues(policy, "no DNSRecords created based on policy and gateway configuration");
  const unready = records.filter((record) => !isPublished(record));
  if (unready.length === 0) return enforcedCondition(policy);
  if (unready.length < records.length)
    return enforcedCondition(policy, `partially enforced. Not ready DNSRecords are: ${namesOf(unready)}`);
  const isTransient = failing(records, "Ready").length === 0;
  return encounteredIssues(policy, "policy is not enforced on any DNSRecord: not a single DNSRecord is ready", {
    isTransient,
  });
}

/** Just after an edit, `Ready` is still about the old addresses. */
function isPublished(record: KubeObject): boolean {
  const ready = conditionOf(record, "Ready");
  return ready?.status === "True" && !isOutdated(ready, record) && !isTerminating(record);
}

function whyNoRecords(outcome: PolicyOutcome<DnsPolicySpec>): string | undefined {
  const named = outcome.listeners.flatMap(({ listener, isOwn }) => (isOwn && hasHostname(listener) ? listener : []));
  const addresses = named[0]?.addresses ?? [];
  if (addresses.length === 0) return NO_ADDRESSES;
  if (!named.some(({ attachedRoutes = 0 }) => attachedRoutes > 0)) return NO_ATTACHED_ROUTES;
  const isPublishable = named.some(({ hostname }) => !whyUnpublishable(hostname, outcome));
  return isPublishable && !publishedAddresses(addresses, outcome.spec.excludeAddresses) ? NO_ADDRESSES : undefined;
}

function health(policy: KubeObject, records: KubeObject[]): DesiredCondition {
  const unhealthy = failing(records, "Healthy");
  if (unhealthy.length === 0)
    return trueCondition(HEALTHY, records.length > 0 ? "All sub-resources are healthy" : "No sub-resources present");
  const text = "not all sub-resources of policy are passing the policy defined health check";
  return encounteredIssues(policy, `${text}. Not healthy DNSRecords are: ${namesOf(unhealthy)}`);
}

function recordConditions(records: KubeObject[]): Record<string, Condition[]> | undefined {
  const byHost = [...groupBy(records, (record) => String(fieldAt(record, ["spec", "rootHost"])))];
  const troubled = byHost
    .map(([host, own]) => [host, own.flatMap(untrueConditions)] as const)
    .filter(([, { length }]) => length > 0);
  return troubled.length > 0 ? Object.fromEntries(troubled) : undefined;
}

function untrueConditions({ status }: KubeObject): Condition[] {
  const statuses = [status, fieldAt(status, ["healthCheck"]), ...listAt(status, ["healthCheck", "probes"])];
  const all = statuses.flatMap((one) => storedConditions.safeParse(fieldAt(one, ["conditions"])).data ?? []);
  return all.filter((condition) => condition.status !== "True");
}
