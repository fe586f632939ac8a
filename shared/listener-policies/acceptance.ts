// Which policies are accepted, and which policy each listener has.

import type * as z from "zod";
import { type DesiredCondition, falseCondition } from "../api/conditions.ts";
import { ageKey, formatRef, isTerminating, type KubeObject, nameOf, type Ref } from "../api/object.ts";
import { INVALID, type Parsed } from "../api/parse.ts";
import { fieldProblem, newProblem, type Problem } from "../api/problem.ts";
import { type Attachable, attachPolicies, namedTarget, readTarget } from "../gateway-api/attachment.ts";
import { type Graph, type Listener, listenerId, type NodeId, nodeId } from "../gateway-api/graph.ts";
import { notInstalled } from "../gateway-api/policy-status.ts";
import { indexBy, sortBy } from "../util/collections.ts";
import { canonicalDuration } from "../util/duration.ts";
import { describeIssues } from "../util/errors.ts";
import type { FieldPath } from "../util/format.ts";
import type { AcceptedPolicy, ListenerPolicyKind } from "./kind.ts";
import type { Snapshot } from "./snapshot.ts";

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

export function acceptPolicies(kind: ListenerPolicyKind, snapshot: Snapshot, graph: Graph): Acceptance {
  const live = sortBy(snapshot.policies ?? [], ageKey).filter((object) => !isTerminating(object));
  // Every policy is attached before it is checked, since a rejected one must keep its listeners' outputs in place.
  const { byNode, rejected } = attachPolicies(live, readGatewayTarget, graph);
  const policies = live.map((object): Policy => {
    const target = namedTarget(object);
    const oldest = byNode.get(target ?? "")?.[0]?.object;
    const rejection = notInstalled(snapshot.missing) ?? rejected.get(object) ?? checkConflict(object, oldest);
    return rejection ? { object, target, rejection } : readPolicy(kind, object, target, snapshot);
  });
  const byObject = indexBy(policies, ({ object }) => object);
  const policyOf = (listener: Listener): Policy | undefined => {
    const [oldest] = byNode.get(listenerId(listener)) ?? byNode.get(nodeId(listener.owner)) ?? [];
    return oldest && byObject.get(oldest.object);
  };
  return { policies, policyOf };
}

/** For these kinds, Kuadrant's `TargetNotFound` never names the section. So only `target` keeps it. */
function readGatewayTarget(policy: KubeObject): Parsed<Attachable> {
  const { value, problem } = readTarget(policy);
  return value ? { value: { ...value, targetRef: { ...value.targetRef, sectionName: undefined } } } : { problem };
}

/** These kinds do not merge, so only the oldest policy of a target counts. */
function checkConflict(policy: KubeObject, oldest = policy): DesiredCondition | undefined {
  if (oldest === policy) return undefined;
  return falseCondition("Conflicted", `${policy.kind} is conflicted by ${nameOf(oldest)}: conflicting policy`);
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
  return { object, target, accepted: { object, spec, referenced, references: snapshot.references } };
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
