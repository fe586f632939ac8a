// Reads a TelemetryPolicy, whose labels go along with every call that a gateway makes.
import * as z from "zod";
import { telemetryPolicySpec } from "../../../../shared/api/kuadrant/extension-policies.ts";
import type { KubeObject } from "../../../../shared/api/object.ts";
import { parseObject } from "../../../../shared/api/parse.ts";
import type { Problem } from "../../../../shared/api/problem.ts";
import { namedTarget, objectNode } from "../../../../shared/gateway-api/attachment.ts";
import type { NodeId } from "../../../../shared/gateway-api/graph.ts";
import { recordAt } from "../../../../shared/util/json.ts";
import { badExpression, checkExpression } from "../../expressions/check.ts";

const LABELS_FIELD = ["spec", "metrics", "default", "labels"];

export interface TelemetryPolicy {
  object: KubeObject;
  gateway: NodeId;
  /** Expressions by name. */
  labels: Map<string, string>;
  faults: Problem[];
}

const policySchema = z.object({ spec: telemetryPolicySpec });

export function readTelemetryPolicy(object: KubeObject): TelemetryPolicy {
  const { problem } = parseObject(policySchema, object);
  const labels = new Map(Object.entries(recordAt(object, LABELS_FIELD)).map(([name, text]) => [name, String(text)]));
  const badLabels = [...labels].flatMap(([name, text]) => {
    const reason = checkExpression(text, "label").problem;
    return reason ? badExpression(object, [...LABELS_FIELD, name], reason) : [];
  });
  return { object, gateway: objectNode(namedTarget(object) ?? ""), labels, faults: problem ? [problem] : badLabels };
}
