import * as z from "zod";
import type { JsonRecord } from "../util/json.ts";
import type { Column, Definition } from "./definition.ts";
import { inProcessConfiguration } from "./in-process-configuration.ts";
import * as keptnChecks from "./keptn/checks.ts";
import * as keptnEvaluations from "./keptn/evaluations.ts";
import * as keptnMetrics from "./keptn/metrics.ts";
import * as keptnVersions from "./keptn/versions.ts";
import { crdNameOf, groupOf, isClusterScoped, type Kind, kinds, pluralOf } from "./kinds.ts";
import { authPolicySpec } from "./kuadrant/auth-policy.ts";
import { dnsPolicySpec, dnsPolicyStatus } from "./kuadrant/dns-policy.ts";
import { planPolicySpec, telemetryPolicySpec } from "./kuadrant/extension-policies.ts";
import { kuadrantSpec, kuadrantStatus } from "./kuadrant/kuadrant.ts";
import { limitadorSpec, limitadorStatus } from "./kuadrant/limitador.ts";
import { policyStatus } from "./kuadrant/policy.ts";
import { policySpec, tokenPolicySpec } from "./kuadrant/rate-limit-policy.ts";
import { tlsPolicySpec } from "./kuadrant/tls-policy.ts";
import type { KubeObject } from "./object.ts";

function conditionColumn(name: string, type: string, field: string): Column {
  const priority = field === "message" ? 1 : undefined;
  return { name, type: "string", jsonPath: `.status.conditions[?(@.type=="${type}")].${field}`, priority };
}

const readyColumns = [
  conditionColumn("Ready", "Ready", "status"),
  conditionColumn("Reason", "Ready", "reason"),
  conditionColumn("Message", "Ready", "message"),
];

/** `explained` is the condition that says what is wrong. */
const policyColumns = (explained: string): Column[] => [
  { name: "TargetKind", type: "string", jsonPath: ".spec.targetRef.kind" },
  { name: "TargetName", type: "string", jsonPath: ".spec.targetRef.name" },
  { name: "TargetSection", type: "string", jsonPath: ".spec.targetRef.sectionName", priority: 1 },
  conditionColumn("Accepted", "Accepted", "status"),
  conditionColumn("Enforced", "Enforced", "status"),
  conditionColumn("Reason", explained, "reason"),
  conditionColumn("Message", explained, "message"),
];

const policyParts = {
  status: policyStatus,
  labels: { "gateway.networking.k8s.io/policy": "inherited" },
  columns: policyColumns("Enforced"),
};

const listenerPolicyParts = { labels: { "gateway.networking.k8s.io/policy": "direct" }, columns: policyParts.columns };

const extensionParts = { status: policyStatus, columns: policyColumns("Accepted") };

export const definitions: Definition[] = [
  {
    kind: kinds.Limitador,
    description: "A Limitador rate limit server and its limits.",
    spec: limitadorSpec,
    status: limitadorStatus,
    columns: [...readyColumns, { name: "Host", type: "string", jsonPath: ".status.service.host", priority: 1 }],
  },
  {
    kind: kinds.Kuadrant,
    description: "Turns policies on for the cluster. Only the oldest one is acted on.",
    spec: kuadrantSpec,
    status: kuadrantStatus,
    columns: [...readyColumns, { name: "mTLS", type: "boolean", jsonPath: ".status.mtlsLimitador" }],
  },
  {
    kind: kinds.RateLimitPolicy,
    description: "Rate limits for a Gateway, a route, or one listener or rule.",
    spec: policySpec,
    ...policyParts,
  },
  {
    kind: kinds.TokenRateLimitPolicy,
    description: "Limits on the tokens that a language model's responses report, for a Gateway or an HTTPRoute.",
    spec: tokenPolicySpec,
    ...policyParts,
  },
  {
    kind: kinds.AuthPolicy,
    description: "Authentication and authorization for a Gateway, a route, or one listener or rule.",
    spec: authPolicySpec,
    ...policyParts,
  },
  {
    kind: kinds.PlanPolicy,
    description: "Sorts authenticated callers into tiers, each with its own rate limits.",
    spec: planPolicySpec,
    ...extensionParts,
  },
  {
    kind: kinds.TelemetryPolicy,
    description: "Labels for the metrics of the requests through a Gateway.",
    spec: telemetryPolicySpec,
    ...extensionParts,
  },
  {
    kind: kinds.TLSPolicy,
    description: "Certificates from cert-manager for the listeners of a Gateway.",
    spec: tlsPolicySpec,
    status: policyStatus,
    ...listenerPolicyParts,
  },
  {
    kind: kinds.DNSPolicy,
    description: "DNS records for the hostnames of a Gateway's listeners.",
    spec: dnsPolicySpec,
    status: dnsPolicyStatus,
    ...listenerPolicyParts,
  },
  ...keptnVersions.definitions,
  ...keptnChecks.definitions,
  ...keptnEvaluations.definitions,
  ...keptnMetrics.definitions,
  inProcessConfiguration,
];

/** The CRDs of the kinds that Sluice serves. */
export function customResourceDefinitions(): KubeObject[] {
  return definitions.map(({ kind, description, spec, status, rules, ...options }) => {
    const whole = z.object({ spec, status }).partial().describe(description);
    const schema = z.toJSONSchema(whole, { target: "openapi-3.0", io: "input", unrepresentable: "any" });
    return definitionOf(kind, { ...schema, "x-kubernetes-validations": rules }, options);
  });
}

type CrdOptions = Pick<Definition, "columns" | "labels" | "shortNames" | "olderVersions">;

export function definitionOf(type: Kind, openAPIV3Schema: JsonRecord, options: CrdOptions = {}): KubeObject {
  const { kind, apiVersion } = type;
  const { columns = [], labels, shortNames, olderVersions = [] } = options;
  const scope = isClusterScoped(type) ? "Cluster" : "Namespaced";
  const names = { kind, listKind: `${kind}List`, plural: pluralOf(type), singular: kind.toLowerCase(), shortNames };
  const version = {
    name: apiVersion.split("/")[1],
    served: true,
    storage: true,
    subresources: { status: {} },
    additionalPrinterColumns: [...columns, { name: "Age", type: "date", jsonPath: ".metadata.creationTimestamp" }],
    schema: { openAPIV3Schema },
  };
  const older = olderVersions.map((name) => ({ ...version, name, storage: false }));
  const spec = { group: groupOf(type), scope, names, versions: [version, ...older] };
  return { ...kinds.CustomResourceDefinition, metadata: { name: crdNameOf(type), labels }, spec };
}
