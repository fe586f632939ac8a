// The conditions of Kuadrant's extension policies. They report every failure in `Accepted`, and then have no `Enforced`.
import { conditionFrom, type DesiredCondition } from "../../../shared/api/conditions.ts";
import { kinds } from "../../../shared/api/kinds.ts";
import { formatRef, isTerminating, type KubeObject } from "../../../shared/api/object.ts";
import { newProblem, type Problem } from "../../../shared/api/problem.ts";
import { namedTarget, namedTargetRef, objectNode, targetNotFound } from "../../../shared/gateway-api/attachment.ts";
import { nodeId } from "../../../shared/gateway-api/graph.ts";
import {
  acceptedCondition,
  encounteredIssues,
  enforcedCondition,
  type PolicyStatus,
} from "../../../shared/gateway-api/policy-status.ts";
import { SHADOWING } from "../../../shared/kuadrant/mode.ts";
import type { Cache } from "../../../shared/kube/cache.ts";
import { removeFinalizer, type Write } from "../../../shared/kube/writes.ts";
import { indexBy, present, unique } from "../../../shared/util/collections.ts";
import { summarise } from "../../../shared/util/format.ts";
import { describeUnprotected, unprotectedAmong } from "../auth/protection.ts";
import { type Enforcement, waitingFor } from "../enforcement.ts";
import type { GatewayRollout } from "../gateway-writes.ts";
import { FROZEN } from "../planning/frozen.ts";
import { shadowCondition } from "../rate-limit/shadow.ts";
import type { Rollout } from "../rollout.ts";
import type { Snapshot } from "../snapshot.ts";
import type { PlanPolicy, Tiers } from "./plans.ts";
import { readTelemetryPolicy, type TelemetryPolicy } from "./telemetry.ts";

/** kuadrant-operator's extensions add this. Sluice removes it, or a policy's deletion would never finish. */
const FINALIZER = "kuadrant.io/extensions";

export function releaseDeleted({ planPolicies, telemetryPolicies, unservedPolicies }: Snapshot): Write[] {
  const deleted = [...planPolicies, ...telemetryPolicies, ...unservedPolicies].filter(isTerminating);
  return deleted.map((policy) => removeFinalizer(policy, FINALIZER));
}

function failed(policy: KubeObject, failure: DesiredCondition): PolicyStatus {
  return { policy, Accepted: { ...failure, ...encounteredIssues(policy, failure.message) }, Enforced: undefined };
}

function faulty(policy: KubeObject, faults: Problem[]): PolicyStatus {
  return failed(policy, conditionFrom("Unknown", faults, "error"));
}

function enforced(policy: KubeObject, extent?: string): PolicyStatus {
  return { policy, Accepted: acceptedCondition(policy), Enforced: enforcedCondition(policy, extent) };
}

interface PlanFacts {
  tiers: Tiers;
  /** Those of the policies of the other kinds. */
  statuses: PolicyStatus[];
  enforcement: Enforcement | undefined;
  /** Why a PlanPolicy's RateLimitPolicy was not written. */
  failureOf(write: Write): Problem | undefined;
}

export function planPolicyStatuses(facts: PlanFacts): PolicyStatus[] {
  const { policies } = facts.tiers;
  const byPolicy = indexBy(policies.length > 0 ? facts.statuses : [], ({ policy }) => formatRef(policy));
  return policies.map((policy) =>
    planStatus(policy, policy.limitPolicy && byPolicy.get(formatRef(policy.limitPolicy)), facts),
  );
}

function planStatus(policy: PlanPolicy, limits: PolicyStatus | undefined, facts: PlanFacts): PolicyStatus {
  const { object, faults, write, limitPolicy } = policy;
  const { tiers, enforcement, failureOf } = facts;
  if (faults.length > 0) return faulty(object, faults);
  const failure = write && failureOf(write);
  if (failure) return failed(object, conditionFrom("Unknown", [failure]));
  const shadowing = limits?.Enforced?.reason === SHADOWING;
  if (write || !limitPolicy || !enforcement || (limits?.Enforced?.status !== "True" && !shadowing)) {
    const message = `RateLimitPolicy ${object.metadata.name} is not enforced`;
    const isTransient = Boolean(write) || limits?.Enforced?.isTransient;
    return failed(object, { status: "False", reason: "Unknown", message, isTransient });
  }

  // Its limits count nobody until Authorino names the tiers.
  const paths = enforcement.winningPaths(limitPolicy);
  const rivals = unique(present(paths.map(tiers.policyOn))).filter((other) => other !== policy);
  const replaced = rivals.map((rival) =>
    newProblem(object, "Overridden", `${formatRef(rival.object)} replaces its tiers`),
  );
  const causes = present([...replaced, enforcement.backends.authorino.heldBy?.(paths)]);
  if (causes.length > 0) return failed(object, conditionFrom("Unknown", causes));
  const { missing, pending } = enforcement.backends.authorino;
  const awaited = missing ? [] : pending(object, paths);
  const unready = missing ?? (awaited.length > 0 && waitingFor(object.kind, awaited));
  if (unready) return failed(object, unready);
  return shadowing ? { ...enforced(object), Enforced: shadowCondition(object, []) } : enforced(object);
}

/** `obstacle` is why there was no rollout. */
export function telemetryStatuses(
  { telemetryPolicies, gateways }: Snapshot,
  rollout: Rollout | undefined,
  obstacle: DesiredCondition | undefined,
  cache: Cache,
): PolicyStatus[] {
  const byId = indexBy([...(rollout?.gateways.values() ?? [])], ({ plan }) => nodeId(plan.gateway.object));
  return telemetryPolicies.map((object) => {
    const policy = cache.memo(readTelemetryPolicy, object);
    if (policy.faults.length > 0) return faulty(object, policy.faults);
    if (!gateways.some((gateway) => nodeId(gateway) === policy.gateway)) {
      const Accepted = targetNotFound(object, { kind: "Gateway", name: namedTargetRef(object)?.name ?? "" });
      return { policy: object, Accepted, Enforced: undefined };
    }
    return obstacle ? failed(object, obstacle) : telemetryStatus(policy, byId.get(policy.gateway));
  });
}

function telemetryStatus(policy: TelemetryPolicy, rollout: GatewayRollout | undefined): PolicyStatus {
  const { object, gateway, labels } = policy;
  const { plan, staleWasm } = rollout ?? {};
  const unknownProvider = newProblem(object, "NoProvider", `${gateway} is neither Istio's nor Envoy Gateway's`);
  const cause = plan?.frozen ?? (plan?.provider ? plan.telemetry.tooLarge : unknownProvider);
  if (cause) return failed(object, conditionFrom("Unknown", [cause]));
  if (staleWasm?.lacksLabels) {
    return failed(
      object,
      waitingFor(object.kind, [{ component: `${staleWasm.kind} (${plan?.gateway.name})`, cause: staleWasm.problem }]),
    );
  }
  const lost = [...labels].flatMap(([name, text]) => {
    const owner = plan?.telemetry.owners.get(name);
    return owner && owner.labels.get(name) !== text ? `${formatRef(owner.object)} is older, and sets ${name}` : [];
  });
  return enforced(object, lost.length > 0 ? `partially enforced: ${summarise(lost)}` : undefined);
}

/** A policy of a kind that Sluice does not serve would otherwise keep the `Enforced=True` that the old operator gave it. */
export function unservedConditions(
  snapshot: Snapshot,
  rollout: Rollout | undefined,
  cache: Cache,
): [KubeObject, DesiredCondition][] {
  return snapshot.unservedPolicies.flatMap((policy): [KubeObject, DesiredCondition][] => {
    const target = objectNode(namedTarget(policy) ?? "");
    const touched = [...(rollout?.gateways.values() ?? [])].flatMap((gateway) => {
      const paths = gateway.plan.paths.map(({ path }) => path).filter(({ nodes }) => nodes.includes(target));
      return paths.length > 0 ? { gateway, paths } : [];
    });
    if (touched.length === 0 || isTerminating(policy)) return [];
    const open = touched.flatMap(({ gateway, paths }) =>
      policy.kind === kinds.OIDCPolicy.kind ? unprotectedAmong(paths, gateway, cache) : [],
    );
    const frozen = conditionFrom(FROZEN, present(touched.map(({ gateway }) => gateway.plan.frozen)));
    return [[policy, { ...frozen, message: present([frozen.message, describeUnprotected(open)]).join("; ") }]];
  });
}
