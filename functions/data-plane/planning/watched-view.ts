import { kinds } from "../../../shared/api/kinds.ts";
import type { KubeObject } from "../../../shared/api/object.ts";
import type { Lookup } from "../../../shared/engine/steps.ts";
import type { Cache } from "../../../shared/kube/cache.ts";
import { isStatusWrite, targetOf, type Write } from "../../../shared/kube/writes.ts";
import { annotatedRule } from "../auth/annotation.ts";
import { removesNoLimit } from "../rate-limit/limitador.ts";
import { UNSERVED_KINDS } from "../resources.ts";

/**
 * One kind's watch can be behind another's. A gateway that is seen with its new listener, and a route that is seen without
 * it, would lose their policies. So a write that changes a gateway's objects or an AuthConfig, or removes a limit, needs
 * consistent lists.
 */
export function isSafeOnWatchedView(write: Write, cache: Cache): boolean | Lookup[] {
  const { kind } = targetOf(write);
  if (kind === kinds.AuthConfig.kind) return write.action === "update" && inputsOf(write.desired);
  return isStatusWrite(write) || kind === kinds.ConfigMap.kind || removesNoLimit(write, cache);
}

/** All that decides what an existing AuthConfig should hold, and whether it may be written. No other route does. */
function inputsOf(authConfig: KubeObject): Lookup[] {
  const [namespace, name] = annotatedRule(authConfig)?.route.split("/") ?? [];
  const whole = [kinds.AuthPolicy, kinds.PlanPolicy, ...UNSERVED_KINDS, kinds.Gateway, kinds.Kuadrant];
  return [
    ...whole.map((kind) => ({ kind })),
    ...[kinds.HTTPRoute, kinds.GRPCRoute].map((kind) => ({ kind, namespace, name })),
  ];
}
