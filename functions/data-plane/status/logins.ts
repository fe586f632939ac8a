// The conditions of OIDCPolicies, which hold as far as their AuthPolicies do.
import { conditionFrom, type DesiredCondition, falseCondition } from "../../../shared/api/conditions.ts";
import { formatRef, type KubeObject } from "../../../shared/api/object.ts";
import { failuresOf, type ResultOf } from "../../../shared/engine/steps.ts";
import { targetNode, targetNotFound } from "../../../shared/gateway-api/attachment.ts";
import { acceptedCondition, type PolicyStatus } from "../../../shared/gateway-api/policy-status.ts";
import { missingDependency } from "../../../shared/kuadrant/installation.ts";
import { indexBy, present, unique } from "../../../shared/util/collections.ts";
import type { OidcPolicy } from "../policies/oidc/policy.ts";
import type { Compiled } from "../rollout/compiled.ts";
import { enforced, failed, faulty } from "./extensions.ts";
import { type Outcome, winsOf } from "./outcome.ts";

/** `statuses` are those of the policies of the other kinds. */
export function loginStatuses(
  { logins, graph, snapshot }: Compiled,
  statuses: PolicyStatus[],
  outcome: Outcome | undefined,
  resultOf: ResultOf,
): PolicyStatus[] {
  const byPolicy = indexBy(logins.length > 0 ? statuses : [], ({ policy }) => policy);
  const missing = missingDependency(snapshot.installed, ["authorino"]);
  return logins.map((login) => {
    const { object, spec, faults } = login;
    const failures = failuresOf(login.writes, resultOf);
    if (!spec || faults.length > 0) return faulty(object, faults);
    if (missing) return failed(object, missing);
    if (failures.length > 0) return failed(object, conditionFrom("Unknown", failures));
    if (!graph.nodes.has(targetNode(object, spec.targetRef)))
      return { policy: object, Accepted: targetNotFound(object, spec.targetRef), Enforced: undefined };

    const Enforced = whyNotInForce(login, byPolicy, outcome);
    if (Enforced) return { policy: object, Accepted: acceptedCondition(object), Enforced };
    const rivals = login.authPolicy ? rivalsOf(login.authPolicy, outcome) : [];
    return enforced(
      object,
      rivals.length > 0 ? `partially enforced: ${rivals.join(", ")} replaces some of its rules` : undefined,
    );
  });
}

function whyNotInForce(
  { object, authPolicy, callbackPolicies, writes }: OidcPolicy,
  byPolicy: Map<KubeObject, PolicyStatus>,
  outcome: Outcome | undefined,
): DesiredCondition | undefined {
  const notEnforced = (name: string, more = ""): string => `AuthPolicy ${name} is not enforced${more}`;
  if (writes.length > 0) return falseCondition("Unknown", notEnforced(object.metadata.name), { isTransient: true });
  const reasons = present([authPolicy, ...callbackPolicies]).map((policy): DesiredCondition | undefined => {
    const { Accepted, Enforced = Accepted } = byPolicy.get(policy) ?? {};
    if (Enforced?.status === "True" && Enforced !== Accepted) return undefined;
    const { message, isTransient, severity } = Enforced ?? {};
    return falseCondition("Unknown", notEnforced(policy.metadata.name, `: ${message}`), { isTransient, severity });
  });
  // Every rule of a callback is needed. A gateway's `overrides` that ask for credentials would refuse each login.
  const rivals = unique(callbackPolicies.flatMap((policy) => rivalsOf(policy, outcome)));
  const overridden = `nobody can log in, since ${rivals.join(", ")} overrides the rules of its callback`;
  return reasons.find(Boolean) ?? (rivals.length > 0 ? falseCondition("Unknown", overridden) : undefined);
}

function rivalsOf(policy: KubeObject, outcome: Outcome | undefined): string[] {
  return unique((outcome ? winsOf(policy, outcome) : []).flatMap(({ merge }) => merge.lostTo.map(formatRef)));
}
