// The conditions of Kuadrant's extension policies. They report every failure in `Accepted`, and then have no `Enforced`.
import { conditionFrom, type DesiredCondition, falseCondition, trueCondition } from "../../../shared/api/conditions.ts";
import { formatRef, isTerminating, type KubeObject } from "../../../shared/api/object.ts";
import { newProblem, type Problem } from "../../../shared/api/problem.ts";
import type { ResultOf } from "../../../shared/engine/steps.ts";
import { namedTarget, namedTargetRef, targetNotFound } from "../../../shared/gateway-api/attachment.ts";
import { nodeId } from "../../../shared/gateway-api/graph.ts";
import {
  acceptedCondition,
  encounteredIssues,
  enforcedCondition,
  type PolicyStatus,
} from "../../../shared/gateway-api/policy-status.ts";
import { SHADOWING } from "../../../shared/kuadrant/mode.ts";
import { removeFinalizer, type Write } from "../../../shared/kube/writes.ts";
import { indexBy, present, unique } from "../../../shared/util/collections.ts";
import { summarise } from "../../../shared/util/format.ts";
import { sameJson } from "../../../shared/util/json.ts";
import { isAuth } from "../model/identity.ts";
import type { PlanPolicy } from "../policies/plan/policy.ts";
import type { TelemetryPolicy } from "../policies/telemetry/policy.ts";
import { NOT_SERVED } from "../policies/unserved.ts";
import { FROZEN } from "../retain/frozen.ts";
import type { Compiled } from "../rollout/compiled.ts";
import { extensionsIn, type Snapshot } from "../snapshot.ts";
import { shadowCondition } from "./enforced.ts";
import { type Outcome, winsOf } from "./outcome.ts";
import { staleWasm, waitingFor } from "./pending.ts";
import { withUnprotected } from "./unprotected.ts";

/** kuadrant-operator's extensions add this. Sluice removes it, or a policy's deletion would never finish. */
const FINALIZER = "kuadrant.io/extensions";

export function releaseDeleted(snapshot: Snapshot): Write[] {
  return extensionsIn(snapshot)
    .filter(isTerminating)
    .map((policy) => removeFinalizer(policy, FINALIZER));
}

export function failed(policy: KubeObject, failure: DesiredCondition): PolicyStatus {
  return { policy, Accepted: { ...failure, ...encounteredIssues(policy, failure.message) }, Enforced: undefined };
}

export function faulty(policy: KubeObject, faults: Problem[]): PolicyStatus {
  return failed(policy, conditionFrom("Unknown", faults, "error"));
}

export function enforced(policy: KubeObject, extent?: string): PolicyStatus {
  return { policy, Accepted: acceptedCondition(policy), Enforced: enforcedCondition(policy, extent) };
}

/** `statuses` are those of the policies of the other kinds. */
export function planStatuses(
  plans: PlanPolicy[],
  statuses: PolicyStatus[],
  outcome: Outcome | undefined,
  resultOf: ResultOf,
): PolicyStatus[] {
  const byPolicy = indexBy(plans.length > 0 ? statuses : [], ({ policy }): KubeObject | undefined => policy);
  return plans.map((plan) => {
    const failure = plan.write && resultOf(plan.write).problem;
    if (plan.faults.length > 0) return faulty(plan.object, plan.faults);
    if (failure) return failed(plan.object, conditionFrom("Unknown", [failure]));
    return planStatus(plan, byPolicy.get(plan.limitPolicy)?.Enforced, outcome);
  });
}

/** `limits` is the `Enforced` condition of its RateLimitPolicy. */
function planStatus(
  plan: PlanPolicy,
  limits: DesiredCondition | undefined,
  outcome: Outcome | undefined,
): PolicyStatus {
  const { object, write, limitPolicy } = plan;
  const paths = outcome && limitPolicy ? winsOf(limitPolicy, outcome).map((win) => win.plan) : [];
  const tooLarge = paths.find(({ tiers, oversizedTiers }) => tiers === plan && oversizedTiers)?.oversizedTiers;
  if (tooLarge) return faulty(object, [tooLarge]);
  const shadowing = limits?.reason === SHADOWING;
  if (write || !limitPolicy || !outcome || !limits || (limits.status !== "True" && !shadowing)) {
    const message = `RateLimitPolicy ${object.metadata.name} is not enforced`;
    const isTransient = Boolean(write) || limits?.isTransient;
    return failed(object, falseCondition("Unknown", message, { isTransient }));
  }

  // Its limits count nobody until Authorino names the tiers.
  const rivals = unique(present(paths.map(({ tiers }) => tiers))).filter((other) => other !== plan);
  const causes = present([
    ...rivals.map((rival) => newProblem(object, "Overridden", `${formatRef(rival.object)} replaces its tiers`)),
    paths.map(({ policies }) => policies.find(isAuth)?.badAuthRules).find(Boolean),
  ]);
  if (causes.length > 0) return failed(object, conditionFrom("Unknown", causes));
  const { missing, pending } = outcome.servers.authorino;
  const awaited = missing
    ? []
    : pending(
        object,
        paths.map(({ path }) => path),
      );
  const unready = missing ?? (awaited.length > 0 && waitingFor(object.kind, awaited));
  if (unready) return failed(object, unready);
  // The plan holds as far as its limits do.
  const Enforced = shadowing
    ? shadowCondition(object)
    : trueCondition("Enforced", limits.message.replace(limitPolicy.kind, object.kind));
  return { ...enforced(object), Enforced };
}

/** `inactive` is why there was no rollout. */
export function telemetryStatus(
  { object, gateway, labels, faults }: TelemetryPolicy,
  { graph }: Compiled,
  outcome: Outcome | undefined,
  inactive: DesiredCondition | undefined,
): PolicyStatus {
  if (faults.length > 0) return faulty(object, faults);
  if (!graph.gateways.some((one) => nodeId(one.object) === gateway)) {
    const Accepted = targetNotFound(object, { kind: "Gateway", name: namedTargetRef(object)?.name ?? "" });
    return { policy: object, Accepted, Enforced: undefined };
  }
  if (inactive) return failed(object, inactive);

  const rollout = outcome?.gateways.find(({ target }) => nodeId(target.gateway.object) === gateway);
  const { frozen, provider, telemetry } = rollout?.target ?? {};
  const unknownProvider = newProblem(object, "NoProvider", `${gateway} is neither Istio's nor Envoy Gateway's`);
  const cause = frozen ?? (provider ? telemetry?.tooLarge : unknownProvider);
  if (cause) return failed(object, conditionFrom("Unknown", [cause]));
  const stale = rollout && staleWasm(rollout);
  if (stale && (rollout.achieved.rules.length === 0 || !sameJson(rollout.achieved.labels, telemetry?.labels))) {
    return failed(object, waitingFor(object.kind, [stale]));
  }
  const lost = [...labels].flatMap(([name, text]) => {
    const owner = telemetry?.owners.get(name);
    return owner && owner.labels.get(name) !== text ? `${formatRef(owner.object)} is older, and sets ${name}` : [];
  });
  return enforced(object, lost.length > 0 ? `partially enforced: ${summarise(lost)}` : undefined);
}

/** A policy of a kind that Sluice does not serve would otherwise keep the `Enforced=True` that the old operator gave it. */
export function unservedConditions(
  { unservedPolicies }: Snapshot,
  outcome: Outcome | undefined,
): [KubeObject, DesiredCondition][] {
  return unservedPolicies.flatMap((policy): [KubeObject, DesiredCondition][] => {
    const target = namedTarget(policy) ?? "";
    const touched = (outcome?.gateways ?? []).flatMap((gateway) =>
      gateway.target.paths.flatMap(({ path }) => (path.nodes.includes(target) ? { gateway, path } : [])),
    );
    if (touched.length === 0 || isTerminating(policy)) return [];
    const frozen = unique(present(touched.map(({ gateway }) => gateway.target.frozen)));
    const condition =
      frozen.length > 0
        ? conditionFrom(FROZEN, frozen)
        : falseCondition(NOT_SERVED, `Sluice does not serve ${policy.kind}, so its target is closed`);
    const open = touched.flatMap(({ gateway, path }) => (gateway.isUnprotected(path) ? path : []));
    return [[policy, withUnprotected(condition, open)]];
  });
}
