// The annotation that puts a rate limit policy in shadow mode, where it counts requests and refuses none.
import { conditionOf, isStatusCurrent } from "../api/conditions.ts";
import { kinds } from "../api/kinds.ts";
import type { KubeObject } from "../api/object.ts";

export const MODE = "sluice/mode";
const SHADOW = "shadow";
export const MODES = ["enforce", SHADOW];

/** The reason of a shadow policy's `Enforced=False`, once it counts. */
export const SHADOWING = "Shadow";

/** An AuthPolicy is not among these: an annotation must never open a protected route. */
export const KINDS_WITH_MODES = [kinds.RateLimitPolicy, kinds.TokenRateLimitPolicy, kinds.PlanPolicy];

export function modeOf({ metadata }: Pick<KubeObject, "metadata">): string | undefined {
  return metadata.annotations?.[MODE];
}

export function isShadow(object: KubeObject): boolean {
  return modeOf(object) === SHADOW && KINDS_WITH_MODES.some(({ kind }) => kind === object.kind);
}

/** Whether a policy's status is about its latest spec and mode. A change of mode makes no new generation. */
export function isReconciled(policy: KubeObject): boolean {
  const { status, reason } = conditionOf(policy, "Enforced") ?? {};
  return isStatusCurrent(policy) && (isShadow(policy) ? status !== "True" : reason !== SHADOWING);
}
