// How a policy stands, by its stored status.
import { conditionOf, conditionsOf } from "../../shared/api/conditions.ts";
import type { KubeObject } from "../../shared/api/object.ts";
import { isReconciled, SHADOWING } from "../../shared/kuadrant/mode.ts";

/** `degraded`: it is enforced or in shadow mode, but another of its conditions is not true. */
export type Standing = "enforced" | "shadow" | "degraded" | "notEnforced";

export function standingOf(policy: KubeObject): Standing {
  const { status, reason } = conditionOf(policy, "Enforced") ?? {};
  if (!isReconciled(policy) || (status !== "True" && reason !== SHADOWING)) return "notEnforced";
  if (conditionsOf(policy).some((one) => one.type !== "Enforced" && one.status !== "True")) return "degraded";
  return status === "True" ? "enforced" : "shadow";
}
