import * as z from "zod";
import type { JsonRecord } from "../util/json.ts";
import { AGE, type Column, conditionColumns, type Definition, textColumns } from "./definition.ts";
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
import { oidcPolicySpec } from "./kuadrant/oidc-policy.ts";
import { policyStatus } from "./kuadrant/policy.ts";
import { policySpec, tokenPolicySpec } from "./kuadrant/rate-limit-policy.ts";
import { tlsPolicySpec } from "./kuadrant/tls-policy.ts";
import type { KubeObject } from "./object.ts";
import * as flagd from "./openfeature/flagd.ts";
import { inProcessConfiguration } from "./openfeature/in-process-configuration.ts";

const WIDE = 2;

function policyColumns(target: string, ...moreConditions: string[]): Column[] {
  const paths = {
    [`${target}Kind`]: ".spec.targetRef.kind",
    [`${target}Name`]: ".spec.targetRef.name",
    TargetSection: ".spec.targetRef.sectionName",
  };
  return [...conditionColumns(["Accepted", "Enforced", ...moreConditions], WIDE), ...textColumns(paths, WIDE), AGE];
}

const POLICY_LABEL = "gateway.networking.k8s.io/policy";
const extensionParts = { status: policyStatus, columns: policyColumns("Target") };
const policyParts = { ...extensionParts, labels: { [POLICY_LABEL]: "inherited" } };

export const definitions: Definition[] = [
  {
    kind: kinds.Limitador,
    description: "A Limitador rate limit server and its limits.",
    spec: limitadorSpec,
    status: limitadorStatus,
    columns: [...conditionColumns(["Ready"], WIDE), AGE],
  },
  {
    kind: kinds.Kuadrant,
    description: "Turns policies on for the cluster. Only one is acted on: the oldest in the platform's namespace.",
    spec: kuadrantSpec,
    status: kuadrantStatus,
    columns: [
      ...textColumns({ Status: ".status.conditions[0].reason" }, WIDE),
      { name: "mTLS Authorino", type: "boolean", jsonPath: ".status.mtlsAuthorino" },
      { name: "mTLS Limitador", type: "boolean", jsonPath: ".status.mtlsLimitador" },
      AGE,
    ],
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
    kind: kinds.OIDCPolicy,
    description: "Makes browsers log in at an OpenID provider before they reach a Gateway or an HTTPRoute.",
    spec: oidcPolicySpec,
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
    labels: { [POLICY_LABEL]: "direct" },
    columns: policyColumns("TargetRef"),
  },
  {
    kind: kinds.DNSPolicy,
    description: "DNS records for the hostnames of a Gateway's listeners.",
    spec: dnsPolicySpec,
    status: dnsPolicyStatus,
    labels: { [POLICY_LABEL]: "direct" },
    columns: policyColumns("TargetRef", "SubResourcesHealthy"),
  },
  ...keptnVersions.definitions,
  ...keptnChecks.definitions,
  ...keptnEvaluations.definitions,
  ...keptnMetrics.definitions,
  inProcessConfiguration,
  ...flagd.definitions,
];

/** The CRDs of the kinds that Sluice serves. */
export function customResourceDefinitions(): KubeObject[] {
  return definitions.map((definition) => definitionOf(definition.kind, schemaOf(definition), definition));
}

export function schemaOf({ description, spec, status, rules }: Definition): JsonRecord {
  const whole = z.object({ spec, status }).partial().describe(description);
  const schema = z.toJSONSchema(whole, { target: "openapi-3.0", io: "input", unrepresentable: "any" });
  return { ...schema, "x-kubernetes-validations": rules };
}

type CrdOptions = Pick<Definition, "columns" | "labels" | "shortNames" | "olderVersions">;

export function definitionOf(type: Kind, openAPIV3Schema: JsonRecord, options: CrdOptions = {}): KubeObject {
  const { kind, apiVersion } = type;
  const { columns, labels, shortNames, olderVersions = [] } = options;
  const scope = isClusterScoped(type) ? "Cluster" : "Namespaced";
  const names = { kind, listKind: `${kind}List`, plural: pluralOf(type), singular: kind.toLowerCase(), shortNames };
  const version = {
    name: apiVersion.split("/")[1],
    served: true,
    storage: true,
    subresources: { status: {} },
    additionalPrinterColumns: columns,
    schema: { openAPIV3Schema },
  };
  const older = olderVersions.map((name) => ({ ...version, name, storage: false }));
  const spec = { group: groupOf(type), scope, names, versions: [version, ...older] };
  return { ...kinds.CustomResourceDefinition, metadata: { name: crdNameOf(type), labels }, spec };
}
