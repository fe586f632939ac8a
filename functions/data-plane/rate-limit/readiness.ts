// Whether the Limitador's pods answer the gateways' calls.

import { conditionOf, falseCondition, isReady, isStatusCurrent } from "../../../shared/api/conditions.ts";
import { formatRef, isTerminating, type KubeObject } from "../../../shared/api/object.ts";
import { claimsEnforcement } from "../../../shared/gateway-api/policy-status.ts";
import { activeKuadrant, limitadorOf } from "../../../shared/kuadrant/installation.ts";
import type { Cache } from "../../../shared/kube/cache.ts";
import { fieldAt } from "../../../shared/util/json.ts";
import type { MeshMember } from "../mtls.ts";
import type { GatewayPlan } from "../planning/gateway-plan.ts";
import type { BackendReadiness } from "../policy-kind.ts";
import type { Snapshot } from "../snapshot.ts";
import { policiesBehind, type StoredLimits } from "./limitador.ts";
import { claimsShadowing } from "./shadow.ts";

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

export function limitadorReadiness(
  limits: StoredLimits,
  gateways: GatewayPlan[],
  member: MeshMember,
  cache: Cache,
): BackendReadiness {
  if (!limits.object) return { missing: NO_LIMITADOR, pending: () => [] };
  const { isServing, isSettled, message } = readinessOf(limits.object, limits, member);
  // The policies whose limits the Limitador's pods may not have loaded as they are planned.
  const reloading = policiesBehind(limits.changed, gateways, cache);
  return {
    missing: undefined,
    pending(policy) {
      if (reloading.has(policy)) return [{ ...LIMITADOR_COMPONENT, cause: limits.problem, message }];
      // While the Limitador reloads for another policy's edit, this one stays enforced. That keeps an edit to a few writes.
      const wasLoaded = (): boolean => claimsEnforcement(policy, cache) || claimsShadowing(policy);
      return isSettled || (isServing && wasLoaded()) ? [] : [{ ...LIMITADOR_COMPONENT, message }];
    },
  };
}

/** `Ready` alone is not enough. It is true for no replicas, and it lags behind the Deployment. */
function readinessOf(limitador: KubeObject, { plan }: StoredLimits, member: MeshMember): Readiness {
  const { deployment, labelling, fitsMtls } = member;
  // Under a stream of edits the status is never current. It is enough that it answers to the limits which this reconcile found.
  const found = plan.limitador?.object.metadata.generation ?? 0;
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

export function managedLimitador({ kuadrants, limitadors }: Snapshot): KubeObject | undefined {
  const kuadrant = activeKuadrant(kuadrants);
  return kuadrant && limitadorOf(kuadrant, limitadors);
}

/** Why the Limitador's pods may not have the limits that it stores. */
export function whyLimitsMayBeUnloaded(snapshot: Snapshot): string | undefined {
  const limitador = managedLimitador(snapshot);
  if (!limitador || (isStatusCurrent(limitador) && isReady(limitador))) return undefined;
  const why = isStatusCurrent(limitador)
    ? `is not ready: ${conditionOf(limitador, "Ready")?.message}`
    : "has changed since it was last reconciled";
  return `${formatRef(limitador)} ${why}. Its pods may have other limits than these, or count nothing`;
}
