// Says in each policy's status how the rollout went. Most waits are over by the next reconcile, so a status that only
// reports a wait is written only if the wait lasts. That saves a write for each policy.
import { type DesiredCondition, problemsIn } from "../../shared/api/conditions.ts";
import { isTerminating, type KubeObject, lastEditOf } from "../../shared/api/object.ts";
import type { ReconcileContext } from "../../shared/engine/reconciler.ts";
import { updateConditions } from "../../shared/engine/status.ts";
import { report, type Steps, write } from "../../shared/engine/steps.ts";
import { updateAffected } from "../../shared/gateway-api/affected.ts";
import type { Attachment } from "../../shared/gateway-api/attachment.ts";
import type { Policy } from "../../shared/gateway-api/merging.ts";
import type { PolicyStatus } from "../../shared/gateway-api/policy-status.ts";
import { claimsEnforcement, policyStatuses, updatePolicyStatus } from "../../shared/gateway-api/policy-status.ts";
import { SHADOWING } from "../../shared/kuadrant/mode.ts";
import type { Cache } from "../../shared/kube/cache.ts";
import type { Write } from "../../shared/kube/writes.ts";
import { indexBy, present } from "../../shared/util/collections.ts";
import { sameJson } from "../../shared/util/json.ts";
import { type AuthorinoReadiness, authorinoReadiness, NO_AUTHORINO } from "./auth/readiness.ts";
import { enforcementAfter, OVERRIDDEN } from "./enforcement.ts";
import type { Tiers } from "./extensions/plans.ts";
import { planPolicyStatuses, telemetryStatuses, unservedConditions } from "./extensions/status.ts";
import type { MeshPlan } from "./mtls.ts";
import type { PlanInputs } from "./planning/gateway-plan.ts";
import type { BackendReadiness } from "./policy-kind.ts";
import { countingCondition } from "./rate-limit/identities.ts";
import { limitadorReadiness, NO_LIMITADOR } from "./rate-limit/readiness.ts";
import { MERGED_KINDS } from "./resources.ts";
import type { Rollout } from "./rollout.ts";

/** For this long after a change, a policy that waits for a server is not marked as waiting. */
const RELOAD_GRACE_MS = 3000;
const MOST_AFFECTED_MEANWHILE = 16;

type Backends = { limitador: BackendReadiness; authorino: AuthorinoReadiness };

export interface StatusInputs extends PlanInputs, ReconcileContext {
  attachment: Attachment<Policy>;
  tiers: Tiers;
  /** Either how the rollout went, or why no policy takes effect. */
  outcome: { rollout: Rollout; mesh: MeshPlan; obstacle?: undefined } | { obstacle: DesiredCondition };
  /** The policies whose status this reconcile has written already, as they are stored now. */
  rewritten: Map<KubeObject | undefined, KubeObject | undefined>;
}

/** `others` are sent in the same step as the statuses. */
export function* writeStatuses(inputs: StatusInputs, others: (Write | undefined)[]): Steps {
  const { snapshot, graph, attachment, tiers, outcome, rewritten, now, cache } = inputs;
  const rollout = outcome.obstacle ? undefined : outcome.rollout;
  const backends = outcome.obstacle ? undefined : backendsAfter(outcome.rollout, outcome.mesh, inputs);
  const enforcement = rollout && backends && enforcementAfter(rollout, backends, cache);
  const resultOf = yield* write(tiers.policies.map((policy) => policy.write));

  const merged = policyStatuses(attachment, (policy) => enforcement?.conditionOf(policy.object) ?? outcome.obstacle);
  const accepted = indexBy(attachment.accepted, ({ object }) => object);
  const countingOf = ({ policy: object, Enforced }: PolicyStatus): DesiredCondition | undefined => {
    const policy = isCounting(Enforced) && accepted.get(object);
    return policy && rollout
      ? countingCondition(policy, () => enforcement?.winningPaths(object) ?? [], rollout.authConfigs)
      : undefined;
  };
  const statuses = [
    ...merged.map((status) => ({
      ...status,
      policy: rewritten.get(status.policy) ?? status.policy,
      others: { Counting: countingOf(status) },
    })),
    ...planPolicyStatuses({ tiers, statuses: merged, enforcement, failureOf: (one) => resultOf(one).problem }),
    ...telemetryStatuses(snapshot, rollout, outcome.obstacle, cache),
  ];
  const unserved = unservedConditions(snapshot, rollout, cache);
  yield* report({
    problems: [
      ...statuses.flatMap(({ policy, Accepted, Enforced, others }) =>
        problemsIn(policy, [Accepted, Enforced, others?.Counting]),
      ),
      ...unserved.flatMap(([policy, Enforced]) => problemsIn(policy, [Enforced])),
    ],
    events: backends?.authorino.events(),
    gauges: { policies_not_enforced: statuses.filter(isNotEnforced).length },
  });

  const waiting = new Set(statuses.filter((status) => onlyWaits(status, cache)));
  const busyUntil = backends?.authorino.busyUntil;
  // While policies wait for Authorino, the API server is better spent on that than on a thousand routes' statuses.
  const mostAffected = busyUntil && waiting.size > 0 ? MOST_AFFECTED_MEANWHILE : undefined;
  const affected = updateAffected(graph, attachment, MERGED_KINDS, inputs)
    .filter(({ observed, desired }) => !sameJson(observed, desired))
    .slice(0, mostAffected);
  yield* write([
    ...others,
    ...statuses.map((status) => !waiting.has(status) && updatePolicyStatus(status, inputs)),
    ...unserved.map(([policy, Enforced]) => updateConditions(policy, { Enforced }, now)),
    ...affected,
  ]);

  if (busyUntil && statuses.some(isNotEnforced)) yield* report({ wakeAt: busyUntil });
  if (waiting.size === 0) return;
  const written = present([
    ...affected,
    ...tiers.policies.map((policy) => policy.write),
    ...(rollout?.authConfigs.writes ?? []),
  ]);
  const limitador = rollout?.limits.plan.limitador?.object;
  const isUnderWay =
    busyUntil ||
    (rollout?.limits.object && rollout.limits.changed.size > 0 && !rollout.limits.problem) ||
    written.some((one) => ["created", "configured"].includes(resultOf(one).outcome)) ||
    (limitador && lastEditOf(limitador) > now.getTime() - RELOAD_GRACE_MS);
  if (isUnderWay) yield* report({ wakeAt: new Date(now.getTime() + RELOAD_GRACE_MS) });
  else yield* write([...waiting].map((status) => updatePolicyStatus(status, inputs)));
}

function backendsAfter(rollout: Rollout, mesh: MeshPlan, { now, cache }: StatusInputs): Backends {
  const { authConfigs: plan, resultOf } = rollout;
  const plans = Array.from(rollout.gateways.values(), (gateway) => gateway.plan);
  return {
    limitador: limitadorReadiness(rollout.limits, plans, mesh.limitador, cache),
    authorino: authorinoReadiness({ plan, resultOf, fitsMtls: mesh.authorino.fitsMtls, now, cache }),
  };
}

/** Whether the policy is enforced, or counts in shadow mode. */
function isCounting(enforced: DesiredCondition | undefined): boolean {
  return enforced?.status === "True" || enforced?.reason === SHADOWING;
}

function isNotEnforced({ Enforced }: PolicyStatus): boolean {
  return !isCounting(Enforced) && Enforced?.reason !== OVERRIDDEN;
}

/** Whether the status can be put off: it only reports a wait, and takes no `Enforced=True` back. */
function onlyWaits({ policy, Accepted, Enforced }: PolicyStatus, cache: Cache): boolean {
  const waits = (Enforced ?? Accepted).isTransient || Enforced === NO_LIMITADOR || Enforced === NO_AUTHORINO;
  return waits && !isTerminating(policy) && !claimsEnforcement(policy, cache);
}
