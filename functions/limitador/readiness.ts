import {
  conditionFrom,
  conditionOf,
  type DesiredCondition,
  falseCondition,
  isStatusCurrent,
  trueCondition,
} from "../../shared/api/conditions.ts";
import type { KubeObject } from "../../shared/api/object.ts";
import type { Problem } from "../../shared/api/problem.ts";
import { fieldAt } from "../../shared/util/json.ts";

/** The misspelling is limitador-operator's, and alerts match on it. */
export function notReconciled(problems: Problem[]): DesiredCondition {
  return conditionFrom("ReconcilliationError", problems, "error");
}

/** `problems` has every step that failed. If it is empty, each live pod has been told of the current limits. */
export function readiness(problems: Problem[], deployment: KubeObject | undefined): DesiredCondition {
  if (problems.length > 0) return notReconciled(problems);
  const unavailable = deployment ? unavailability(deployment) : "Deployment not found";
  if (unavailable === undefined) return trueCondition("Ready", "Limitador is ready");
  const isTransient = deployment && !isStatusCurrent(deployment);
  return falseCondition("LimitadorNotAvailable", unavailable, { isTransient });
}

function unavailability(deployment: KubeObject): string | undefined {
  const count = (field: string): unknown => fieldAt(deployment, ["status", field]) ?? 0;
  const available = conditionOf(deployment, "Available");
  if (!isStatusCurrent(deployment)) return "Deployment still in progress";
  if (!available) return "Available condition not found";
  if (available.status !== "True") return available.message ?? "";
  if (count("unavailableReplicas") !== 0) return "Deployment has unavailable replicas";
  if (count("readyReplicas") !== count("replicas")) return "Deployment has replicas not ready yet";
  return undefined;
}
