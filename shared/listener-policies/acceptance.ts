// Which policies are accepted, and which policy each listener has.

import type * as z from "zod";
import { conditionFrom, type DesiredCondition, falseCondition } from "../api/conditions.ts";
import { ageKey, formatRef, isTerminating, type KubeObject, nameOf, type Ref } from "../api/object.ts";
import { INVALID, type Parsed } from "../api/parse.ts";
import { fieldProblem, newProblem, type Problem } from "../api/problem.ts";
import { namedTargetRef, objectNode, targetNode, targetNotFound } from "../gateway-api/attachment.ts";
import { type NodeId, nodeId } from "../gateway-api/graph.ts";
import { notInstalled } from "../gateway-api/policy-status.ts";
import { sortBy } from "../util/collections.ts";
import { canonicalDuration } from "../util/duration.ts";
import { describeIssues } from "../util/errors.ts";
import type { FieldPath } from "../util/format.ts";
import type { AcceptedPolicy, Listener, ListenerPolicyKind } from "./kind.ts";
import type { Snapshot, Targets } from "./snapshot.ts";

export type Policy = { object: KubeObject; target: NodeId | undefined } & (
  | { accepted: AcceptedPolicy<unknown>; rejection?: undefined }
  | { accepted?: undefined; rejection: DesiredCondition }
);

export interface Acceptance {
  /** Oldest first, without those that are being deleted. */
  policies: Policy[];
  /** The policy on the listener's section, else the one on its gateway, whether or not that is accepted. */
  policyOf(listener: Listener): Policy | undefined;
}

export function acceptPolicies(kind: ListenerPolicyKind, snapshot: Snapshot, targets: Targets): Acceptance {
  const oldest = new Map<NodeId | undefined, Policy>();
  const live = sortBy(snapshot.policies ?? [], ageKey).filter((object) => !isTerminating(object));
  const policies = live.map((object) => {
    const targetRef = namedTargetRef(object);
    // No object has a # in its name, but such a name could spell the id of a section.
    const target = targetRef && !targetRef.name.includes("#") ? targetNode(object, targetRef) : undefined;
    const rejection = notInstalled(snapshot.missing) ?? checkTarget(object, target, targets, oldest.get(target));
    const policy = rejection ? { object, target, rejection } : readPolicy(kind, object, target, snapshot);
    if (target && !oldest.has(target)) oldest.set(target, policy);
    return policy;
  });
  return { policies, policyOf: ({ id, gateway }) => oldest.get(id) ?? oldest.get(nodeId(gateway)) };
}

function checkTarget(
  policy: KubeObject,
  target: NodeId | undefined,
  { nodes, invalid }: Targets,
  rival: Policy | undefined,
): DesiredCondition | undefined {
  const [, problem] = [...invalid].find(([gateway]) => nodeId(gateway) === objectNode(target ?? "")) ?? [];
  if (problem) return conditionFrom(INVALID, [problem], "error");
  // Kuadrant's message never names the section.
  if (!nodes.has(target ?? ""))
    return targetNotFound(policy, { kind: "Gateway", name: namedTargetRef(policy)?.name ?? "" });
  return (
    rival && falseCondition("Conflicted", `${policy.kind} is conflicted by ${nameOf(rival.object)}: conflicting policy`)
  );
}

function readPolicy(
  kind: ListenerPolicyKind,
  object: KubeObject,
  target: NodeId | undefined,
  snapshot: Snapshot,
): Policy {
  const { value: spec, problem: rejection } = kind.read(object);
  if (rejection) return { object, target, rejection };
  const reference = kind.referenceOf(object, spec);
  const referenced = reference && snapshot.references.get(formatRef(reference));
  const dangling = reference && !referenced && kind.rejectDangling?.(object);
  if (dangling) return { object, target, rejection: dangling };
  return { object, target, accepted: { object, spec, referenced } };
}

/** What a policy names, if it can be read. */
export function referenceOf(kind: ListenerPolicyKind, policy: KubeObject): Ref | undefined {
  const { value, problem } = kind.read(policy);
  return problem ? undefined : kind.referenceOf(policy, value);
}

/** `check` finds what the schema admits and the policy cannot work with. */
export function readSpec<Spec>(
  policy: KubeObject,
  schema: z.ZodType<Spec>,
  check: (spec: Spec) => DesiredCondition | undefined,
): Parsed<Spec, DesiredCondition> {
  const { success, data, error } = schema.safeParse(policy.spec);
  if (success) {
    const problem = check(data);
    return problem ? { problem } : { value: data };
  }
  const field = ["spec", ...(error.issues[0]?.path ?? [])];
  return { problem: invalidPolicy(newProblem(policy, INVALID, describeIssues(error, "spec"), { field })) };
}

/** The `Accepted` condition of a policy that has this problem. */
export function invalidPolicy(cause: Problem): DesiredCondition {
  return falseCondition(INVALID, `${cause.object.kind} target is invalid: ${cause.message}`, {
    cause,
    severity: "error",
  });
}

/** No CRD checks these, so `90d` gets this far. */
export function checkDuration(
  policy: KubeObject,
  field: FieldPath,
  text: string | undefined,
): DesiredCondition | undefined {
  if (text === undefined || canonicalDuration(text)) return undefined;
  const fault = `${JSON.stringify(text)} is no duration such as 90m or 2160h. The largest unit is h`;
  return invalidPolicy(fieldProblem(policy, field, INVALID, fault));
}
