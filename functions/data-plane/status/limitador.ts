// Whether the Limitador's pods answer the gateways' calls.

import { conditionOf, falseCondition, isReady, isStatusCurrent } from "../../../shared/api/conditions.ts";
import { formatRef, isTerminating, type KubeObject } from "../../../shared/api/object.ts";
import { newProblem, type Problem } from "../../../shared/api/problem.ts";
import { saysEnforced } from "../../../shared/gateway-api/policy-status.ts";
import { SHADOWING } from "../../../shared/kuadrant/mode.ts";
import { fieldAt } from "../../../shared/util/json.ts";
import type { Compiled } from "../rollout/compiled.ts";
import { policiesBehind, type StoredLimits } from "../rollout/limits.ts";
import type { MeshMember } from "../rollout/mtls.ts";
import type { ServerReadiness } from "./pending.ts";

export const NO_LIMITADOR = falseCondition("MissingResource", "limitador is not installed, please create resource");

export const LIMITADOR_COMPONENT = { component: "Limitador" };

interface Readiness {
  /** A policy that is enforced stays so while this holds, as it does all through a rolling update. */
  isServing: boolean;
  /** A policy becomes enforced only once this holds, so that a rollout which is still to come cannot take that back. */
  isSettled: boolean;
  /** Set where waiting will not help. */
  message?: string;
}

export function limitadorReadiness(compiled: Compiled, limits: StoredLimits, member: MeshMember): ServerReadiness {
  if (!limits.object) return { missing: NO_LIMITADOR, pending: () => [] };
  const { isServing, isSettled, message } = readinessOf(limits.object, compiled, member);
  // The policies whose limits the Limitador's pods may not have loaded as they are planned.
  const reloading = policiesBehind(limits.changed, compiled);
  return {
    missing: undefined,
    shortfall: countingApart(limits.object, member.deployment),
    pending(policy) {
      if (reloading.has(policy)) return [{ ...LIMITADOR_COMPONENT, cause: limits.problem, message }];
      // While the Limitador reloads for another policy's edit, this one stays enforced. That keeps an edit to a few writes.
      return isSettled || (isServing && wasLoaded(policy)) ? [] : [{ ...LIMITADOR_COMPONENT, message }];
    },
  };
}

/** Only Redis gives several pods the same counters. An autoscaler sets the replicas on the Deployment alone. */
function countingApart(limitador: KubeObject, deployment: KubeObject | undefined): Problem | undefined {
  const replicas = Number(fieldAt(deployment, ["spec", "replicas"]) ?? 1);
  const hasRedis = ["redis", "redis-cached"].some((storage) => fieldAt(limitador, ["spec", "storage", storage]));
  if (replicas <= 1 || hasRedis) return undefined;
  const message = `each of the ${replicas} pods of ${formatRef(limitador)} counts alone, so up to ${replicas} times a limit can pass. Give it Redis as its storage`;
  return newProblem(limitador, "CountsApart", message, { field: ["spec", "storage"] });
}

/** Whether the stored status says that the policy's latest spec counts, in either mode. */
function wasLoaded(policy: KubeObject): boolean {
  return saysEnforced(policy) || (isStatusCurrent(policy) && conditionOf(policy, "Enforced")?.reason === SHADOWING);
}

/** `Ready` alone is not enough. It is true for no replicas, and it lags behind the Deployment. */
function readinessOf(limitador: KubeObject, compiled: Compiled, member: MeshMember): Readiness {
  const { deployment, labelling, fitsMtls } = member;
  // Under a stream of edits the status is never current. It is enough that it answers to the limits which this reconcile found.
  const found = compiled.limitador?.object.metadata.generation ?? 0;
  const isLoaded = Number(fieldAt(limitador, ["status", "observedGeneration"])) >= found;
  const count = (field: string): number => Number(fieldAt(deployment, ["status", field]) ?? 0);
  if (fieldAt(deployment, ["spec", "replicas"]) === 0) {
    return { isServing: false, isSettled: false, message: `${formatRef(limitador)} is scaled to zero replicas` };
  }
  // With this reason all of the Limitador's objects are written, and only some of its pods are not ready.
  const isWritten = isReady(limitador) || conditionOf(limitador, "Ready")?.reason === "LimitadorNotAvailable";
  const isServing = isWritten && !isTerminating(limitador) && count("readyReplicas") > 0 && fitsMtls;
  const isRolledOut = deployment && isStatusCurrent(deployment) && count("updatedReplicas") === count("replicas");
  const isSettled = isServing && isReady(limitador) && isLoaded && !labelling;
  return { isServing, isSettled: isSettled && Boolean(isRolledOut) };
}
