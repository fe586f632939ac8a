// Reads a TelemetryPolicy, whose labels go along with every call that a gateway makes.
import * as z from "zod";
import { telemetryPolicySpec } from "../../../../shared/api/kuadrant/extension-policies.ts";
import { formatRef, type KubeObject } from "../../../../shared/api/object.ts";
import { parseObject } from "../../../../shared/api/parse.ts";
import { newProblem, type Problem } from "../../../../shared/api/problem.ts";
import { namedTarget, objectNode } from "../../../../shared/gateway-api/attachment.ts";
import type { NodeId } from "../../../../shared/gateway-api/graph.ts";
import { formatField } from "../../../../shared/util/format.ts";
import { recordAt } from "../../../../shared/util/json.ts";
import { badExpression, checkExpression } from "../../expressions/check.ts";
import { calls, requiresAuth } from "../../expressions/fields.ts";
import { presenceTests } from "../../expressions/presence.ts";

const LABELS_FIELD = ["spec", "metrics", "default", "labels"];

export interface TelemetryPolicy {
  object: KubeObject;
  gateway: NodeId;
  /** Expressions by name. */
  labels: Map<string, string>;
  faults: Problem[];
  /** By name, the labels that fail for every request that has not been authenticated. */
  needingAuth: Map<string, Problem>;
}

const policySchema = z.object({ spec: telemetryPolicySpec });

export function readTelemetryPolicy(object: KubeObject): TelemetryPolicy {
  const { problem } = parseObject(policySchema, object);
  const labels = new Map(Object.entries(recordAt(object, LABELS_FIELD)).map(([name, text]) => [name, String(text)]));
  const policy: TelemetryPolicy = {
    object,
    gateway: objectNode(namedTarget(object) ?? ""),
    labels,
    faults: [],
    needingAuth: new Map(),
  };
  if (problem) return { ...policy, faults: [problem] };
  for (const [name, text] of labels) {
    const field = [...LABELS_FIELD, name];
    // A label goes into the call to Authorino too. One that cannot be evaluated fails that call, or keeps it waiting.
    const { value: tree, problem } = checkExpression(text, "label");
    if (!tree) policy.faults.push(badExpression(object, field, problem));
    else if (!calls(tree, "responseBodyJSON") && requiresAuth(presenceTests([], [tree]) ?? [])) {
      const message = `${formatRef(object)} ${formatField(field)} reads auth, so a limit that is checked before auth, or without it, counts nothing`;
      policy.needingAuth.set(name, newProblem(object, "LabelNeedsAuth", message, { field }));
    }
  }
  return policy;
}
