// Keptn checked its resources in a webhook, so its own CRDs accept what it refused. After a take-over, the chart's
// ValidatingAdmissionPolicies apply the rules of Sluice's CRDs in that webhook's place.
import * as z from "zod";
import { schemaOf } from "../shared/api/crds.ts";
import type { Definition } from "../shared/api/definition.ts";
import { keptnTaskDefinition } from "../shared/api/keptn/checks.ts";
import { keptnMetric } from "../shared/api/keptn/metrics.ts";
import { groupOf, pluralOf } from "../shared/api/kinds.ts";
import { type JsonRecord, listAt, recordAt } from "../shared/util/json.ts";

type Validation = { expression: string; message: string };

const ruleSchema = z.object({ rule: z.string(), message: z.string() });

/** The spec of each policy, by the function that serves its kind. */
export function validationPolicies(): Record<string, JsonRecord> {
  return { gates: policyFor(keptnTaskDefinition), metrics: policyFor(keptnMetric) };
}

function policyFor(definition: Definition): JsonRecord {
  const { kind } = definition;
  const resources = { apiGroups: [groupOf(kind)], apiVersions: ["v1"], resources: [pluralOf(kind)] };
  return {
    matchConstraints: { resourceRules: [{ ...resources, operations: ["CREATE", "UPDATE"] }] },
    // An object that is invalid already can still be labelled, and can lose its finalizers.
    matchConditions: [{ name: "new-spec", expression: "oldObject == null || object.?spec != oldObject.?spec" }],
    validations: validationsIn(schemaOf(definition), []),
  };
}

function validationsIn(schema: unknown, field: string[]): Validation[] {
  const selected = (length: number): string => ["object", ...field.slice(0, length)].join(".");
  const isAbsent = field.map((_, index) => `!has(${selected(index + 1)}) || `).join("");
  const own = listAt(schema, ["x-kubernetes-validations"]).map((item) => {
    const { rule, message } = ruleSchema.parse(item);
    const expression = `${isAbsent}[${selected(field.length)}].all(self, ${rule})`;
    return { expression, message: `${field.join(".") || "spec"}: ${message}` };
  });
  const children = Object.entries(recordAt(schema, ["properties"]));
  return [...own, ...children.flatMap(([name, child]) => validationsIn(child, [...field, name]))];
}
