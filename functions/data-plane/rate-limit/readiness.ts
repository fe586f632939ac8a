// Whether the Limitador's pods answer the gateways' calls.
import { conditionOf, isReady, isStatusCurrent } from "../../../shared/api/conditions.ts";
import { formatRef, isTerminating, type KubeObject } from "../../../shared/api/object.ts";
import { fieldAt } from "../../../shared/util/json.ts";
import type { StoredLimits } from "./limitador.ts";

export interface Readiness {
  /** A policy that is enforced stays so while this holds, as it does all through a rolling update. */
  isServing: boolean;
  /** A policy becomes enforced only once this holds, so that a rollout which is still to come cannot take that back. */
  isSettled: boolean;
  /** Set where waiting will not help. */
  message?: string;
}

/** Whether the pod template has Sluice's labels, and whether its pods get a sidecar exactly when gateways expect one. */
export type PodLabels = { areWritten: boolean; fitMtls: boolean };

/**
 * `Ready` alone is not enough. It is true for no replicas, and it lags behind the Deployment.
 * Undefined without a Limitador.
 */
export function readinessOf(
  { plan, object: limitador }: StoredLimits,
  deployment: KubeObject | undefined,
  labels: PodLabels,
): Readiness | undefined {
  if (!limitador) return undefined;
  // Under a stream of edits the status is never current. It is enough that it answers to the limits which this reconcile found.
  const found = plan.limitador?.object.metadata.generation ?? 0;
  const isLoaded = Number(fieldAt(limitador, ["status", "observedGeneration"])) >= found;
  const count = (field: string): number => Number(fieldAt(deployment, ["status", field]) ?? 0);
  if (fieldAt(deployment, ["spec", "replicas"]) === 0) {
    return { isServing: false, isSettled: false, message: `${formatRef(limitador)} is scaled to zero replicas` };
  }
  // With this reason all of the Limitador's objects are written, and only some of its pods are not ready.
  const isWritten = isReady(limitador) || conditionOf(limitador, "Ready")?.reason === "LimitadorNotAvailable";
  const isServing = isWritten && !isTerminating(limitador) && count("readyReplicas") > 0 && labels.fitMtls;
  const isRolledOut = deployment && isStatusCurrent(deployment) && count("updatedReplicas") === count("replicas");
  const isSettled = isServing && isReady(limitador) && isLoaded && labels.areWritten;
  return { isServing, isSettled: isSettled && Boolean(isRolledOut) };
}
